#pragma once

#include "stint/report/diagram.hpp"
#include "stint/store/archive.hpp"

namespace stint::report {

/// Tasks that failed, or were cancelled, alike.
struct Failure {
  store::TaskRecord first;
  std::vector<std::string> others;  ///< A few of them.
  std::size_t count = 0;
  std::string log_end;
  std::string log_path;
};

/// What a page shows that the archive does not hold.
struct PageFacts {
  std::string title;
  store::Run run;
  std::string state;  ///< Of the run, as `stint status` names it.
  double written_at = 0;
  Diagram diagram;  ///< May be empty, or of a later version of the workflow than the one that ran.
  std::vector<Failure> failures;
  expr::Value parameters;  ///< A table, or missing.
  /// Missing if the task has none that can be read.
  std::function<expr::Value(const std::string& task)> result_of;
};

/// One HTML file that loads nothing else.
std::string to_html(const PageFacts& facts, store::Archive& archive);

}  // namespace stint::report
