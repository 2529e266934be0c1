#pragma once

#include <string>

#include "stint/base/files.hpp"

namespace stint::testing {

/// What a command of Slurm 22.05 printed on a real cluster.
inline std::string fixture(const std::string& name) {
  return read_file("unit/slurm/fixtures/" + name + ".txt").value();
}

}  // namespace stint::testing
