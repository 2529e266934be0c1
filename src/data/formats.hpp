#pragma once

#include <map>

#include "stint/base/diagnostic.hpp"
#include "stint/base/text.hpp"
#include "stint/data/read.hpp"

// The reader of each format, and what they share. All throw DiagnosticError.
namespace stint::data {

using expr::Value;

/// `where` must lie within the source's text.
[[noreturn]] void fail(const SourceFile& source, std::string_view where, std::string message,
                       std::string hint = {});
/// As `fail`, but throws NeedsOption.
[[noreturn]] void ask_for_option(const SourceFile& source, std::string_view where, std::string message,
                                 std::string hint);
void check_count(const SourceFile& source, std::string_view where, std::size_t values, std::size_t cost = 0);
void check_depth(const SourceFile& source, std::string_view where, std::size_t depth);
/// About how many bytes of memory a part of a file takes, where that can be far more than its text.
inline constexpr std::size_t key_cost = 60, list_cost = 80, column_cost = 220;

/// A file that is being read. It makes the file's values, and holds them to the limits.
/// Each `where` is a part of its text.
class Input : public SourceFile {
 public:
  /// The text becomes UTF-8 with `\n` line ends, and with U+FFFD for each byte that is not Unicode.
  Input(std::string_view file, std::string_view bytes);

  /// Call it before making the values. `repeated` is the size of text that they share, such as a header.
  void count(std::string_view where, std::size_t values, std::size_t repeated = 0);
  void spend(std::string_view where, std::size_t cost) { check_count(*this, where, 0, cost_ += cost); }
  std::size_t counted() const { return values_; }
  bool is_garbled(std::string_view characters) const;
  /// If the characters were not valid Unicode, using the value is an error.
  Value scalar(std::string_view where, std::string_view characters, Value::Form form = Value::Form::cell);
  /// Reuses an equal earlier value if there is one, since a short text takes many times its length in memory.
  Value shared(Value value);
  /// The missing value of a key, or of a list's item if the key is empty.
  Value null(const std::string& key);
  /// Counts the field, and refuses a key that is there already with another value.
  void add_field(expr::Table& table, std::string_view where, std::string key, Value value);
  std::size_t line_of(std::string_view where);

 private:
  bool has_bad_bytes_ = false;
  std::size_t values_ = 0;
  std::size_t repeated_ = 0;
  std::size_t cost_ = 0;
  std::ptrdiff_t last_offset_ = 0;
  std::size_t line_ = 1;  ///< Of `last_offset_`.
  Value not_utf8_;
  expr::List recent_;
  std::map<std::string, Value> nulls_;
};

/// Reads a part of the input. Values on several lines give a list, as does one if `as_lines`.
Value read_json(Input& input, std::string_view part, bool as_lines = false);
Value read_yaml(Input& input);
/// With `as_cells`, numbers are cells, as they would be in `key=value` lines.
Value read_toml(const Input& input, bool as_cells = false);
/// `key=value` lines, under `[section]` lines if there are any.
Value read_pairs(Input& input);
Value read_sheet(Input& input, Format format, const Options& options);

/// The format that a file's extension stands for.
std::optional<Format> format_of_file(std::string_view name);
/// The key of a `key=value` line.
std::optional<std::string_view> key_of(std::string_view line);
/// The name in a `[section]` or `[[section]]` line.
std::optional<std::string_view> section_of(std::string_view line);

/// Without blanks at either end, no-break spaces included.
std::string_view strip(std::string_view text);
/// Removes the first line from `text`, and gives it stripped.
std::string_view take_line(std::string_view& text);
/// Overwrites a Markdown code fence around the text with blanks, so that no position changes.
void blank_code_fence(std::string& text);

/// A number that keeps its spelling, or a cell if it is whole and a number would lose digits.
Value number_spelt(const std::string& spelling);
/// Names a character at the start of `text` that a word processor or web page put there, or is empty.
std::string hint_for_lookalike(std::string_view text);

}  // namespace stint::data
