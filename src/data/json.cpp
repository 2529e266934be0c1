#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <cstring>

#include "formats.hpp"
#include "stint/base/text.hpp"

namespace stint::data {
namespace {

/// Blanks out comments and respells Python's words, with every byte left where it was.
std::string standardise(std::string_view original) {
  static const std::map<std::string_view, std::string_view> words{
      {"True", "true"}, {"False", "false"}, {"None", "null"}, {"nan", "NaN"}, {"inf", "Inf"}};
  std::string text(original);
  for (std::size_t at = 0; at < text.size() && (at += std::strcspn(&text[at], "\"#/TFNni")) < text.size();
       ++at) {
    const std::string_view rest = original.substr(at);
    std::size_t comment = 0;
    if (rest[0] == '#' || rest.starts_with("//")) comment = std::min(rest.find('\n'), rest.size());
    if (rest.starts_with("/*")) comment = std::min(rest.find("*/", 2), rest.size() - 2) + 2;
    std::fill_n(&text[at], comment, ' ');
    for (const auto& [word, standard] : words)
      if (rest.starts_with(word)) text.replace(at, word.size(), standard);
    if (rest[0] != '"') continue;
    while (++at < text.size() && text[at] != '"') at += text[at] == '\\' ? 1 : 0;
  }
  return text;
}

/// Builds a list of the outermost values from the parser's events.
struct Builder : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Builder> {
  struct Container {
    std::string key;
    std::string_view key_place;  ///< Empty in a list.
    expr::Table fields;
    expr::List items;
  };

  bool Null() { return add(input.null(open.back().key)); }
  bool Bool(bool truth) { return add(Value::boolean(truth)); }
  bool RawNumber(const char* text, std::size_t size, bool /*copy*/) {
    if (!is_digit(text[text[0] == '-' ? 1 : 0]) && !contains("-NaN -Infinity", text))  // It lets `NInf` by.
      fail(input, here(), "this is not valid JSON: invalid value");
    return add(number_spelt({text, size}));
  }
  bool String(const char* text, std::size_t size, bool /*copy*/) {
    // The parser lets the second half of a surrogate pair through, which is how Python writes a stray byte.
    const auto is_half = [](char first, unsigned char second) { return first == '\xED' && second >= 0xA0; };
    if (std::adjacent_find(text, text + size, is_half) != text + size)
      fail(input, here(), "this string has an escape that is no character");
    return add(input.scalar(here(), {text, size}, Value::Form::plain));
  }
  bool Key(const char* text, std::size_t size, bool /*copy*/) {
    open.back().key.assign(text, size);
    open.back().key_place = here();
    return true;
  }
  bool StartObject() { return StartArray(); }
  bool StartArray() {
    check_depth(input, here(), open.size());
    input.spend(here(), list_cost);
    open.emplace_back();
    return true;
  }
  bool EndObject(std::size_t /*size*/) { return close(Value::table(std::move(open.back().fields))); }
  bool EndArray(std::size_t /*size*/) { return close(Value::list(std::move(open.back().items))); }

  bool close(Value value) {
    open.pop_back();
    return add(std::move(value));
  }
  bool add(Value value) {
    Container& last = open.back();
    if (last.key_place.empty()) {
      input.count(here(), open.size() > 1 || !last.items.empty() ? 1 : 0);
      last.items.push_back(std::move(value));
    } else {
      input.add_field(last.fields, last.key_place, std::move(last.key), std::move(value));
    }
    return true;
  }
  std::string_view here() const { return written.substr(std::max<std::size_t>(stream.Tell(), 1) - 1, 1); }

  Input& input;
  std::string_view written;
  rapidjson::MemoryStream stream;
  std::vector<Container> open{1};
};

[[noreturn]] void refuse(const Input& input, std::string_view rest, std::string_view reason, bool is_first) {
  if (rest.empty()) {
    fail(input, rest, "the JSON ends too early",
         "look for a missing bracket or quote, or a program that stopped before it had written everything");
  }
  std::string hint = is_first ? hint_for_lookalike(rest) : "send any other output to standard error";
  if (rest.starts_with('\'')) hint = "JSON needs double quotes; in Python, print `json.dumps(value)`";
  fail(input, rest.substr(0, 1), "this is not valid JSON: " + to_lower(reason.substr(0, reason.size() - 1)),
       hint);
}

}  // namespace

Value read_json(Input& input, std::string_view part, bool as_lines) {
  using namespace rapidjson;
  constexpr unsigned flags =
      kParseStopWhenDoneFlag | kParseNumbersAsStringsFlag | kParseTrailingCommasFlag | kParseNanAndInfFlag;
  part = trim(part);
  const std::string text = standardise(part);
  Builder builder{{}, input, part, {text.data(), text.size()}};
  Reader reader;
  for (std::size_t end = 0, next = 0; (next = text.find_first_not_of(" \t\r\n", end)) != std::string::npos;) {
    if (end > 0 && !contains(part.substr(end, next - end), "\n"))
      refuse(input, part.substr(next), "text follows the value.", false);
    if (const ParseResult result = reader.Parse<flags>(builder.stream, builder); result.IsError())
      refuse(input, part.substr(result.Offset()), GetParseError_En(result.Code()), end == 0);
    end = builder.stream.Tell();
  }
  expr::List& values = builder.open[0].items;
  // Some programs write one JSON list of records under the name of JSON Lines.
  const bool is_one_list = values.size() == 1 && text[0] == '[' && trim(part.substr(1)).starts_with('{');
  if (values.size() > 1 || (as_lines && !is_one_list)) return Value::list(std::move(values));
  return values.empty() ? Value() : values[0];
}

}  // namespace stint::data
