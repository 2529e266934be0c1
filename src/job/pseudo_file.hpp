#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>

#include "stint/base/error.hpp"
#include "stint/base/files.hpp"
#include "stint/base/text.hpp"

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

/// The number on the line that starts with this key and a blank.
inline std::optional<std::uint64_t> pseudo_number(std::string_view text, std::string_view key,
                                                  int base = 10) {
  for (std::string_view line : split(text, '\n')) {
    if (line.substr(0, line.find_first_of(" \t")) != key) continue;
    line = trim(line.substr(key.size()));
    std::uint64_t number = 0;
    std::from_chars(line.data(), line.data() + line.size(), number, base);
    return number;
  }
  return std::nullopt;
}

}  // namespace stint::job
