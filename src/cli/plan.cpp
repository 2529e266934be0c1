#include <fmt/core.h>

#include <algorithm>

#include "failures.hpp"
#include "project.hpp"
#include "stint/base/text.hpp"
#include "stint/controller/controller.hpp"
#include "stint/slurm/executor.hpp"
#include "terminal.hpp"

namespace stint::cli {
namespace {

using expr::Value;
using graph::Forecast;

constexpr std::array<std::string_view, 5> forecast_names{"up_to_date", "will_run", "may_run", "skipped",
                                                         "will_fail"};
constexpr std::array<std::string_view, 5> forecast_words{"up to date", "to run", "may run", "skipped",
                                                         "cannot run"};
constexpr std::size_t tasks_named = 3;
constexpr std::size_t reasons_shown = 8;

/// Tasks of one step that have something in common.
struct Tally {
  std::string text;
  std::size_t count = 0;
  std::vector<std::string> tasks;
};

class Tallies {
 public:
  void add(const std::string& key, const std::string& text, const std::string& task, std::size_t most_named) {
    const auto [found, is_new] = positions_.try_emplace(key, all.size());
    if (is_new) all.push_back({text});
    Tally& tally = all[found->second];
    if (tally.count++ < most_named) tally.tasks.push_back(task);
  }
  std::vector<Tally> all;

 private:
  std::map<std::string, std::size_t> positions_;
};

class Planner {
 public:
  Planner(const Invocation& invocation, graph::Graph& graph, store::Store* snapshot)
      : graph_(graph),
        estimator_(graph, snapshot),
        is_json_(invocation.has("--json")),
        is_verbose_(invocation.has("--verbose")) {}

  void print_plan() {
    const workflow::Workflow& workflow = graph_.workflow();
    std::vector<std::string> texts(workflow.steps.size());
    for (const graph::StepIndex step : workflow.order) texts[step] = plan_step(step);
    if (is_json_)
      return print_json(
          object({{"tasks", Value::list(std::move(tasks_))}, {"unknown", Value::list(std::move(unknown_))}}));
    const std::size_t work = totals_[static_cast<std::size_t>(Forecast::will_run)] +
                             totals_[static_cast<std::size_t>(Forecast::may_run)] +
                             totals_[static_cast<std::size_t>(Forecast::will_fail)] + unknown_.size();
    print(fmt::format("{}{}: {}{}.\n", join(texts, ""), work == 0 ? "Nothing to do" : "In all",
                      describe_counts(totals_),
                      unknown_.empty() ? "" : ", and more that cannot be known yet"));
  }

 private:
  using Counts = std::array<std::size_t, forecast_names.size()>;

  static std::string describe_counts(const Counts& counts) {
    std::vector<std::string> parts;
    for (const Forecast forecast : {Forecast::will_run, Forecast::may_run, Forecast::will_fail,
                                    Forecast::up_to_date, Forecast::skipped}) {
      const auto index = static_cast<std::size_t>(forecast);
      if (counts[index] > 0) parts.push_back(fmt::format("{} {}", counts[index], forecast_words[index]));
    }
    return parts.empty() ? "no tasks" : join(parts, ", ");
  }

  /// Empty if it is not known yet.
  std::vector<std::string> sbatch_arguments(graph::TaskIndex task) {
    const auto request = estimator_.request(task);
    if (!request) return {};
    std::vector<std::string> words =
        slurm::resource_arguments(*request, graph_.workflow().settings.use_mem_per_cpu);
    words.insert(words.begin(), "sbatch");
    return words;
  }

  void note_request(graph::TaskIndex task, const std::vector<std::string>& words, Tallies& requests) const {
    std::vector<std::string> quoted;
    for (const std::string& word : words) quoted.push_back(shell_quote(word));
    std::string line = words.empty() ? "request not known yet" : join(quoted, " ");
    const workflow::Step& step = graph_.workflow().steps[graph_.step(task)];
    if (words.size() == 1) line += " (with the site's defaults)";
    if (contains(line, "--partition=auto")) line += " (the partition is chosen at submission)";
    if (contains(line, "--time=") && (step.pack != 1 || step.reuse))
      line += " (a shared job asks for more time)";
    requests.add(line, line, graph_.id(task), tasks_named);
  }

  static std::string list(const Tallies& tallies, std::size_t most, bool names_tasks) {
    std::string text;
    for (std::size_t i = 0; i < std::min(most, tallies.all.size()); ++i) {
      const Tally& tally = tallies.all[i];
      const std::size_t more = tally.count - tally.tasks.size();
      text += names_tasks ? fmt::format("  {}{}: {}\n", join(tally.tasks, ", "),
                                        more > 0 ? fmt::format(" and {} more", more) : "", tally.text)
                          : fmt::format("  {}\n", tally.text);
    }
    return text + (tallies.all.size() > most ? "  ...; -v shows the rest\n" : "");
  }

  std::string plan_step(graph::StepIndex step) {
    const workflow::Step& model = graph_.workflow().steps[step];
    const std::size_t all = std::numeric_limits<std::size_t>::max();
    Counts counts{};
    Tallies reasons;
    Tallies requests;
    std::string unknown;
    for (const graph::TaskIndex task : graph_.members(step)) {
      const auto [forecast, why] = graph_.forecast(task);
      if (graph_.is_open_loop(task) && forecast != Forecast::will_fail) {
        unknown = why;
        unknown_.push_back(object({{"id", Value::text(graph_.id(task))},
                                   {"step", Value::text(model.name)},
                                   {"reason", Value::text(unknown)}}));
        continue;
      }
      if (!model.run && forecast != Forecast::will_fail) continue;
      const auto index = static_cast<std::size_t>(forecast);
      ++counts[index];
      ++totals_[index];
      const bool submits = (forecast == Forecast::will_run || forecast == Forecast::may_run) && !model.local;
      const std::vector<std::string> words =
          submits && (is_verbose_ || is_json_) ? sbatch_arguments(task) : std::vector<std::string>();
      if (is_json_) {
        expr::List arguments;
        for (const std::string& word : words) arguments.push_back(Value::text(word));
        tasks_.push_back(object({{"id", Value::text(graph_.id(task))},
                                 {"step", Value::text(model.name)},
                                 {"forecast", Value::text(std::string(forecast_names[index]))},
                                 {"reason", text_or_null(why)},
                                 {"sbatch", words.empty() ? Value() : Value::list(std::move(arguments))}}));
      } else if (forecast != Forecast::up_to_date) {
        const bool names_a_file = contains(why, "`") && forecast != Forecast::may_run && !is_verbose_;
        reasons.add(names_a_file ? likeness_of(graph_.id(task), why) : why, why, graph_.id(task),
                    is_verbose_ ? all : tasks_named);
        if (is_verbose_ && submits) note_request(task, words, requests);
      }
    }
    if (counts == Counts{} && unknown.empty()) return {};
    const bool names_tasks = !model.loops.empty();
    return fmt::format("{}: {}\n{}{}{}", paint(Style::bold, model.name),
                       counts == Counts{} ? "its tasks are " + unknown : describe_counts(counts),
                       list(reasons, is_verbose_ ? all : reasons_shown, names_tasks),
                       counts == Counts{} || unknown.empty() ? "" : "  more tasks are " + unknown + "\n",
                       list(requests, all, names_tasks));
  }

  graph::Graph& graph_;
  controller::Estimator estimator_;
  bool is_json_;
  bool is_verbose_;
  Counts totals_{};
  expr::List tasks_;
  expr::List unknown_;
};

int plan(const Invocation& invocation) {
  const Project project(invocation);
  const auto snapshot = project.snapshot();
  const store::Run last = snapshot ? snapshot->run() : store::Run();
  const std::vector<workflow::Override> overrides = project.overrides(last);
  const auto workflow = project.load(overrides);
  if (!project.has_own_overrides() && !overrides.empty())
    print_error("stint: the unfinished run would resume with " + describe(overrides) + "\n");

  graph::Disk disk(graph::Disk::Access::read_only);
  graph::NoHistory no_history;
  graph::Graph graph(*workflow, disk, snapshot ? static_cast<graph::History&>(*snapshot) : no_history,
                     project.graph_options());
  if (snapshot) {
    for (const auto& batch : snapshot->open_batches()) {
      for (const controller::Attempt& attempt : batch.second) graph.adopt(attempt.task, TaskState::queued);
    }
  }
  graph.advance();
  graph.refuse_mistakes();
  warn(graph.warnings());
  Planner(invocation, graph, snapshot.get()).print_plan();
  return exit_done;
}

}  // namespace

Command plan_command() {
  return {"plan",
          "Show what would run and why; with -v, the sbatch lines too",
          plan,
          {"[TASK...]", "Plan only these tasks or prefixes, and what they need", 0, -1},
          with_parameter_options({{"--force", "", "TASK", "As for `stint run`", true},
                                  {"--accept", "", "TASK", "As for `stint run`", true},
                                  json_option()}),
          every_setting_section()};
}

}  // namespace stint::cli
