#pragma once

#include "summary.hpp"

namespace stint::cli {

/// What `--junit` and `--json` ask of a run.
class ResultsForCi {
 public:
  /// Empties the JUnit file, so that a run that breaks off leaves no earlier run's results, and a path that
  /// cannot be written is found now. With `--json`, what is printed from now on goes to standard error.
  ResultsForCi(const Invocation& invocation, const Project& project);

  void record(store::Store& store, const RunReport& report, int exit_status) const;
  /// For `--once`, when another controller is at work.
  void leave_to_controller() const;

 private:
  void print_summary(store::Store& store, const RunReport& report, bool has_controller,
                     int exit_status) const;

  const Invocation& invocation_;
  const Project& project_;
  Descriptor json_output_;
};

}  // namespace stint::cli
