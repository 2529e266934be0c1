#include "scenario.hpp"

#include <algorithm>

#include "stint/base/text.hpp"

namespace stint::simulation {
namespace {

/// The values of a task's loop variables, whose names sort in the order of their loops.
using Binding = std::map<char, int>;

struct Step {
  std::string name;
  std::vector<Binding> bindings;
  bool has_output = false;
};

std::string id_of(const Step& step, const Binding& binding) {
  std::string id = step.name;
  for (const auto& variable : binding) id += fmt::format("/{}", variable.second);
  return id;
}

bool agree(const Binding& one, const Binding& other) {
  return std::all_of(one.begin(), one.end(), [&](const auto& variable) {
    return !other.contains(variable.first) || other.at(variable.first) == variable.second;
  });
}

class Author {
 public:
  explicit Author(Dice& dice)
      : dice_(dice),
        width_(dice.one_of({1, 2, 3, 4, 7})),
        found_(dice.chance(0.1) ? 60 : dice.between(1, 14)) {}

  Scenario write() {
    write_site();
    for (int count = dice_.between(2, 5); count > 0; --count) write_step();
    write_limits();
    return std::move(scenario_);
  }

 private:
  template <class... Values>
  void line(fmt::format_string<const Values&...> format, const Values&... values) {
    scenario_.workflow += fmt::format(format, values...) + '\n';
  }

  void write_site() {
    scenario_.poll_interval = Duration(dice_.one_of({5, 30, 30, 120}));
    scenario_.file_wait = Duration(dice_.one_of({10, 90}));
    scenario_.submit_rate = dice_.one_of({0.02, 2.0});
    line("[slurm]\nqueue_check_interval = {}\nfile_wait = {}\nsubmit_rate = {}",
         scenario_.poll_interval.count(), scenario_.file_wait.count(), scenario_.submit_rate);
    scenario_.site = {.slots = dice_.one_of({2, 8, 100}),
                      .largest_array = dice_.one_of({3, 1000, 1000}),
                      .submit_limit = dice_.one_of({1, 5, 1000, 1000, 1000}),
                      .min_job_age = dice_.one_of({2, 20, 300}),
                      .has_accounting = dice_.chance(0.7),
                      .accounting_lag = Duration(dice_.one_of({0, 0, 40, 600})),
                      .queue_wait = Duration(dice_.one_of({0.5, 5.0, 60.0}))};
  }

  void write_limits() {
    scenario_.limits["machine"] = dice_.between(2, 4);
    scenario_.is_run_by_cron = dice_.chance(0.15);
    line("[workers.few]\nmax = {}\ntime = {}\nidle = {}", dice_.between(1, 2), dice_.one_of({12, 60}),
         dice_.one_of({5, 60}));
    if (pools_memory_) line("mem = '2200M'");
    line("[limits]");
    if (uses_pool_) line("pool = {}", scenario_.limits["pool"] = dice_.between(1, 4));
    for (int count = dice_.between(0, 3); count > 0; --count) {
      const auto limit = make_limit(dice_);
      if (limit.first != "pool" && scenario_.limits.insert(limit).second)
        line("{} = {}", limit.first, limit.second);
    }
  }

  /// Returns the task's part of a file name, as a template.
  std::string write_loops(Step& step) {
    switch (steps_.empty() ? 0 : dice_.between(0, 4)) {
      case 0: step.bindings.emplace_back(); return "";
      case 1:
      case 2:
        line("foreach = 'a in range({})'", width_);
        for (int a = 0; a < width_; ++a) step.bindings.push_back({{'a', a}});
        return "/{{ a }}";
      case 3:
        line("foreach = ['a in range({})', 'b in range(min(a + 1, 3))']", width_);
        for (int a = 0; a < width_; ++a) {
          for (int b = 0; b < std::min(a + 1, 3); ++b) step.bindings.push_back({{'a', a}, {'b', b}});
        }
        return "/{{ a }}/{{ b }}";
      default:
        line("foreach = 'c in range(s0.found)'");
        for (int c = 0; c < found_; ++c) step.bindings.push_back({{'c', c}});
        return "/{{ c }}";
    }
  }

  std::vector<const Step*> write_dependencies() {
    std::vector<const Step*> needed;
    std::vector<std::string> after;
    std::string script = "work";
    for (const Step& earlier : steps_) {
      if (!dice_.chance(&earlier == &steps_.back() ? 0.7 : 0.25)) continue;
      needed.push_back(&earlier);
      if (earlier.has_output) {
        script += fmt::format(" {{{{ {}.file }}}}", earlier.name);
      } else {
        after.push_back(fmt::format("'{}'", earlier.name));
      }
    }
    line("run = '{}'", script);
    if (!after.empty()) line("after = [{}]", join(after, ", "));
    return needed;
  }

  /// Returns what the step's tasks have in common.
  TaskPlan write_policy(const std::string& name) {
    TaskPlan plan{.step = name, .draws = {{name, 1}}, .retries = dice_.one_of({0, 0, 1, 3})};
    line("retries = {}", plan.retries);
    line("mem = '{}'", dice_.chance(pools_memory_ ? 0.7 : 0) ? "learn(700M)"
                                                             : dice_.one_of({"1G", "1G", "2G", "learn(1G)"}));
    if (dice_.chance(0.3)) line("cpus = 2");
    if (dice_.chance(0.2)) line("priority = {}", dice_.between(-1, 1));
    if (dice_.chance(0.6)) line("time = {}", dice_.one_of({1, 10}));
    if (dice_.chance(0.4)) line("max_parallel = {}", scenario_.limits[name] = dice_.between(1, 4));
    if (dice_.chance(0.3)) {
      line("uses = {{ pool = 1 }}");
      plan.draws["pool"] = 1;
      uses_pool_ = true;
    }
    if (dice_.chance(0.1)) {
      line("resume = 3");
      plan.checkpoints = dice_.between(0, 2);
    }
    if (dice_.chance(runs_locally_ ? 0.6 : 0)) {
      line("local = true");
    } else if (dice_.chance(has_workers_ ? 0.8 : 0)) {
      line("workers = '{}'", dice_.one_of({"auto", pools_memory_ ? "few" : "auto", "few"}));
    } else if (dice_.chance(reuses_ ? 0.8 : 0)) {
      line("reuse = true");
    } else if (dice_.chance(0.4)) {
      line("pack = {}", dice_.one_of({"2", "5", "'auto'", "'auto'"}));
    }
    return plan;
  }

  void write_step() {
    Step step{.name = fmt::format("s{}", steps_.size()), .has_output = dice_.chance(0.6)};
    line("[steps.{}]", step.name);
    const std::string labels = write_loops(step);
    if (step.has_output) line("outputs = {{ file = '{}{}.out' }}", step.name, labels);
    if (step.has_output && dice_.chance(0.3)) line("temp = ['file']");
    const std::vector<const Step*> needed = write_dependencies();
    const TaskPlan common = write_policy(step.name);
    const double longest = dice_.one_of({0.4, 10.0, 10.0, 80.0});

    for (const Binding& binding : step.bindings) {
      TaskPlan& plan = scenario_.tasks[id_of(step, binding)] = common;
      plan.duration = dice_.seconds(0.01, longest);
      plan.peak_mib = dice_.chance(0.05) ? 1500 : dice_.between(300, 600);
      plan.failures = dice_.chance(0.15) ? dice_.between(0, plan.retries) : 0;
      if (dice_.chance(0.005)) plan.failures = 1000;
      if (steps_.empty()) plan.result = fmt::format("{{\"found\": {}}}", found_);
      if (binding.contains('c')) plan.upstream.emplace_back("s0");
      for (const Step* earlier : needed) {
        for (const Binding& other : earlier->bindings) {
          if (!agree(binding, other)) continue;
          plan.upstream.push_back(id_of(*earlier, other));
          if (earlier->has_output) plan.reads.push_back(plan.upstream.back() + ".out");
        }
      }
    }
    steps_.push_back(std::move(step));
  }

  Dice& dice_;
  int width_;
  int found_;  ///< What the first step's result says.
  bool reuses_ = dice_.chance(0.35);
  bool runs_locally_ = dice_.chance(0.25);
  bool has_workers_ = dice_.chance(0.4);
  bool pools_memory_ = has_workers_ && dice_.chance(0.4);
  bool uses_pool_ = false;
  std::vector<Step> steps_;
  Scenario scenario_;
};

}  // namespace

Scenario make_scenario(Dice& dice) { return Author(dice).write(); }

Faults make_faults(Dice& dice) {
  // Each seed has only some of the faults, since one that is frequent hides the effects of others.
  const auto sometimes = [&](double most) { return dice.chance(0.5) ? most * dice.fraction() : 0; };
  return {.sbatch_times_out = sometimes(0.6),
          .sbatch_is_refused = sometimes(0.3),
          .duplicate_job = sometimes(0.2),
          .command_hangs = sometimes(0.1),
          .command_fails = sometimes(0.5),
          .late_report = sometimes(0.8),
          .late_file = sometimes(0.8),
          .dead_node = sometimes(0.4),
          .preemption = sometimes(0.4),
          .crash = sometimes(dice.one_of({0.03, 0.15})),
          .takeover = sometimes(0.02),
          .signal = sometimes(0.005)};
}

std::pair<std::string, std::int64_t> make_limit(Dice& dice) {
  switch (dice.between(0, 3)) {
    case 0: return {"jobs", dice.between(1, 8)};
    case 1: return {"cpus", dice.between(2, 8)};
    case 2: return {"mem", 1024 * dice.between(5, 10)};
    default: return {"pool", dice.between(1, 4)};
  }
}

}  // namespace stint::simulation
