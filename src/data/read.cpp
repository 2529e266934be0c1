#include "stint/data/read.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "formats.hpp"
#include "stint/base/files.hpp"
#include "stint/base/text.hpp"
#include "stint/base/units.hpp"
#include "stint/data/toml.hpp"

namespace stint::data {
namespace {

using expr::Value;

[[noreturn]] void refuse_file(std::string_view name, std::string message, std::string hint) {
  throw DiagnosticError(
      Diagnostic{.file = std::string(name), .message = std::move(message), .hint = std::move(hint)});
}

SourceFile decode_file(std::string_view bytes, std::string_view name) {
  if (bytes.size() > largest_file) {
    refuse_file(name, fmt::format("a data file can be at most {}", format_size(largest_file)),
                "keep bulk data in an output, and only what the workflow needs in this file");
  }
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xD0\xCF\x11\xE0")) {
    refuse_file(name, "this is a spreadsheet or an archive, not text", "save the sheet as CSV");
  }
  if (bytes.starts_with("\x1F\x8B")) refuse_file(name, "this file is compressed", "unpack it with `gunzip`");
  SourceFile source{std::string(name), decode_text(bytes)};
  if (const std::size_t zero = source.text.find('\0'); zero != std::string::npos) {
    fail(source, std::string_view(source.text).substr(zero, 1), "a data file cannot hold a NUL byte",
         "the file may be binary or damaged; `tr -d '\\0'` removes NUL padding");
  }
  if (has_unknown_encoding(bytes)) {
    refuse_file(name, "the encoding is not UTF-8, UTF-16 or Windows-1252", "save the file as UTF-8");
  }
  blank_code_fence(source.text);
  return source;
}

/// `#ff0000` and `//host/share` are words.
bool is_comment(std::string_view line) {
  return line == "#" || line.starts_with("# ") || line.starts_with("##") || line.starts_with("// ");
}

bool is_one_string(std::string_view line) {
  if (!line.starts_with('"')) return false;
  std::size_t end = 1;
  while (end < line.size() && line[end] != '"') end += line[end] == '\\' ? 2 : 1;
  return end + 1 == line.size();
}

/// What the lines of a file with no known extension look like.
struct Survey {
  std::vector<std::string_view> lines;  ///< Less blank lines and comments.
  std::size_t pairs = 0;
  std::size_t remarks = 0;  ///< Lines that are comments if the file is `key=value`.
  bool has_toml_syntax = false;
};

Survey survey(const SourceFile& source) {
  Survey found;
  for (std::string_view rest = source.text; !rest.empty();) {
    const std::string_view line = take_line(rest);
    if (line.empty() || is_comment(line)) continue;
    if (found.lines.size() == most_cells)
      fail(source, line, fmt::format("the file has over {} lines", most_cells));
    found.lines.push_back(line);
    if (const auto key = key_of(line)) {
      const std::string_view value = strip(line.substr(line.find('=') + 1));
      ++found.pairs;
      found.has_toml_syntax |= contains(*key, ".") || value.starts_with('[') || value.starts_with('{') ||
                               value.starts_with(R"(""")") || value.starts_with("'''");
    } else if (line.starts_with('#') || line.starts_with(';')) {
      ++found.remarks;
    } else if (section_of(line)) {
      found.has_toml_syntax = true;
    }
  }
  return found;
}

/// The file may as well be `key=value`, where `1e5` and `1.10` keep their spelling.
void keep_spellings(const SourceFile& source, TomlNode& node) {
  for (TomlNode& child : node.children) keep_spellings(source, child);
  if (!node.scalar.is(Value::Kind::number)) return;
  std::string written = source.text.substr(node.span.begin, node.span.end - node.span.begin);
  if (parse_number(written) == node.scalar.amount()) node.scalar = Value::cell(std::move(written));
}

Value read_toml_or_pairs(const SourceFile& source) {
  try {
    TomlNode root = parse_toml(source);
    keep_spellings(source, root);
    return root.to_value();
  } catch (const DiagnosticError& toml_error) {
    try {
      return read_pairs(source);
    } catch (const DiagnosticError&) {
      throw toml_error;
    }
  }
}

Value read_lines(const SourceFile& source, const std::vector<std::string_view>& lines) {
  expr::List cells;
  for (const std::string_view line : lines) {
    if (line == "{" || line == "[" || line.starts_with("{\"") || line.starts_with("[\"") ||
        line.starts_with("[{")) {
      fail(source, lines[0], "there is other text before the JSON", "send other output to standard error");
    }
    cells.push_back(Value::cell(std::string(line)));
  }
  return cells.size() == 1 ? cells[0] : Value::list(std::move(cells));
}

Value read_by_content(const SourceFile& source) {
  const Survey found = survey(source);
  if (found.lines.empty()) return {};
  const auto is_content = [](std::string_view line) {
    return !line.starts_with('#') && !line.starts_with(';');
  };
  const auto content = std::find_if(found.lines.begin(), found.lines.end(), is_content);
  const std::string_view first = content == found.lines.end() ? found.lines[0] : *content;

  const bool starts_as_settings = key_of(first) || (section_of(first) && found.pairs > 0);
  if (starts_as_settings && found.has_toml_syntax) return read_toml_or_pairs(source);
  if (first.starts_with('{') || first.starts_with('[') || first.starts_with("/*") ||
      std::all_of(found.lines.begin(), found.lines.end(), is_one_string)) {
    return read_json(source, {0, source.text.size()});
  }
  if (found.pairs > 0 && 2 * found.pairs + found.remarks >= found.lines.size()) return read_pairs(source);
  if (found.lines.size() > 1 && looks_like_sheet(source)) return read_sheet(source, ',');
  return read_lines(source, found.lines);
}

}  // namespace

Value parse(std::string_view bytes, std::string_view name) {
  const SourceFile source = decode_file(bytes, name);
  if (strip(source.text).empty()) return {};
  const std::string file = to_lower(name_of(name));
  const Span whole{0, source.text.size()};
  if (file.ends_with(".json")) return read_json(source, whole);
  if (file.ends_with(".jsonl") || file.ends_with(".ndjson")) return read_json(source, whole, true);
  if (file.ends_with(".toml")) return parse_toml(source).to_value();
  if (file.ends_with(".csv")) return read_sheet(source, ',');
  if (file.ends_with(".tsv") || file.ends_with(".tab")) return read_sheet(source, '\t');
  if (file.ends_with(".env") || file.ends_with(".ini") || file.ends_with(".properties"))
    return read_pairs(source);
  if ((file.ends_with(".yaml") || file.ends_with(".yml")) && !strip(source.text).starts_with('{')) {
    refuse_file(name, "YAML is not a format that stint reads", "convert the file to JSON or TOML");
  }
  return read_by_content(source);
}

Value parse_sheet(std::string_view bytes, std::string_view name) {
  return read_sheet(decode_file(bytes, name), '\t');
}

Value parse_setting(std::string_view text, std::string_view name) {
  const std::string_view content = trim(text);
  if (!content.starts_with('[') && !content.starts_with('{')) return Value::cell(std::string(text));
  return read_json({std::string(name), std::string(text)}, {0, text.size()});
}

}  // namespace stint::data
