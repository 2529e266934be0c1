#include "results_for_ci.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "failures.hpp"
#include "progress.hpp"
#include "report.hpp"
#include "standing.hpp"
#include "task_json.hpp"

namespace stint::cli {
namespace {

using expr::Value;

Value failures_as_json(store::Archive& archive, const protocol::Layout& layout) {
  expr::List items;
  for (const FailureGroup& group : group_failures(archive, layout)) {
    const controller::Attempt* attempt = fatal_attempt(group.first);
    items.push_back(object({{"id", Value::text(group.first.id)},
                            {"state", Value::text(std::string(name_of(group.first.state)))},
                            {"reason", text_or_null(group.first.reason)},
                            {"detail", text_or_null(group.first.detail)},
                            {"count", number(group.count)},
                            {"log", text_or_null(attempt == nullptr ? "" : attempt->log_path(layout))},
                            {"text", text_or_null(group.log)}}));
  }
  return Value::list(std::move(items));
}

}  // namespace

ResultsForCi::ResultsForCi(const Invocation& invocation, const Project& project)
    : invocation_(invocation), project_(project) {
  if (invocation.has("--json") && invocation.has("--detach"))
    throw Error("`--json` does not go with `--detach`",
                "`stint status --watch --json` waits for a detached run");
  if (invocation.has("--junit"))
    write_junit(invocation.value("--junit"), project, *store::Store::in_memory([] {}));
  if (!invocation.has("--json")) return;
  json_output_ = Descriptor(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
}

void ResultsForCi::record(store::Store& store, const RunReport& report, int exit_status) const {
  if (invocation_.has("--junit")) write_junit(invocation_.value("--junit"), project_, store);
  if (json_output_) print_summary(store, report, false, exit_status);
}

void ResultsForCi::leave_to_controller() const {
  if (!json_output_) return;
  auto snapshot = project_.snapshot();
  if (!snapshot) snapshot = store::Store::in_memory([] {});
  print_summary(
      *snapshot,
      {.ending = runner::Ending::work_remains, .total = total_of(store::Archive(*snapshot).steps())}, true,
      exit_work_remains);
}

void ResultsForCi::print_summary(store::Store& store, const RunReport& report, bool has_controller,
                                 int exit_status) const {
  store::Archive archive(store);
  const std::vector<store::StepRecord> steps = archive.steps();
  const RunState state = state_of(store.run(), steps, has_controller);
  const Value summary = object({{"state", Value::text(std::string(name_of(state)))},
                                {"name", text_or_null(project_.layout().name())},
                                {"exit_status", number(exit_status)},
                                {"elapsed_s", seconds_as_json(report.elapsed.count())},
                                {"tasks_run", number(report.tasks_run)},
                                {"counts", Value::table(fields_of(report.total))},
                                {"steps", as_json(steps)},
                                {"failures", failures_as_json(archive, project_.layout())},
                                {"slurm_calls", as_json(archive.calls())}});
  ::dup2(json_output_.get(), STDOUT_FILENO);
  print_json(summary);
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
}

}  // namespace stint::cli
