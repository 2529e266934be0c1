#include "acceptor.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "evaluator.hpp"
#include "outliner.hpp"
#include "output_checker.hpp"
#include "project_paths.hpp"
#include "staleness.hpp"
#include "stint/base/text.hpp"
#include "trace.hpp"

namespace stint::graph {
namespace {

using expr::ExprError;
using Kind = Condition::Kind;
using Origin = MadeFile::Origin;

}  // namespace

Acceptor::Acceptor(Files& files, History& history, const ProjectPaths& project, Tasks& tasks, Trace& trace,
                   OutputChecker& output_checker, Evaluator& evaluator, Outliner& outliner,
                   Staleness& staleness)
    : files_(files),
      history_(history),
      project_(project),
      tasks_(tasks),
      trace_(trace),
      output_checker_(output_checker),
      evaluator_(evaluator),
      outliner_(outliner),
      staleness_(staleness) {}

void Acceptor::require_outputs(const std::vector<DeclaredPath>& outputs) {
  trace_.begin_expression();
  for (const DeclaredPath& output : outputs) {
    if (output.is_temp || files_.stamp(project_.absolute(output.path))) continue;
    throw ExprError(
        output.span,
        fmt::format("`--accept` needs the output `{}`, which does not exist", printable(output.path)),
        "a run without `--accept` makes it");
  }
}

bool Acceptor::are_as_recorded(const std::vector<DeclaredPath>& outputs) {
  return std::all_of(outputs.begin(), outputs.end(), [&](const DeclaredPath& output) {
    const Condition found = output_checker_.check(project_.key_of(output.path));
    return found.kind == Kind::absent || found.kind == Kind::intact || !found.record;
  });
}

Acceptance Acceptor::accept(TaskIndex task) {
  const std::string& id = tasks_[task].id;
  const Outline outline = outliner_.of(task);
  require_outputs(outline.outputs);
  Acceptance accepted{staleness_.as_it_stands(task, outline)};
  accepted.result = tasks_.step_of(task).result ? files_.read(project_.absolute(evaluator_.result_path(task)),
                                                              protocol::largest_result)
                                                : history_.result(id);
  const auto before = history_.completion(id);
  if (before && before->invalidated == Invalidation::none && are_as_recorded(outline.outputs))
    accepted.version = before->version;
  for (const DeclaredPath& output : outline.outputs) {
    const std::string key = project_.key_of(output.path);
    const Kind found = output_checker_.check(key).kind;
    if (found == Kind::intact) {
      // It is still stint's own, though perhaps of a step with another name.
      MadeFile record = *history_.made(key);
      record.task = id;
      if (record.origin == Origin::unfinished) record.origin = Origin::doubtful;
      history_.put_file(key, record);
    } else if (found != Kind::absent) {
      output_checker_.accept(key, id);
    }
  }
  return accepted;
}

}  // namespace stint::graph
