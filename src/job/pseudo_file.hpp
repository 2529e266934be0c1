#pragma once

#include <string>

#include "stint/base/error.hpp"
#include "stint/base/files.hpp"

namespace stint::job {

/// A file in /proc or /sys, which may vanish or refuse at any moment. Empty if it does.
inline std::string read_pseudo_file(const std::string& path) {
  constexpr std::size_t largest = std::size_t{16} << 20U;
  try {
    return read_file(path, largest).value_or("");
  } catch (const Error&) {
    return {};
  }
}

}  // namespace stint::job
