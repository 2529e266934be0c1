#pragma once

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "stint/base/text.hpp"

// Small tests on the text that Slurm prints.
namespace stint::slurm {

using Words = std::initializer_list<std::string_view>;

inline bool contains_any(std::string_view text, Words parts) {
  return std::any_of(parts.begin(), parts.end(), [&](std::string_view part) { return contains(text, part); });
}

inline bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// Nothing unless the text is digits alone, and fits the type.
template <class Integer = int>
std::optional<Integer> parse_digits(std::string_view text) {
  Integer number = 0;
  if (!is_digits(text) || std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) {
    return std::nullopt;
  }
  return number;
}

/// All of the text if it has no `separator`.
inline std::string_view before(std::string_view text, char separator) {
  return text.substr(0, text.find(separator));
}

/// Empty if the text has no `separator`.
inline std::string_view after(std::string_view text, char separator) {
  const std::size_t position = text.find(separator);
  return text.substr(position == std::string_view::npos ? text.size() : position + 1);
}

}  // namespace stint::slurm
