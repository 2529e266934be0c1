#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "stint/expr/value.hpp"
#include "stint/sizing/model.hpp"

// Memory sizing, tried on the trace of a past run.
namespace stint::sizing {

/// A task that succeeded. Amounts are bytes or seconds.
struct TraceRow {
  std::string step;
  double input = 0;
  double peak = 0;
  double seconds = 0;
  double requested = 0;  ///< 0 if the trace does not say.
  /// The trace lists failed attempts by themselves, so this one ran once, whatever its peak.
  bool is_one_attempt = false;
};

/// An attempt in a Nextflow trace that did not succeed.
struct FailedAttempt {
  std::string step;
  double held = 0;  ///< Its request times its run time.
  bool was_killed = false;
};

/// `rows` is what data::parse gives for a CSV trace or a Nextflow trace file. Nextflow's failed and
/// unmeasured tasks are left out. Throws Error, which shows `name`.
std::vector<TraceRow> read_trace(const expr::Value& rows, std::string_view name);
std::vector<FailedAttempt> read_failures(const expr::Value& rows, std::string_view name);

/// Each row's estimate, from earlier rows of its step only. The guess is the row's own request, or
/// `default_guess` where it has none.
std::vector<Estimate> first_estimates(const std::vector<TraceRow>& rows);
/// Their amounts in whole bytes, before the ladder.
std::vector<double> first_requests(const std::vector<Estimate>& estimates);
inline constexpr double default_guess = 4.0 * 1024 * 1024 * 1024;

/// What a way of sizing costs, in byte-seconds. A request below the peak is killed after half the
/// run time, wastes all that it held, and is doubled.
struct Cost {
  double requested = 0;  ///< `used` + `wasted`.
  double used = 0;
  double wasted = 0;
  std::size_t killed = 0;  ///< Tasks killed at least once, or the kills that a Nextflow trace lists.

  double efficiency() const { return requested > 0 ? used / requested : 1; }
};

struct StepSummary {
  std::string step;
  std::size_t tasks = 0;
  std::size_t unrequested = 0;  ///< Tasks with no request. With any, `authors` is not the cost of the run.
  Cost authors;
  Cost learned;
};

struct ReplaySummary {
  std::vector<StepSummary> steps;  ///< The largest saving first.
  StepSummary total;
};

/// `requests` has one for each row, as from first_requests(). The kills in `failures` cost only the run as it
/// was. Other failures would have happened under any sizing, and cost both alike.
ReplaySummary summarize(const std::vector<TraceRow>& rows, const std::vector<double>& requests,
                        const std::vector<FailedAttempt>& failures = {});

/// The cost of running the rows in order in one worker, as many at once as its memory admits. Each is at its
/// peak throughout, which must fit. `requested` is what the pool set aside, and `killed` the tasks evicted.
Cost replay_in_pool(const std::vector<TraceRow>& rows, const std::vector<Estimate>& estimates,
                    Mebibytes capacity);

}  // namespace stint::sizing
