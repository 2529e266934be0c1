#include <fmt/core.h>
#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>

#include <algorithm>
#include <cmath>

#include "formats.hpp"
#include "stint/base/text.hpp"
#include "stint/base/units.hpp"
#include "stint/base/utf8.hpp"
#include "stint/expr/readings.hpp"
#include "stint/expr/units.hpp"

namespace stint::data {
namespace {

Span span_of(const SourceFile& source, std::string_view part) {
  const auto begin = static_cast<std::size_t>(part.data() - source.text.data());
  return {begin, begin + part.size()};
}

}  // namespace

Input::Input(std::string_view file, std::string_view bytes) : SourceFile{std::string(file)} {
  struct {
    void Put(char c) { text += c; }
    std::string& text;
  } output{text};
  bool follows_return = false;
  const auto put = [&](bool is_valid, unsigned code) {
    has_bad_bytes_ |= !is_valid;
    if (!is_valid) {
      text += expr::replacement_character;
    } else if (!(code == '\n' && follows_return) && !(code == 0xFEFF && text.empty())) {
      rapidjson::UTF8<>::Encode(output, code == '\r' ? '\n' : code);
    }
    follows_return = is_valid && code == '\r';
  };

  text.reserve(bytes.size());
  rapidjson::MemoryStream stream(bytes.data(), bytes.size());
  rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> wide(stream);
  unsigned code = 0;
  while (wide.GetType() != rapidjson::kUTF8 && (wide.Peek() != 0 || stream.Tell() < bytes.size())) {
    const bool is_valid = rapidjson::AutoUTF<unsigned>::Decode(wide, &code);
    put(is_valid && (code < 0xD800 || code > 0xDFFF), code);
  }
  // The decoder takes the bytes that follow a bad one too, and those may be separators.
  while (wide.GetType() == rapidjson::kUTF8 && !bytes.empty()) {
    stream = {bytes.data(), bytes.size()};
    const bool is_valid = rapidjson::UTF8<>::Decode(stream, &code);
    put(is_valid, code);
    bytes.remove_prefix(is_valid ? stream.Tell() : 1);
  }
}

void Input::count(std::string_view where, std::size_t values, std::size_t repeated) {
  check_count(*this, where, values_ += values);
  if ((repeated_ += repeated) > 8 * largest_file)
    fail(*this, where, fmt::format("aliases or rows repeat over {} of text", format_size(8 * largest_file)));
}

bool Input::is_garbled(std::string_view characters) const {
  return has_bad_bytes_ && contains(characters, expr::replacement_character);
}

Value Input::scalar(std::string_view where, std::string_view characters, Value::Form form) {
  if (!is_garbled(characters)) return shared(Value::text(std::string(characters), form));
  if (not_utf8_.why_missing().empty())
    not_utf8_ = Value::missing(fmt::format("`{}` has text that is not UTF-8", name),
                               "save the file as UTF-8; in Excel, save it as CSV UTF-8");
  return Value::unreadable(std::string(characters), not_utf8_).on_line(line_of(where));
}

Value Input::shared(Value value) {
  if (value.spelling().size() > 8) return value;
  recent_.resize(std::min<std::size_t>(text.size() / 64 + 1, 1 << 16));
  Value& earlier = recent_[std::hash<std::string_view>()(value.spelling()) % recent_.size()];
  const auto number = [](const Value& one) { return one.reading() == nullptr ? 0 : one.reading()->amount(); };
  if (!earlier.is(value.kind()) || earlier.form() != value.form() || earlier.spelling() != value.spelling() ||
      number(earlier) != number(value))
    earlier = std::move(value);
  return earlier;
}

Value Input::null(const std::string& key) {
  constexpr std::size_t most_keys_named = 1000;
  const auto [entry, is_new] = nulls_.try_emplace(nulls_.size() < most_keys_named ? key : "");
  if (!is_new) return entry->second;
  const std::string what = entry->first.empty() ? "this value" : fmt::format("`{}`", printable(key));
  return entry->second = Value::missing(fmt::format("{} is empty or null in `{}`", what, name));
}

void Input::add_field(expr::Table& table, std::string_view where, std::string key, Value value) {
  count(where, 1);
  spend(where, key_cost);
  if (is_garbled(key)) value = scalar(where, key);
  if (const Value* earlier = table.find(key); earlier != nullptr && digest_of(*earlier) != digest_of(value)) {
    fail(*this, where, fmt::format("`{}` is given twice, and was {}", printable(key), describe(*earlier)),
         "keep one of them, or write a list");
  }
  table.set(std::move(key), std::move(value));
}

std::size_t Input::line_of(std::string_view where) {
  const char* last = text.data() + std::exchange(last_offset_, where.data() - text.data());
  if (last > where.data()) return line_ -= static_cast<std::size_t>(std::count(where.data(), last, '\n'));
  return line_ += static_cast<std::size_t>(std::count(last, where.data(), '\n'));
}

std::string_view strip(std::string_view text) {
  for (text = trim(text); text.starts_with(no_break_space);) text = trim(text.substr(no_break_space.size()));
  while (text.ends_with(no_break_space)) text = trim(text.substr(0, text.size() - no_break_space.size()));
  return text;
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return strip(line);
}

void blank_code_fence(std::string& text) {
  const std::string_view content = trim(text);
  if (!content.starts_with("```") || !content.ends_with("\n```")) return;
  const auto begin = static_cast<std::size_t>(content.data() - text.data());
  std::fill_n(text.data() + begin, content.find('\n'), ' ');
  std::fill_n(text.data() + begin + content.size() - 3, 3, ' ');
}

void fail(const SourceFile& source, std::string_view where, std::string message, std::string hint) {
  throw DiagnosticError(diagnose(source, span_of(source, where), std::move(message), std::move(hint)));
}

void ask_for_option(const SourceFile& source, std::string_view where, std::string message, std::string hint) {
  throw NeedsOption(diagnose(source, span_of(source, where), std::move(message), std::move(hint)));
}

void check_count(const SourceFile& source, std::string_view where, std::size_t values, std::size_t cost) {
  const char* hint = "keep bulk data in an output, and only what the workflow needs in this file";
  if (values > most_values)
    fail(source, where, fmt::format("the file has more than the limit of {} values", most_values), hint);
  if (cost > (std::size_t{32} << 20) + 15 * source.text.size())
    fail(source, where, "the file is too dense for the limit of 20 times its size in memory", hint);
}

void check_depth(const SourceFile& source, std::string_view where, std::size_t depth) {
  if (depth > deepest_nesting)
    fail(source, where, fmt::format("lists and tables are nested more than {} deep", deepest_nesting));
}

Value number_spelt(const std::string& spelling) {
  const double number = std::strtod(spelling.c_str(), nullptr);
  const bool is_whole = spelling.find_first_not_of("-0123456789") == std::string::npos;
  return is_whole && std::abs(number) >= expr::first_inexact ? Value::text(spelling, Value::Form::literal)
                                                             : Value::number(number, spelling);
}

std::string hint_for_lookalike(std::string_view text) {
  if (text.size() > 2 && contains("“”„‘’", text.substr(0, 3)))
    return "this is a curly quote; type \" instead";
  return text.starts_with(no_break_space) ? "this is a no-break space; type an ordinary space instead" : "";
}

}  // namespace stint::data
