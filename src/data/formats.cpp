#include "formats.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "stint/base/text.hpp"
#include "stint/base/units.hpp"
#include "stint/base/utf8.hpp"
#include "stint/data/read.hpp"
#include "stint/expr/units.hpp"

namespace stint::data {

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

void fail(const SourceFile& source, std::string_view part, std::string message, std::string hint) {
  const auto begin = static_cast<std::size_t>(part.data() - source.text.data());
  throw DiagnosticError(diagnose(source, {begin, begin + part.size()}, std::move(message), std::move(hint)));
}

void fail_too_deep(const SourceFile& source, std::string_view part) {
  fail(source, part, fmt::format("lists and tables are nested more than {} deep", deepest_nesting));
}

expr::Value whole_number(std::string digits) {
  const auto number = parse_number(digits);
  return number && std::abs(*number) < expr::first_inexact ? expr::Value::number(*number)
                                                           : expr::Value::cell(std::move(digits));
}

std::string hint_for_lookalike(std::string_view text) {
  for (const std::string_view quote : {"“", "”", "„", "‘", "’"}) {
    if (text.starts_with(quote)) return fmt::format("{} is a curly quote; type a straight \" instead", quote);
  }
  if (text.starts_with(no_break_space)) return "this is a no-break space; type an ordinary space instead";
  return {};
}

}  // namespace stint::data
