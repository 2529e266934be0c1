#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "failures.hpp"
#include "project.hpp"
#include "stint/base/text.hpp"
#include "stint/controller/controller.hpp"
#include "stint/graph/preview.hpp"
#include "stint/slurm/executor.hpp"
#include "terminal.hpp"

namespace stint::cli {
namespace {

using expr::Value;
using graph::Forecast;
using graph::Prediction;
using graph::RunReason;

struct ForecastName {
  std::string_view in_json;
  std::string_view in_counts;
};
/// In the order of the enum, which is also the order in which they are counted.
constexpr std::array<ForecastName, 6> forecast_names{{{"will_run", "to run"},
                                                      {"may_run", "may run"},
                                                      {"accepted", "to accept"},
                                                      {"will_fail", "cannot run"},
                                                      {"up_to_date", "up to date"},
                                                      {"skipped", "skipped"}}};

class Counts {
 public:
  void add(Forecast forecast) { ++counts_.at(static_cast<std::size_t>(forecast)); }
  std::size_t of(Forecast forecast) const { return counts_.at(static_cast<std::size_t>(forecast)); }
  std::size_t all() const { return std::accumulate(counts_.begin(), counts_.end(), std::size_t{0}); }

  std::string describe() const {
    std::vector<std::string> parts;
    for (std::size_t i = 0; i < counts_.size(); ++i) {
      if (counts_[i] > 0) parts.push_back(fmt::format("{} {}", counts_[i], forecast_names[i].in_counts));
    }
    return parts.empty() ? "no tasks" : join(parts, ", ");
  }

 private:
  std::array<std::size_t, forecast_names.size()> counts_{};
};

constexpr std::size_t tasks_named = 3;
constexpr std::size_t reasons_shown = 8;
constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

/// The tasks of one step, grouped by what there is to say of them.
class Tallies {
 public:
  explicit Tallies(std::size_t most_named) : most_named_(most_named) {}

  /// Tasks with equal keys are shown with the first one's `text` and `detail`.
  void add(Digest key, const std::string& task, const std::string& text, std::string_view detail = {}) {
    const auto [found, is_new] = positions_.try_emplace(key, tallies_.size());
    if (is_new) tallies_.push_back({text, std::string(detail)});
    Tally& tally = tallies_[found->second];
    if (tally.count++ < most_named_) tally.tasks.push_back(task);
  }

  std::string list(std::size_t most, bool names_tasks) const {
    std::string text;
    for (std::size_t i = 0; i < std::min(most, tallies_.size()); ++i) {
      const Tally& tally = tallies_[i];
      const std::size_t more = tally.count - tally.tasks.size();
      text += names_tasks ? fmt::format("  {}{}: {}\n", join(tally.tasks, ", "),
                                        more > 0 ? fmt::format(" and {} more", more) : "", tally.text)
                          : fmt::format("  {}\n", tally.text);
      text += indent(tally.detail, "    ");
    }
    return text + (tallies_.size() > most ? "  ...; -v shows the rest\n" : "");
  }

 private:
  struct Tally {
    std::string text;
    std::string detail;
    std::size_t count = 0;
    std::vector<std::string> tasks;
  };

  std::size_t most_named_;
  std::vector<Tally> tallies_;
  std::map<Digest, std::size_t> positions_;
};

/// Tasks for which this is equal share a line. Unless `is_exact`, their reasons may name different files or
/// tasks, if the names differ only by the tasks' own labels and by numbers.
Digest group_of(const std::string& id, const Prediction& prediction, bool is_exact) {
  Hasher key;
  const auto add = [&](const std::string& name) {
    key.add(is_exact || prediction.forecast == Forecast::may_run ? name : likeness_of(id, name));
  };
  if (!prediction.reason) add(prediction.obstacle);
  for (const RunReason* reason = prediction.reason ? &*prediction.reason : nullptr; reason != nullptr;) {
    key.add(static_cast<std::uint64_t>(reason->kind)).add(reason->changed_while_running ? 1U : 0U);
    for (const std::string& name : reason->names) add(name);
    if (!reason->sets_aside) break;
    key.add(static_cast<std::uint64_t>(reason->sets_aside->kind));
    add(reason->sets_aside->path);
    reason = reason->sets_aside->since.get();
  }
  return key.digest();
}

class Planner {
 public:
  Planner(const Invocation& invocation, graph::Graph& graph, store::Store* snapshot)
      : graph_(graph),
        preview_(graph),
        estimator_(graph, snapshot),
        is_json_(invocation.has("--json")),
        is_verbose_(invocation.has("--verbose")) {
    if (snapshot == nullptr) return;
    for (const TaskState state : {TaskState::failed, TaskState::cancelled}) {
      store::Archive(*snapshot).for_each_task("", state, [&](const store::TaskRecord& task) {
        if (fatal_attempt(task) != nullptr)
          unsuccessful_[task.id] =
              state == TaskState::failed ? RunReason::Kind::failed : RunReason::Kind::cancelled;
      });
    }
  }

  /// Returns the exit status.
  int print_plan() {
    const workflow::Workflow& workflow = graph_.workflow();
    std::vector<std::string> texts(workflow.steps.size());
    for (const graph::StepIndex step : workflow.order) texts[step] = plan_step(step);
    if (is_json_) {
      print_json(
          object({{"tasks", Value::list(std::move(tasks_))}, {"unknown", Value::list(std::move(unknown_))}}));
    } else {
      const bool is_idle = unknown_.empty() &&
                           totals_.all() == totals_.of(Forecast::up_to_date) + totals_.of(Forecast::skipped);
      print(fmt::format("{}{}: {}{}.\n", join(texts, ""), is_idle ? "Nothing to do" : "In all",
                        totals_.describe(), unknown_.empty() ? "" : ", and more that cannot be known yet"));
      if (has_purged_files_) {
        print(
            "If those files were purged, `missing = \"keep\"` in [run] leaves finished tasks done, and "
            "remakes a file only for a task that must run.\n");
      }
    }
    return will_fail_ ? exit_failed : exit_done;
  }

 private:
  /// Empty if it is not known yet.
  std::vector<std::string> sbatch_arguments(graph::TaskIndex task) {
    const auto request = estimator_.request(task);
    if (!request) return {};
    std::vector<std::string> words =
        slurm::resource_arguments(*request, graph_.workflow().settings.use_mem_per_cpu);
    words.insert(words.begin(), "sbatch");
    return words;
  }

  std::string describe_request(graph::TaskIndex task) {
    std::vector<std::string> words = sbatch_arguments(task);
    for (std::string& word : words) word = shell_quote(word);
    std::string line = words.empty() ? "request not known yet" : join(words, " ");
    const workflow::Step& step = graph_.workflow().steps[graph_.step(task)];
    if (!words.empty() && !step.workers.empty() && !step.local &&
        controller::may_use_worker(step, *estimator_.request(task))) {
      words.front() = fmt::format("in the workers `{}`, with", step.workers);
      return words.size() == 1 ? words.front() + " the site's defaults" : join(words, " ");
    }
    if (words.size() == 1) line += " (with the site's defaults)";
    if (contains(line, "--partition=auto")) line += " (the partition is chosen at submission)";
    if (contains(line, "--time=") && (step.pack != 1 || step.reuse))
      line += " (a shared job asks for more time)";
    return line;
  }

  Prediction predict(graph::TaskIndex task) {
    Prediction prediction = preview_.forecast(task);
    const auto last = unsuccessful_.find(graph_.id(task));
    if (prediction.forecast == Forecast::will_run && last != unsuccessful_.end())
      prediction.reason = RunReason{.kind = last->second, .sets_aside = prediction.reason->sets_aside};
    has_purged_files_ |= prediction.reason && preview_.is_for_purged_file(task, *prediction.reason);
    will_fail_ |= prediction.forecast == Forecast::will_fail && !graph_.is_tolerated(task);
    return prediction;
  }

  Value as_json(graph::TaskIndex task, Forecast forecast, const std::string& why, bool submits) {
    expr::List words;
    if (submits) {
      for (std::string& word : sbatch_arguments(task)) words.push_back(Value::text(std::move(word)));
    }
    return object({{"id", Value::text(graph_.id(task))},
                   {"step", Value::text(graph_.workflow().steps[graph_.step(task)].name)},
                   {"forecast",
                    Value::text(std::string(forecast_names.at(static_cast<std::size_t>(forecast)).in_json))},
                   {"reason", text_or_null(why)},
                   {"sbatch", words.empty() ? Value() : Value::list(std::move(words))}});
  }

  std::string plan_step(graph::StepIndex step) {
    const workflow::Step& model = graph_.workflow().steps[step];
    Counts counts;
    Tallies reasons(is_verbose_ ? unlimited : tasks_named);
    Tallies requests(tasks_named);
    std::string unknown;
    for (const graph::TaskIndex task : graph_.members(step)) {
      const Prediction prediction = predict(task);
      const Forecast forecast = prediction.forecast;
      const std::string why = describe(prediction);
      const std::string& id = graph_.id(task);
      if (preview_.is_open_loop(task) && forecast != Forecast::will_fail) {
        unknown = why;
        unknown_.push_back(object(
            {{"id", Value::text(id)}, {"step", Value::text(model.name)}, {"reason", Value::text(why)}}));
        continue;
      }
      if (!model.run && forecast != Forecast::will_fail) continue;
      counts.add(forecast);
      totals_.add(forecast);
      const bool submits = (forecast == Forecast::will_run || forecast == Forecast::may_run) && !model.local;
      if (is_json_) {
        tasks_.push_back(as_json(task, forecast, why, submits));
      } else if (forecast != Forecast::up_to_date) {
        const graph::Failure* failure = graph_.failure(task);
        reasons.add(group_of(id, prediction, is_verbose_), id, why,
                    failure == nullptr ? std::string_view() : failure->detail);
        if (!is_verbose_ || !submits) continue;
        const std::string request = describe_request(task);
        requests.add(digest_of(request), id, request);
      }
    }
    if (counts.all() == 0 && unknown.empty()) return {};
    const bool names_tasks = !model.loops.empty();
    return fmt::format("{}: {}\n{}{}{}", paint(Style::bold, model.name),
                       counts.all() == 0 ? "its tasks are " + unknown : counts.describe(),
                       reasons.list(is_verbose_ ? unlimited : reasons_shown, names_tasks),
                       counts.all() == 0 || unknown.empty() ? "" : "  more tasks are " + unknown + "\n",
                       requests.list(unlimited, names_tasks));
  }

  graph::Graph& graph_;
  graph::Preview preview_;
  controller::Estimator estimator_;
  bool is_json_;
  bool is_verbose_;
  std::map<std::string, RunReason::Kind>
      unsuccessful_;  ///< The tasks whose last attempt failed or was cancelled.
  bool will_fail_ = false;
  bool has_purged_files_ = false;
  Counts totals_;
  expr::List tasks_;
  expr::List unknown_;
};

int plan(const Invocation& invocation) {
  const Project project(invocation);
  auto snapshot = project.snapshot();
  // A first run may take in what the workflow's other runs have done.
  if (!snapshot && (!project.layout().name().empty() || !project.run_names().empty()))
    snapshot = store::Store::in_memory([] {});
  const store::Run last = snapshot ? snapshot->run() : store::Run();
  const Parameters parameters = project.parameters(last);
  const auto workflow = project.load(parameters);
  if (snapshot) parameters.refuse_lost_results(project, *workflow, *snapshot);
  if (parameters.are_kept())
    print_error("stint: the run would go on with " + describe(parameters.overrides()) + "\n");
  if (!parameters.remark_on_dropped().empty()) print_error("stint: " + parameters.remark_on_dropped() + "\n");

  graph::Disk disk(graph::Disk::Access::read_only);
  graph::History no_history;
  graph::Options options = project.graph_options(snapshot.get());
  if (const auto siblings =
          snapshot ? project.siblings(parameters.overrides(), graph::Disk::Access::read_only) : nullptr) {
    options.siblings = siblings;
    for (const controller::Observed& one : siblings->take_observations(*workflow))
      snapshot->observe(one.step, one.resource, one.observation);
  }
  for (const auto& [limit, amount] : snapshot ? snapshot->changed_limits() : LimitAmounts())
    options.changed_limits[limit.words()] = amount;
  graph::Graph graph(*workflow, disk, snapshot ? static_cast<graph::History&>(*snapshot) : no_history,
                     std::move(options));
  if (snapshot) {
    for (const auto& open : snapshot->open_submissions()) {
      for (const controller::Attempt& attempt : open.attempts) {
        graph.lock_outputs(attempt.task, attempt.outputs);
        graph.adopt(attempt.task, TaskState::queued);
      }
    }
  }
  graph.advance();
  graph.refuse_mistakes();
  graph.fail_deadlocked();
  project.warn_of(graph.warnings());
  return Planner(invocation, graph, snapshot.get()).print_plan();
}

}  // namespace

Command plan_command() {
  return {"plan",
          "Show what would run and why; with -v, the sbatch lines too",
          plan,
          {"[TASK...]", "Plan only these tasks or prefixes, and what they need", 0, -1},
          with_parameter_options({{"--force", "", "TASK", "As for `stint run`"},
                                  {"--accept", "", "TASK", "As for `stint run`"},
                                  json_option()}),
          every_setting_section()};
}

}  // namespace stint::cli
