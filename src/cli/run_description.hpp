#pragma once

#include <string>

#include "stint/expr/value.hpp"
#include "stint/graph/as_run.hpp"

namespace stint::cli {

/// For AsRun::run. It asks git about the folder of the workflow file.
std::string describe_run(const expr::Value& params, const std::string& workflow_path);

struct RunDescription {
  expr::Value params;
  std::string commit;        ///< Empty outside git.
  bool has_changes = false;  ///< Some tracked file was not as committed.
};

RunDescription read_description(const graph::AsRun& as_run);

}  // namespace stint::cli
