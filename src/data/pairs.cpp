#include <algorithm>
#include <cctype>

#include "formats.hpp"
#include "stint/base/text.hpp"

namespace stint::data {
namespace {

bool is_key_character(unsigned char c) {
  return std::isalnum(c) != 0 || c >= 0x80 || c == '_' || c == '.' || c == '-' || c == ' ';
}

std::string_view before_comment(std::string_view text) {
  return strip(text.substr(0, std::min(text.find(" #"), text.find("\t#"))));
}

/// Whether the line is like `width=9000 height=7000`.
bool has_several_pairs(std::string_view line) {
  if (!contains(line, " ") || line.find_first_of("\"'") != std::string_view::npos) return false;
  for (; !line.empty(); line = trim(line.substr(std::min(line.find(' '), line.size())))) {
    if (!contains(line, "=") || !is_identifier(line.substr(0, line.find('=')))) return false;
  }
  return true;
}

/// The text within quotes, if they enclose all of the value.
std::optional<std::string> unquote(std::string_view written) {
  if (!written.starts_with('"') && !written.starts_with('\'')) return std::nullopt;
  const char quote = written[0];
  std::string text;
  for (std::size_t i = 1; i < written.size(); ++i) {
    if (written[i] == quote) {
      const std::string_view rest = strip(written.substr(i + 1));
      return rest.empty() || rest.starts_with('#') ? std::optional(text) : std::nullopt;
    }
    const std::size_t escape = quote == '"' && written[i] == '\\' && i + 1 < written.size()
                                   ? std::string_view("\"\\$nt").find(written[i + 1])
                                   : std::string_view::npos;
    text += escape == std::string_view::npos ? written[i] : "\"\\$\n\t"[escape];
    i += escape == std::string_view::npos ? 0 : 1;
  }
  return std::nullopt;
}

Value read_value(Input& input, std::string_view key, std::string_view after_sign) {
  const std::string_view written = strip(after_sign);
  if (const auto text = unquote(written)) return input.scalar(written, *text);
  if (written.starts_with('[') || written.starts_with('{')) return read_json(input, written);
  if (written.starts_with('"') && std::count(written.begin(), written.end(), '"') % 2 == 1)
    fail(input, written, "this quote is not closed on its line");
  const std::string_view text = before_comment(after_sign);
  return text.empty() ? input.null(std::string(key)) : input.scalar(text, text);
}

/// Reads up to and with the next `[section]` line, and sets `section` to its name.
expr::Table read_section(Input& input, std::string_view& rest, std::optional<std::string_view>& section) {
  expr::Table fields;
  for (section.reset(); !rest.empty() && !section;) {
    const std::string_view line = take_line(rest);
    if (line.empty() || line.starts_with('#') || line.starts_with(';') || (section = section_of(line)))
      continue;
    if (!key_of(line)) {
      fail(input, line, "this line is not `key=value`",
           "start a comment with `#`, and send a program's other output to standard error");
    }
    const std::string_view pairs = before_comment(line);
    for (const std::string_view pair : has_several_pairs(pairs) ? split(pairs, ' ') : std::vector{line}) {
      if (const auto key = key_of(pair))
        input.add_field(fields, *key, std::string(*key),
                        read_value(input, *key, pair.substr(pair.find('=') + 1)));
    }
  }
  return fields;
}

}  // namespace

std::optional<std::string_view> key_of(std::string_view line) {
  const std::size_t sign = line.find('=');
  if (sign == std::string_view::npos) return std::nullopt;
  std::string_view key = strip(line.substr(0, sign));
  if (key.starts_with("export ")) key = strip(key.substr(key.find(' ')));
  const bool fits = !key.empty() && key[0] != '-' && std::all_of(key.begin(), key.end(), is_key_character);
  return fits ? std::optional(key) : std::nullopt;
}

std::optional<std::string_view> section_of(std::string_view line) {
  line = before_comment(line);
  if (!line.starts_with('[') || !line.ends_with(']')) return std::nullopt;
  const std::size_t brackets = line.starts_with("[[") && line.ends_with("]]") ? 2 : 1;
  const std::string_view name = strip(line.substr(brackets, line.size() - 2 * brackets));
  const bool fits =
      std::all_of(name.begin(), name.end(), [](char c) { return is_key_character(c) || c == '"'; });
  return fits && !name.empty() ? std::optional(name) : std::nullopt;
}

Value read_pairs(Input& input) {
  std::size_t lines = 0;
  for (std::string_view rest = input.text; !rest.empty();)  // Refusing is quicker than building.
    if (const auto key = key_of(take_line(rest))) check_count(input, *key, ++lines);
  std::string_view rest = input.text;
  std::optional<std::string_view> next;
  expr::Table root = read_section(input, rest, next);
  while (const auto name = next)
    input.add_field(root, *name, std::string(*name), Value::table(read_section(input, rest, next)));
  return Value::table(std::move(root));
}

}  // namespace stint::data
