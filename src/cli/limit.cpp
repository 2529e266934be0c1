#include <fmt/core.h>

#include "progress.hpp"
#include "request.hpp"
#include "stint/base/text.hpp"
#include "terminal.hpp"

namespace stint::cli {
namespace {

protocol::LimitRequest request_of(const std::string& name, const std::string& amount,
                                  const workflow::Settings& settings, store::Store& snapshot) {
  if (workflow::is_built_in_limit(name) || settings.limits.contains(name))
    return {LimitId::named(name), workflow::parse_limit(name, amount)};
  std::vector<std::string> known = workflow::table_named("limits").key_names();
  for (const auto& limit : settings.limits) {
    if (!workflow::is_built_in_limit(limit.first)) known.push_back(limit.first);
  }
  for (const store::StepRecord& step : store::Archive(snapshot).steps()) {
    known.push_back(step.name);
    if (step.name != name) continue;
    const std::int64_t most = workflow::parse_limit(name, amount);
    if (most == 0)
      throw Error(fmt::format("`max_parallel` of `{}` must be at least 1", name),
                  "to stop the step, cancel it");
    return {{LimitId::Kind::step, name}, most};
  }
  throw Error(fmt::format("there is no limit, pool or step `{}`", printable(name)),
              suggest(name, known, "there are"));
}

int limit(const Invocation& invocation) {
  const Project project = Project::of_a_run(invocation);
  const workflow::Settings settings = project.settings_despite_mistakes();
  const protocol::LimitRequest request =
      request_of(invocation.arguments[0], invocation.arguments[1], settings, *project.require_snapshot());
  if (const auto session = deliver_or_take_over(project, settings, request)) {
    if (session->store().run().has_ended) {
      throw Error("there is no run in progress",
                  "for the next run, set it in [limits], or as the step's `max_parallel`");
    }
    session->store().put_limit(request.limit, request.amount);
    session->store().commit();
    session->publish();
  }
  if (!invocation.has("--quiet")) {
    print(fmt::format("The limit {} until this run finishes.\n",
                      describe_limit(request.limit, request.amount)));
  }
  return exit_done;
}

}  // namespace

Command limit_command() {
  return {
      "limit",
      "Change a limit until the run finishes",
      limit,
      {"NAME N", "jobs, cpus, mem, gpus, a pool, or a step for its max_parallel; and the new limit", 2, 2},
      {},
      {"slurm"}};
}

}  // namespace stint::cli
