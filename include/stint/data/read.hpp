#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stint/base/diagnostic.hpp"
#include "stint/expr/value.hpp"

// Data files, as people and programs write them. docs/data-files.md has the rules.
namespace stint::data {

// These limits hold in every format.
inline constexpr std::size_t largest_file = std::size_t{64} << 20;
inline constexpr std::size_t most_values = 5'000'000;
/// How far lists and tables may lie within one another.
inline constexpr std::size_t deepest_nesting = 100;

enum class Format { json, json_lines, toml, yaml, pairs, lines, csv, tsv, bed, fai };

/// The options of `read()`. What is left out follows from the file, or is an error if it has two readings.
struct Options {
  std::optional<Format> format;
  std::optional<std::size_t> skip;                              ///< Lines at the top.
  std::optional<bool> header, units, totals, comments, quotes;  ///< Whether a sheet has them.
  std::vector<std::string> names;  ///< For the columns of a sheet with no header.
  std::optional<char> separator;   ///< A line end if the sheet has one column.
  std::optional<char> decimal;
};

/// The file has two readings, and the hint names the option that settles it.
struct NeedsOption : DiagnosticError {
  using DiagnosticError::DiagnosticError;
};

/// The options in a table, for the file called `name`. Throws Error.
Options parse_options(const expr::Table& given, std::string_view name);

/// The options or the extension of `name` pick the format, or else the content does. Errors show `name`.
/// A blank file gives a missing value. Throws DiagnosticError.
expr::Value parse(std::string_view bytes, std::string_view name, const Options& options = {});

/// The V of `--set KEY=V`: JSON if it starts with `[` or `{`, and else a cell. Throws DiagnosticError.
expr::Value parse_setting(std::string_view text, std::string_view name);

/// Sizes are in bytes and durations in seconds. Missing values are `null`, as are NaN and infinities
/// unless `keeps_nan`. A cell is a number or a boolean if its format says so, or if that keeps its spelling.
std::string to_json(const expr::Value& value, bool keeps_nan = false);
/// As to_json, in pieces, so that a large value is never held twice.
void write_json(const expr::Value& value, const std::function<void(std::string_view)>& use_piece);

}  // namespace stint::data
