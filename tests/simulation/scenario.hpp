#pragma once

#include <optional>
#include <vector>

#include "world.hpp"

namespace stint::simulation {

inline const std::string folder = "/simulated";

using Amounts = std::map<std::string, std::int64_t>;

/// What a task does when it runs, and what it may count on. It is worked out without the graph.
struct TaskPlan {
  std::string step;
  std::vector<std::string> upstream;
  std::vector<std::string> reads;  ///< Files.
  Amounts draws;                   ///< On the limits that do not depend on its job.
  Duration duration{0};
  std::int64_t peak_mib = 0;
  int failures = 0;     ///< Its script fails this many times before it works.
  int checkpoints = 0;  ///< Before that, it exits 75 this many times.
  int retries = 0;
  std::optional<std::string> result;
};

struct Site {
  int slots = 0;
  int largest_array = 0;
  int submit_limit = 0;
  int min_job_age = 0;
  bool has_accounting = true;
  Duration accounting_lag{0};
  Duration queue_wait{0};
};

/// A workflow, and the cluster that it runs on.
struct Scenario {
  std::string workflow;
  std::map<std::string, TaskPlan> tasks;
  Amounts limits;  ///< A step's `max_parallel` is under the step's name, and `machine` is the CPUs beside the
                   ///< controller.
  Duration poll_interval{0};
  Duration file_wait{0};
  double submit_rate = 0;
  bool is_run_by_cron = false;
  Site site;
};

Scenario make_scenario(Dice& dice);
Faults make_faults(Dice& dice);
/// A limit and an amount that every task still fits in.
std::pair<std::string, std::int64_t> make_limit(Dice& dice);

}  // namespace stint::simulation
