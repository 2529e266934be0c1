#include "toml_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "stint/base/text.hpp"
#include "stint/base/utf8.hpp"
#include "stint/data/toml.hpp"

namespace stint::data {
namespace {

std::string_view opening_quotes(std::string_view string) {
  return string.substr(0, string.starts_with(R"(""")") || string.starts_with("'''") ? 3 : 1);
}

/// Calls `visit(offset)` for each byte before `end` that is outside comments. A string is one call.
template <class Visit>
void walk(std::string_view text, std::size_t end, Visit visit) {
  for (std::size_t at = 0; at < end;) {
    if (text[at] == '#') {
      at = text.find('\n', at);
      continue;
    }
    visit(at);
    at = text[at] == '"' || text[at] == '\'' ? end_of_string(text, at) : at + 1;
  }
}

/// How many bytes of the value an escape stands for, and how many bytes it takes in the file.
std::pair<std::size_t, std::size_t> measure_escape(std::string_view escape) {
  if (escape.starts_with("\\u") || escape.starts_with("\\U")) {
    const std::string_view digits = escape.substr(2, escape[1] == 'u' ? 4 : 8);
    unsigned code = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), code, 16);
    return {code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4, 2 + digits.size()};
  }
  const std::size_t blanks_end = std::min(escape.find_first_not_of(" \t\n", 1), escape.size());
  if (blanks_end > 1) return {0, blanks_end};
  return {1, 2};
}

/// Estimates from the text how large a tree toml++ would build, since toml++ has no limits of its own.
class TreeEstimate {
 public:
  explicit TreeEstimate(std::string_view text) : text_(text) {}

  /// Takes each offset that `walk` visits.
  void add(std::size_t at) {
    const char c = text_[at];
    const bool opens = c == '[' || c == '{';
    if (opens) ++brackets_;
    if ((c == ']' || c == '}') && brackets_ > 0) --brackets_;
    if (c == '.') ++dots_;
    if (c == '\n' || c == '=' || c == ',') dots_ = 0;
    if (c == ' ' || c == '\t' || (c == '\n' && brackets_ > 0)) return;

    const bool divides_key = c == '.' && (dots_ > 1 || !is_digit(last_));
    if (divides_key || starts_value(c)) ++values_;
    if (divides_key || starts_new_header(at)) {
      overhead_ += table_bytes;
    } else {
      overhead_ += c == '=' ? key_bytes : opens ? bracket_bytes : 0;
    }
    last_ = c;
  }

  /// toml++ recurses for each part of a dotted key, as it does for each bracket.
  std::size_t depth() const { return std::max(brackets_, dots_); }
  std::size_t values() const { return values_; }
  std::size_t bytes() const { return values_ * value_bytes + overhead_; }

 private:
  static constexpr std::size_t value_bytes = 100, bracket_bytes = 100, key_bytes = 200, table_bytes = 300;

  bool starts_value(char c) const {
    if (c == ']' || c == '}') return false;
    return last_ == '\n' ? c != '[' && c != '\n' : last_ == '[' || last_ == '{' || last_ == ',';
  }

  /// A repeated `[[header]]` only adds an item to a list.
  bool starts_new_header(std::size_t at) {
    if (last_ != '\n' || text_[at] != '[') return false;
    const std::string_view name = text_.substr(at, text_.find_first_of("]\n", at) - at);
    return std::exchange(header_, name) != name;
  }

  std::string_view text_;
  std::string_view header_;
  std::size_t brackets_ = 0;
  std::size_t dots_ = 0;
  std::size_t values_ = 0;
  std::size_t overhead_ = 0;
  char last_ = '\n';  ///< Blanks apart.
};

/// What surrounds a mistake.
struct Surroundings {
  std::string brackets;   ///< Those that are open.
  std::size_t token = 0;  ///< Where the key or value that it lies in began.
  bool in_value = false;
};

Surroundings surroundings_of(std::string_view text, std::size_t offset) {
  Surroundings around;
  walk(text, offset, [&](std::size_t at) {
    const char c = text[at];
    if (c == '[' || c == '{') around.brackets += c;
    if ((c == ']' || c == '}') && !around.brackets.empty()) around.brackets.pop_back();
    const bool in_list = around.brackets.ends_with('[');
    if (c == '=' && around.in_value) return;
    if (c == '=' || c == '\n' || c == '[' || c == '{' || (c == ',' && !around.brackets.empty())) {
      around.token = at + 1;
      around.in_value = c == '=' || (in_list && around.in_value);
    } else if (c == '}') {
      around.in_value = true;
    }
  });
  return around;
}

}  // namespace

std::size_t end_of_string(std::string_view text, std::size_t begin) {
  const std::string_view quotes = opening_quotes(text.substr(begin));
  for (std::size_t at = begin + quotes.size(); at < text.size(); ++at) {
    if (text[at] == '\n' && quotes.size() == 1) return at;
    if (text[at] == '\\' && quotes[0] == '"') {
      ++at;
    } else if (text.substr(at).starts_with(quotes)) {
      // The value of a multi-line string may end in one or two quotes.
      const std::size_t run_end = std::min(text.find_first_not_of(quotes[0], at), text.size());
      return quotes.size() == 1 ? at + 1 : std::min(run_end, at + 5);
    }
  }
  return text.size();
}

void screen_toml(const SourceFile& source, std::string_view text) {
  TreeEstimate tree(text);
  walk(text, text.size(), [&](std::size_t at) {
    tree.add(at);
    const std::string_view where = std::string_view(source.text).substr(at, 1);
    check_depth(source, where, tree.depth());
    check_count(source, where, tree.values(), tree.bytes());
  });
}

void refuse_garbled(const Input& input) {
  const std::string_view text = input.text;
  walk(text, input.is_garbled(text) ? text.size() : 0, [&](std::size_t at) {
    const bool is_string = text[at] == '"' || text[at] == '\'';
    const std::string_view part = text.substr(at, is_string ? end_of_string(text, at) - at : 3);
    if (input.is_garbled(part)) fail(input, part, "this text is not UTF-8", "save the file as UTF-8");
  });
}

std::string with_plain_blanks(std::string_view text) {
  std::string plain;
  std::size_t copied = 0;
  walk(text, text.size(), [&](std::size_t at) {
    if (!text.substr(at).starts_with(no_break_space)) return;
    (plain += text.substr(copied, at - copied)) += ' ';
    copied = at + no_break_space.size();
  });
  return plain += text.substr(copied);
}

Diagnostic explain_toml_error(const SourceFile& source, std::size_t offset, std::string_view complaint) {
  const std::string_view text = source.text;
  const Surroundings around = surroundings_of(text, offset);
  std::string_view token = text.substr(around.token);
  token = trim(token.substr(0, token.find_first_of(around.brackets.empty() ? "\n#" : "\n#,]}")));
  const auto token_begin = static_cast<std::size_t>(token.data() - text.data());
  const Span token_span{token_begin, token_begin + token.size()};
  const bool is_string = token.starts_with('"') || token.starts_with('\'');
  const bool at_line_end = offset >= text.size() || text[offset] == '\n' || text[offset] == '#';

  if (contains(complaint, ": ")) complaint.remove_prefix(complaint.find(": ") + 2);
  const std::string message = fmt::format("this is not valid TOML: {}", printable(complaint));
  const auto here = [&](std::string hint) {
    return diagnose(source, {offset, offset + 1}, message, std::move(hint));
  };

  if (std::string hint = hint_for_lookalike(text.substr(offset)); !hint.empty()) return here(hint);
  if (contains(complaint, "redefine") || contains(complaint, "cannot insert"))
    return here("each key and each [table] can be given once; remove or rename one of them");
  if (is_string && (contains(complaint, "escape") || contains(complaint, "hex digit")) && !at_line_end)
    return here(R"(a backslash in "..." starts an escape; double it, or use '...' or '''...''')");
  if (is_string && end_of_string(text, token_begin) >= offset && at_line_end && around.in_value) {
    const std::string_view string = text.substr(token_begin, end_of_string(text, token_begin) - token_begin);
    const std::string_view quotes = opening_quotes(string);
    if (!string.substr(quotes.size()).ends_with(quotes)) {
      return diagnose(source, token_span, "this string is not closed",
                      "add the closing quote; text of several lines goes between ''' and '''");
    }
  }
  if (around.brackets.ends_with('{') && at_line_end) {
    return diagnose(source, {offset, offset}, "a table in { } must be on one line",
                    "join the lines, or write it under a [header] of its own");
  }
  if (around.in_value && token.empty() && around.brackets.empty()) {
    return diagnose(source, token_span, "this key has no value",
                    R"(write "" for empty text, or remove the line)");
  }
  if (around.in_value && !token.empty() && !is_string && offset <= token_span.end &&
      !text.substr(0, around.token).ends_with('{') && !contains(complaint, "end-of-file")) {
    const std::string lower = to_lower(token);
    const char quote = token.find_first_of("\"\\") == std::string_view::npos ? '"' : '\'';
    return diagnose(source, token_span, fmt::format("`{}` is not a TOML value", printable(token, 60)),
                    lower == "true" || lower == "false"
                        ? fmt::format("write `{}`", lower)
                        : fmt::format("put it in quotes: {0}{1}{0}", quote, printable(token, 60)));
  }
  if (around.in_value && is_string && around.brackets.empty())
    return here("a quote inside the text ends it; put text that holds quotes between ''' and '''");
  return here(!around.in_value && contains(complaint, "expected '='") ? "write `key = value`" : "");
}

std::size_t source_offset(const SourceFile& source, Span string_span, std::size_t offset_in_value) {
  const std::string_view string =
      std::string_view(source.text).substr(string_span.begin, string_span.end - string_span.begin);
  if (!string.starts_with('"') && !string.starts_with('\'')) return string_span.begin;
  const std::string_view quotes = opening_quotes(string);
  const std::size_t end = string.size() - quotes.size();
  std::size_t at = quotes.size();
  if (quotes.size() == 3 && string.substr(at).starts_with('\n')) ++at;
  while (at < end) {
    const bool is_escape = quotes[0] == '"' && string[at] == '\\';
    const auto [in_value, in_file] =
        is_escape ? measure_escape(string.substr(at)) : std::pair<std::size_t, std::size_t>(1, 1);
    if (in_value > offset_in_value) break;
    offset_in_value -= in_value;
    at += in_file;
  }
  return string_span.begin + at;
}

}  // namespace stint::data
