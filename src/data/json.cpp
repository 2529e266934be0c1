#include <fmt/core.h>

#include <cctype>
#include <limits>
#include <nlohmann/json.hpp>

#include "formats.hpp"
#include "stint/base/text.hpp"
#include "stint/data/read.hpp"

namespace stint::data {
namespace {

using expr::Value;

// The parser knows no NaN or infinity, so they pass through it as these. Real exponents get a small `e`.
constexpr std::string_view nan_spelling = "0E0";
constexpr std::string_view infinity_spelling = "1E0";

std::string_view standard_spelling(std::string_view word) {
  if (word == "NaN" || word == "nan") return nan_spelling;
  if (word == "Infinity" || word == "inf" || word == "Inf") return infinity_spelling;
  if (word == "True") return "true";
  if (word == "False") return "false";
  if (word == "None") return "null";
  return word == "E" ? "e" : word;
}

/// Standard JSON with every byte where it was, and the parts of it that hold one value each.
struct Standardised {
  std::string text;
  std::vector<Span> values;
};

Standardised standardise(std::string_view original) {
  Standardised result{std::string(original)};
  std::string& text = result.text;
  std::size_t depth = 0;
  std::size_t value_begin = 0;
  std::size_t last_comma = std::string::npos;
  char last = '\0';
  const auto end_value = [&](std::size_t end) {
    if (last != '\0') result.values.push_back({value_begin, end});
    value_begin = end;
    last = '\0';
  };
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = original.substr(at);
    const char c = rest[0];
    if (c == '\n' && depth == 0) end_value(at);
    if (c == ' ' || c == '\t' || c == '\n') continue;

    std::size_t comment = 0;
    if (c == '#' || rest.starts_with("//")) comment = std::min(rest.find('\n'), rest.size());
    if (rest.starts_with("/*")) comment = std::min(rest.find("*/", 2), rest.size() - 2) + 2;
    if (comment > 0) {
      text.replace(at, comment, comment, ' ');
      at += comment - 1;
      continue;
    }

    if (c == '"') {
      while (++at < text.size() && text[at] != '"') at += text[at] == '\\' ? 1 : 0;
    } else if (c == '[' || c == '{') {
      ++depth;
    } else if (c == ']' || c == '}') {
      if (last == ',' && last_comma != std::string::npos) text[last_comma] = ' ';
      depth -= depth > 0 ? 1 : 0;
    } else if (c == ',') {
      last_comma = last == '[' || last == '{' ? std::string::npos : at;
    } else if (std::isalpha(static_cast<unsigned char>(c)) != 0) {
      std::size_t length = 1;
      while (length < rest.size() && std::isalpha(static_cast<unsigned char>(rest[length])) != 0) ++length;
      const std::string_view word = rest.substr(0, length);
      if (word == "E" || !is_digit(last))
        text.replace(at, length, fmt::format("{:{}}", standard_spelling(word), length));
      at += length - 1;
    }
    last = c == '\0' ? '?' : c;
  }
  end_value(text.size());
  return result;
}

/// Builds one value from the parser's events.
class Builder {
 public:
  /// `written` is the value's text within the source.
  Builder(const SourceFile& source, std::string_view written) : source_(source), written_(written) {}

  Value take() { return std::move(result_); }

  bool null() {
    const bool has_key = !open_.empty() && open_.back().is_table;
    return add(Value::missing(
        has_key ? fmt::format("`{}` is null in `{}`", printable(open_.back().key), source_.name)
                : fmt::format("`{}` has a null there", source_.name)));
  }
  bool boolean(bool truth) { return add(Value::boolean(truth)); }
  bool number_integer(std::int64_t number) { return add(whole_number(std::to_string(number))); }
  bool number_unsigned(std::uint64_t number) { return add(whole_number(std::to_string(number))); }
  bool number_float(double number, const std::string& spelling) {
    if (spelling.find_first_of(".eE") == std::string::npos) return add(whole_number(spelling));
    if (spelling.ends_with(nan_spelling)) number = std::numeric_limits<double>::quiet_NaN();
    if (spelling.ends_with(infinity_spelling)) number *= std::numeric_limits<double>::infinity();
    return add(Value::number(number));
  }
  bool string(std::string& text) { return add(Value::text(text)); }
  static bool binary(nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool key(std::string& name) {
    open_.back().key = name;
    return true;
  }
  bool start_object(std::size_t /*size*/) { return open(true); }
  bool start_array(std::size_t /*size*/) { return open(false); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool parse_error(std::size_t position, const std::string& /*token*/, const std::exception& error) {
    if (position > written_.size()) {
      const std::string_view content = trim(written_);
      fail(source_, content.substr(content.size()), "the JSON ends too early",
           "look for a missing bracket or quote, or a program that stopped before it had written everything");
    }
    // The library's message repeats the position, and quotes the standardised text.
    std::string_view reason = error.what();
    reason.remove_prefix(contains(reason, " - ") ? reason.find(" - ") + 3 : reason.find("] ") + 2);
    reason = reason.substr(0, reason.find("; last read"));
    const std::string_view rest = written_.substr(std::max<std::size_t>(position, 1) - 1);
    std::string hint = hint_for_lookalike(rest);
    if (rest.starts_with('\'')) hint = "JSON needs double quotes; in Python, print `json.dumps(value)`";
    if (hint.empty() && contains(reason, "expected end of input"))
      hint = "send other output to standard error";
    fail(source_, rest.substr(0, 1), fmt::format("this is not valid JSON: {}", printable(reason)), hint);
  }

 private:
  struct Container {
    bool is_table;
    std::string key;
    expr::Table fields;
    expr::List items;
  };

  bool open(bool is_table) {
    if (open_.size() == deepest_nesting) fail_too_deep(source_, trim(written_).substr(0, 1));
    open_.push_back({is_table});
    return true;
  }

  bool close() {
    Container last = std::move(open_.back());
    open_.pop_back();
    return add(last.is_table ? Value::table(std::move(last.fields)) : Value::list(std::move(last.items)));
  }

  bool add(Value value) {
    if (open_.empty()) {
      result_ = std::move(value);
    } else if (open_.back().is_table) {
      open_.back().fields.set(std::move(open_.back().key), std::move(value));
    } else {
      open_.back().items.push_back(std::move(value));
    }
    return true;
  }

  const SourceFile& source_;
  std::string_view written_;
  std::vector<Container> open_;
  Value result_;
};

bool is_list_of_tables(const Value& value) {
  return value.is(Value::Kind::list) && !value.as_list().empty() && value.as_list()[0].is(Value::Kind::table);
}

}  // namespace

Value read_json(const SourceFile& source, Span part, bool as_lines) {
  const std::string_view written = std::string_view(source.text).substr(part.begin, part.end - part.begin);
  const Standardised standard = standardise(written);
  expr::List values;
  for (const Span span : standard.values) {
    Builder builder(source, written.substr(span.begin, span.end - span.begin));
    nlohmann::json::sax_parse(standard.text.data() + span.begin, standard.text.data() + span.end, &builder);
    values.push_back(builder.take());
  }
  if (values.empty() && !as_lines) return {};
  if (values.size() == 1 && (!as_lines || is_list_of_tables(values[0]))) return values[0];
  return Value::list(std::move(values));
}

}  // namespace stint::data
