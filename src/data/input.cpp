#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "formats.hpp"
#include "stint/base/text.hpp"
#include "stint/base/units.hpp"
#include "stint/base/utf8.hpp"
#include "stint/expr/readings.hpp"
#include "stint/expr/units.hpp"

namespace stint::data {

void Input::count(std::string_view where, std::size_t values, std::size_t repeated) {
  constexpr std::size_t most_repeated = 8 * largest_file;
  if ((values_ += values) > most_values) fail_too_many(*this, where);
  if ((repeated_ += repeated) > most_repeated) {
    fail(*this, where,
         fmt::format("the file repeats over {} of text, in its aliases or its names of columns",
                     format_size(most_repeated)));
  }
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
  if (is_new) {
    entry->second = Value::missing(entry->first.empty()
                                       ? fmt::format("`{}` has no value there", name)
                                       : fmt::format("`{}` is empty or null in `{}`", printable(key), name));
  }
  return entry->second;
}

void Input::add_field(expr::Table& table, std::string_view where, std::string key, Value value,
                      bool may_repeat) {
  if (is_garbled(key)) value = scalar(where, key);
  const Value* earlier = table.find(key);
  if (earlier != nullptr && (!may_repeat || digest_of(*earlier) != digest_of(value))) {
    fail(*this, where,
         fmt::format("`{}` is given twice, and was {} before", printable(key), describe(*earlier)),
         "keep one of them, or write a list");
  }
  table.set(std::move(key), std::move(value));
}

std::size_t Input::line_of(std::string_view where) {
  const char* last =
      text.data() + std::exchange(offset_of_line_, static_cast<std::size_t>(where.data() - text.data()));
  const auto lines =
      static_cast<std::size_t>(std::count(std::min(last, where.data()), std::max(last, where.data()), '\n'));
  return line_ = last < where.data() ? line_ + lines : line_ - lines;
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
  const auto begin = static_cast<std::size_t>(where.data() - source.text.data());
  throw DiagnosticError(diagnose(source, {begin, begin + where.size()}, std::move(message), std::move(hint)));
}

void fail_too_many(const SourceFile& source, std::string_view where) {
  fail(source, where, fmt::format("the file has more than the limit of {} values", most_values),
       "keep bulk data in an output, and only what the workflow needs in this file");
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
  for (const std::string_view quote : {"“", "”", "„", "‘", "’"}) {
    if (text.starts_with(quote)) return fmt::format("{} is a curly quote; type a straight \" instead", quote);
  }
  if (text.starts_with(no_break_space)) return "this is a no-break space; type an ordinary space instead";
  return {};
}

}  // namespace stint::data
