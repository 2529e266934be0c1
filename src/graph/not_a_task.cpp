#include "stint/graph/not_a_task.hpp"

#include <fmt/core.h>

#include "engine.hpp"
#include "stint/base/text.hpp"
#include "stint/graph/ids.hpp"

namespace stint::graph {
namespace {

void claim_known_outputs(Engine& engine) {
  plant_roots(engine);
  advance(engine);
  // Those whose `when` is not known yet have claimed none.
  for (TaskIndex task = 0; task < engine.tasks.size(); ++task) {
    if (engine.tasks[task].kind != Task::Kind::task || engine.tasks[task].state != TaskState::waiting)
      continue;
    if_known(engine, [&] {
      claim_outputs(engine, task);
      return true;
    });
  }
}

}  // namespace

std::string hint_for_wildcard(std::string_view typed) {
  const std::size_t wildcard = typed.find_first_of("*?");
  if (wildcard == std::string_view::npos) return {};
  const std::size_t slash = typed.rfind('/', wildcard);
  return fmt::format(
      "there are no wildcards; a prefix of whole parts, such as {}, selects every task below it",
      slash == std::string_view::npos ? "a step's name"
                                      : fmt::format("`{}`", printable(typed.substr(0, slash))));
}

std::string hint_for_file(const workflow::Workflow& workflow, History& history,
                          const protocol::Layout& layout, std::string_view typed) {
  const std::string as_given(typed);
  if (typed.empty() || (typed.find_first_of("./") == std::string_view::npos && !try_stamp_of(as_given)))
    return {};
  Disk disk(Disk::Access::read_only);
  Engine engine(workflow, disk, history, {.layout = layout, .ignore_existing_outputs = true});
  claim_known_outputs(engine);
  for (const std::string& path : {absolute_path(as_given), as_given}) {
    std::string maker = history.made(path_key(workflow.folder, path)).value_or(MadeFile()).task;
    if (const TaskIndex owner = owner_of(engine, path).task; owner != nobody) maker = engine.tasks[owner].id;
    if (!maker.empty())
      return fmt::format("name a task, and not a file: `{}` is made by `{}`", printable(typed), maker);
  }
  return {};
}

}  // namespace stint::graph
