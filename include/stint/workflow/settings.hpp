#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "stint/base/units.hpp"
#include "stint/workflow/keys.hpp"
#include "stint/workflow/sources.hpp"

namespace stint::workflow {

/// Caps on what is in flight, by name: `jobs`, `cpus`, `mem` (in MiB), `gpus`, or a pool.
using Limits = std::map<std::string, std::int64_t, std::less<>>;

/// The [site] table, which nothing can loosen. What is unset has no limit.
struct SiteBudget {
  std::optional<int> calls_per_minute;
  std::optional<int> max_jobs;
  std::optional<int> local_cpus;
};

/// Where tasks run.
enum class ExecutorKind { slurm, local, allocation };
/// These names are in the database and in `--json`.
std::string_view word_for(ExecutorKind executor);
std::optional<ExecutorKind> parse_executor(std::string_view word);

struct Settings {
  Duration queue_check_interval{};
  Duration min_queue_check_interval{};
  double submit_rate = 0;
  Duration command_timeout{};
  Duration file_wait{};
  bool use_mem_per_cpu = false;
  std::vector<std::string> partitions;
  std::map<std::string, Mebibytes> gpu_memory;
  std::optional<ExecutorKind> executor;  ///< Nothing for `auto`.
  bool fail_fast = false;
  std::string on_exit;
  std::string cache_dir;  ///< From the workflow's folder. Empty if there is no store.
  bool keeps_missing = false;
  std::int64_t temp_space = 0;  ///< In bytes, or 0 for no limit.
  std::string params_file;
  std::string image_dir;  ///< As written. Empty for the default.
  /// Step keys from flags or the environment, which outrank every [defaults].
  std::map<std::string, std::string> step_defaults;
  Limits limits;
  SiteBudget site;

  /// For `stint config`.
  struct Entry {
    std::string section;
    std::string key;
    expr::Value value;
    std::string origin;
    std::string_view unit;
  };
  std::vector<Entry> entries;
};

/// Values given on the command line, by key.
using Flags = std::map<std::string, std::string>;

/// The files that hold settings, the strongest first. `site` is also the last of `files`, or null.
struct SettingFiles {
  std::vector<const Document*> files;
  const Document* site = nullptr;
  /// Those whose [site] table holds: `site`, and the file in /etc even if that is not `site`.
  std::vector<const Document*> budgets;
};

/// Reads `--config FILE` (unless empty), the user's file and the site's, after `workflow` (unless null).
SettingFiles find_setting_files(Sources& sources, const Document* workflow, const std::string& config_file,
                                Findings& findings);
Settings resolve_settings(const Flags& flags, const SettingFiles& files, Findings& findings);

bool is_built_in_limit(std::string_view name);
/// A limit as typed, such as `8` or, for `mem`, `64G`. Throws Error.
std::int64_t parse_limit(std::string_view name, std::string_view text);

}  // namespace stint::workflow
