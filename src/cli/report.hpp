#pragma once

#include "project.hpp"

namespace stint::cli {

/// For `run --junit`.
void write_junit(const std::string& path, const Project& project, store::Store& store);

}  // namespace stint::cli
