#include "command.hpp"
#include "run_list.hpp"
#include "stint/runner/registry.hpp"
#include "task_json.hpp"
#include "terminal.hpp"

namespace stint::cli {
namespace {

int list(const Invocation& invocation) {
  const std::vector<ListedRun> runs = list_runs(runner::registered_runs());
  if (invocation.has("--json")) {
    print_json(object({{"runs", as_json(runs)}, {"slurm_calls", as_json(calls_of(runs))}}));
  } else {
    print(runs.empty() ? "There are no runs yet.\n" : tabulate(runs, Folders::shown));
  }
  return exit_done;
}

}  // namespace

Command ls_command() {
  return {"ls", "List your runs in all projects; makes no Slurm call", list, {}, {json_option()}};
}

}  // namespace stint::cli
