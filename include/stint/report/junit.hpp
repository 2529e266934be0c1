#pragma once

#include "stint/store/archive.hpp"

namespace stint::report {

using LogEnd = std::function<std::string(const store::TaskRecord&)>;

/// JUnit XML, with a suite for each step and a case for each task. `log_end` is asked about failed tasks.
std::string to_junit(std::string_view title, store::Archive& archive, const LogEnd& log_end);

}  // namespace stint::report
