#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace stint::graph {

/// Why a task's last success no longer counts. These numbers are stored.
enum class Invalidation : std::uint8_t {
  none,
  forced,
  attempt_unfinished,  ///< A later attempt may have started, and never reported.
  attempt_failed,
  copied_in_flight,  ///< The project was copied while a later attempt was in flight.
  no_result,
  malformed_result,
};

struct RunReason;

/// Something that running a task keeps under another name, since it cannot be replaced safely.
struct SetAside {
  enum class Kind : std::uint8_t {
    changed,   ///< It was changed after stint made it.
    doubtful,  ///< It may hold someone else's work.
    foreign,   ///< stint did not make it.
    checkpoints,
  };

  Kind kind = Kind::foreign;
  std::string path;                        ///< Empty for checkpoints.
  std::shared_ptr<const RunReason> since;  ///< For checkpoints, the change that outdates them.
};

/// Why a task runs, or may have to.
struct RunReason {
  enum class Kind : std::uint8_t {
    never_run,
    forced,
    accepted,

    // Its last attempt.
    in_flight,
    attempt_unfinished,
    attempt_unsuccessful,  ///< After an earlier success.
    failed,
    cancelled,
    copied_in_flight,
    no_result,
    malformed_result,

    // The tasks that it names.
    upstream_ran,      ///< Names a task.
    upstream_changed,  ///< Names steps.
    upstream_dropped,
    upstream_will_run,          ///< Names a task.
    upstream_will_be_accepted,  ///< Names a task.

    script_changed,
    input_list_changed,
    some_input_changed,  ///< A record of schema 1 does not say which.

    // Each of these names a path or a variable.
    input_changed,
    program_changed,
    named_file_changed,
    link_target_changed,
    removed_input_is_back,
    output_within_input_changed,
    variable_changed,
    packages_changed,
    output_missing,
    output_overwritten,

    output_in_use,          ///< Names the task whose job may be writing it, and the path.
    output_of_sibling,      ///< Names the run that owns the path, and the path.
    temp_output_needed,     ///< Names the task that needs it.
    removed_output_needed,  ///< Likewise, for an output that a reader removed.

    // It is not known yet whether it runs.
    temp_output_may_be_needed,
    purged_output_may_be_needed,
    output_may_be_shared,  ///< As `output_of_sibling`.
    upstream_not_known,    ///< Names a step.
    cluster_not_known,
  };

  Kind kind = Kind::never_run;
  std::vector<std::string> names;
  bool changed_while_running = false;
  std::optional<SetAside> sets_aside;
};

/// `why` must not be `none`.
RunReason reason_of(Invalidation why);

/// The one place that puts a reason into words.
std::string describe(const RunReason& reason);

}  // namespace stint::graph
