#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "stint/base/diagnostic.hpp"
#include "stint/expr/value.hpp"

// The reader of each format, and what they share. All take decoded text and throw DiagnosticError.
namespace stint::data {

/// The most cells in a sheet, or lines in a list. Each takes far more memory than its text does.
inline constexpr std::size_t most_cells = 5'000'000;

/// Reads the `part` of the source. Values on several lines give a list, as does one if `as_lines`.
expr::Value read_json(const SourceFile& source, Span part, bool as_lines = false);
/// `key=value` lines, under `[section]` lines if there are any.
expr::Value read_pairs(const SourceFile& source);
expr::Value read_sheet(const SourceFile& source, char usual_separator);

/// The key of a `key=value` line.
std::optional<std::string_view> key_of(std::string_view line);
/// The name in a `[section]` or `[[section]]` line.
std::optional<std::string_view> section_of(std::string_view line);
/// Whether the text has rows of two or more cells, all equally long.
bool looks_like_sheet(const SourceFile& source);

/// Without blanks at either end, no-break spaces included.
std::string_view strip(std::string_view text);
/// Removes the first line from `text`, and gives it stripped.
std::string_view take_line(std::string_view& text);
/// Overwrites a Markdown code fence around the text with blanks, so that no position changes.
void blank_code_fence(std::string& text);
/// Whether bytes that are not Unicode are also unlike Western text in Windows-1252.
bool has_unknown_encoding(std::string_view bytes);

/// `part` must lie within the source's text.
[[noreturn]] void fail(const SourceFile& source, std::string_view part, std::string message,
                       std::string hint = {});
[[noreturn]] void fail_too_deep(const SourceFile& source, std::string_view part);
/// A number, or a cell if a number would lose digits.
expr::Value whole_number(std::string digits);
/// Names a character at the start of `text` that a word processor or web page put there, or is empty.
std::string hint_for_lookalike(std::string_view text);

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

}  // namespace stint::data
