#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "stint/expr/value.hpp"

// Data files, as people and programs write them. docs/data-files.md has the rules.
namespace stint::data {

inline constexpr std::size_t largest_file = std::size_t{64} << 20;
/// How far lists and tables may lie within one another.
inline constexpr std::size_t deepest_nesting = 100;

/// The extension of `name` picks the format, or else the content does. Errors show `name`.
/// A blank file gives a missing value. Throws DiagnosticError.
expr::Value parse(std::string_view bytes, std::string_view name);
/// As `parse`, for a file that is a sheet whatever its name.
expr::Value parse_sheet(std::string_view bytes, std::string_view name);

/// UTF-8 with `\n` line ends, from UTF-8, UTF-16, UTF-32 or Windows-1252 with any line ends.
std::string decode_text(std::string_view bytes);

/// The V of `--set KEY=V`: JSON if it starts with `[` or `{`, and else a cell. Throws DiagnosticError.
expr::Value parse_setting(std::string_view text, std::string_view name);

/// Sizes are in bytes and durations in seconds. Missing values, NaN and infinities are `null`.
/// A cell is a number or a boolean only if that keeps its spelling.
std::string to_json(const expr::Value& value);

}  // namespace stint::data
