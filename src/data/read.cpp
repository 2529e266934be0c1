#include "stint/data/read.hpp"

#include <algorithm>

#include "stint/base/text.hpp"
#include "stint/base/units.hpp"
#include "toml_text.hpp"

namespace stint::data {
namespace {

void require_text(std::string_view bytes, std::string_view name) {
  const auto refuse = [&](const std::string& message, const char* hint) {
    throw DiagnosticError(Diagnostic{.file = std::string(name), .message = message, .hint = hint});
  };
  if (bytes.size() > largest_file)
    refuse("a data file can be at most " + format_size(largest_file), "keep bulk data in an output");
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xD0\xCF\x11\xE0"))
    refuse("this is a spreadsheet or an archive, not text", "save the sheet as CSV");
  if (bytes.starts_with("\x1F\x8B")) refuse("this file is compressed", "unpack it with `gunzip`");
}

/// Visits the lines that are neither blank nor comments. `#ff0000` and `//host/share` are words.
template <class Visit>
void each_line(const Input& input, const Options& options, Visit visit) {
  std::size_t count = 0;
  for (std::string_view rest = input.text; !rest.empty();) {
    const std::string_view line = take_line(rest);
    const bool is_comment =
        line == "#" || line.starts_with("# ") || line.starts_with("##") || line.starts_with("// ");
    if (line.empty() || (is_comment && options.comments != false)) continue;
    check_count(input, line, ++count);
    visit(line);
  }
}

/// Whether the line is `key: value`, `key:`, `- item` or the start of a document.
bool is_yaml(std::string_view line, bool is_first) {
  if (line == "-" || line.starts_with("- ") || line == "---" || line.starts_with("%YAML")) return true;
  std::size_t colon = std::min(line.find(": "), line.find(":\u00a0"));
  if (line.ends_with(':')) colon = std::min(colon, line.size() - 1);
  if (!is_first) return colon != std::string_view::npos || line == "..." || line == "]" || line == "}";
  return colon != std::string_view::npos && line.find_first_of(" \t=/[{") >= colon;
}

/// Whether what follows `=` is the rest of a partition's path, as in `year=2020/a.parquet` or `a=x/b=y/c`.
bool is_partition(std::string_view value) {
  const std::string_view rest = value.substr(std::min(value.find('/'), value.size()));
  const bool starts_with_number =
      is_digit(value[0]) && value.find_first_not_of("0123456789.-") == value.size() - rest.size();
  return starts_with_number ? contains(rest, ".") && !is_digit(rest.back())
                            : contains(rest, "=") && !contains(value, ":") && value[0] != '/';
}

/// What the lines of a file with no known extension look like.
struct Survey {
  std::string_view first;  ///< Not counting comments.
  std::size_t lines = 0;
  std::size_t pairs = 0;
  std::size_t remarks = 0;  ///< Lines that are comments if the file is `key=value`.
  bool has_toml_syntax = false;
  bool has_json = false;
  bool all_strings = true;
  bool all_yaml = true;
  bool all_paths = true;     ///< Each pair may be a path, such as `rate=1,seed=2`.
  bool shows_paths = false;  ///< Some line looks more like a path than a pair.

  void add(std::string_view line, bool is_indented) {
    ++lines;
    all_strings = all_strings && line[0] == '"' && end_of_string(std::string(line) + ' ', 0) == line.size();
    has_json |= line == "{" || line == "[" || line.starts_with("{\"") || line.starts_with("[\"") ||
                line.starts_with("[{");
    remarks += line[0] == '#' || line[0] == ';' ? 1 : 0;
    if (line[0] == '#' || line[0] == ';') return;
    all_yaml = all_yaml && ((is_indented && !first.empty()) || is_yaml(line, first.empty()));
    const auto key = key_of(line);
    shows_paths |= !key || key == key_of(first);
    if (first.empty()) first = line;
    has_toml_syntax |= !key && section_of(line);
    if (!key) return;
    const std::string_view value = strip(line.substr(line.find('=') + 1));
    ++pairs;
    all_paths = all_paths && value.find_first_of("/=") != std::string_view::npos && !contains(line, " ");
    shows_paths |= all_paths && is_partition(value);
    has_toml_syntax |= contains(*key, ".") || value.starts_with('[') || value.starts_with('{') ||
                       value.starts_with(R"(""")") || value.starts_with("'''");
  }
};

Value read_toml_or_pairs(Input& input) {
  try {
    return read_toml(input, true);
  } catch (const DiagnosticError& toml_error) {
    try {
      return read_pairs(input);
    } catch (const DiagnosticError&) {
      throw toml_error;
    }
  }
}

Value read_lines(Input& input, const Options& options) {
  expr::List cells;
  each_line(input, options, [&](std::string_view line) { cells.push_back(input.scalar(line, line)); });
  return Value::list(std::move(cells));
}

Value read_by_content(Input& input, const Options& options) {
  Survey found;
  each_line(input, options, [&](std::string_view line) {
    found.add(line, line.data() != input.text.data() && *(line.data() - 1) != '\n');
  });
  if (found.lines == 0) return {};
  const std::string_view first = found.first;
  const bool are_paths = found.all_paths && found.shows_paths;
  const bool starts_as_settings = (key_of(first) && !are_paths) || (section_of(first) && found.pairs > 0);
  if (starts_as_settings && found.has_toml_syntax) return read_toml_or_pairs(input);
  if (first.starts_with('{') || first.starts_with('[') || first.starts_with("/*") || found.all_strings)
    return read_json(input, input.text);
  if (found.all_yaml && !first.empty() && (found.lines > 1 || !first.ends_with('-'))) return read_yaml(input);
  if (found.pairs > 0 && 2 * found.pairs + found.remarks >= found.lines && !are_paths)
    return read_pairs(input);
  if (found.has_json) {
    ask_for_option(input, trim(input.text), "there is other text before the JSON",
                   "send other output to standard error, or read it with `{format: 'lines'}`");
  }
  Value lines = read_lines(input, options);
  const Value& only = lines.as_list()[0];
  if (found.lines > 1) return lines;
  return only.is_unreadable() ? only : Value::text(only.as_text(), Value::Form::only_line);
}

}  // namespace

Value parse(std::string_view bytes, std::string_view name, const Options& options) {
  require_text(bytes, name);
  Input input(name, bytes);
  std::string& text = input.text;
  if (const std::size_t zero = text.find('\0'); zero != std::string::npos) {
    fail(input, std::string_view(text).substr(zero, 1), "a data file cannot hold a NUL byte",
         "the file may be binary or damaged; `tr -d '\\0'` removes NUL padding");
  }
  blank_code_fence(text);
  // Skipped lines become blank, so that the others keep their numbers.
  std::string_view rest = text;
  std::size_t skipped = 0;
  for (; skipped < options.skip.value_or(0) && !rest.empty(); ++skipped) take_line(rest);
  text.replace(0, text.size() - rest.size(), skipped, '\n');

  const auto format = options.format ? options.format : format_of_file(name);
  if (strip(text).empty() && format != Format::lines && format != Format::bed) return {};
  if (!format) return read_by_content(input, options);
  switch (*format) {
    case Format::json:
    case Format::json_lines: return read_json(input, text, format == Format::json_lines);
    case Format::toml: return read_toml(input);
    case Format::yaml: return read_yaml(input);
    case Format::pairs: return read_pairs(input);
    case Format::lines: return read_lines(input, options);
    default: return read_sheet(input, *format, options);
  }
}

Value parse_setting(std::string_view text, std::string_view name) {
  const std::string_view content = trim(text);
  if (!content.starts_with('[') && !content.starts_with('{')) return Value::cell(std::string(text));
  Input input(name, text);
  return read_json(input, input.text);
}

}  // namespace stint::data
