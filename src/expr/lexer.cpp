#include "lexer.hpp"

#include <fmt/core.h>

#include <array>
#include <cctype>

#include "habits.hpp"
#include "stint/base/text.hpp"
#include "stint/base/units.hpp"
#include "stint/base/utf8.hpp"

namespace stint::expr {
namespace {

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

}  // namespace

Token Lexer::next() {
  while (offset_ < text_.size()) {
    const bool is_wide = text_.substr(offset_).starts_with(no_break_space);
    if (!is_wide && std::isspace(static_cast<unsigned char>(peek())) == 0) break;
    offset_ += is_wide ? no_break_space.size() : 1;
  }
  const std::size_t begin = offset_;
  Token token;
  if (offset_ >= text_.size()) {
    token.kind = Token::Kind::end;
  } else if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) {
    token = {.kind = Token::Kind::literal, .value = read_number()};
  } else if (peek() == '"' || peek() == '\'') {
    token = {.kind = Token::Kind::literal, .value = read_string()};
  } else if (is_word_character(peek())) {
    token.kind = Token::Kind::word;
    while (is_word_character(peek())) ++offset_;
  } else {
    token.kind = Token::Kind::symbol;
    read_symbol();
  }
  token.span = {begin, offset_};
  token.text = text_.substr(begin, offset_ - begin);
  return token;
}

Value Lexer::read_number() {
  const std::size_t begin = offset_;
  std::string digits;
  const auto take_digits = [&] {
    for (; is_digit(peek()) || (peek() == '_' && is_digit(peek(1))); ++offset_) {
      if (peek() != '_') digits += peek();
    }
  };
  take_digits();
  if (peek() == '.' && is_digit(peek(1))) {
    digits += text_[offset_++];
    take_digits();
  }
  const std::size_t sign = peek(1) == '+' || peek(1) == '-' ? 1 : 0;
  if ((peek() == 'e' || peek() == 'E') && is_digit(peek(1 + sign))) {
    digits += text_.substr(offset_, 1 + sign);
    offset_ += 1 + sign;
    take_digits();
  }
  const std::size_t unit_begin = offset_;
  while (is_word_character(peek())) ++offset_;
  const std::string_view unit = text_.substr(unit_begin, offset_ - unit_begin);
  const std::string_view whole = text_.substr(begin, offset_ - begin);
  const Span span{begin, offset_};

  const auto amount = parse_number(digits);
  if (!amount) throw ExprError(span, fmt::format("the number `{}` is out of range", printable(whole)));
  if (unit.empty()) return Value::number(*amount, digits);
  if (unit == "m") {
    throw ExprError(span, fmt::format("`{}` could be minutes or megabytes", whole),
                    fmt::format("write `{0}min` or `{0}M`", digits));
  }
  if (const auto bytes = size_unit(unit)) return Value::size(*amount * *bytes);
  if (const auto duration = parse_duration(digits + std::string(unit)))
    return Value::duration(duration->count());
  throw ExprError(span, fmt::format("`{}` has an unknown unit", printable(whole)),
                  "sizes are in `B K M G T`, and durations in `s min h d`");
}

Value Lexer::read_string() {
  const std::size_t begin = offset_;
  const char quote = text_[offset_++];
  std::string characters;
  for (; offset_ < text_.size() && peek() != quote; ++offset_) {
    // As in Python, a backslash before anything else stands for itself.
    const std::size_t escape =
        peek() == '\\' ? std::string_view("nrt\\'\"").find(peek(1)) : std::string_view::npos;
    if (escape == std::string_view::npos) {
      characters += peek();
    } else {
      characters += "\n\r\t\\'\""[escape];
      ++offset_;
    }
  }
  if (offset_ >= text_.size()) {
    throw ExprError({begin, offset_}, "this text has no closing quote", fmt::format("end it with {}", quote));
  }
  ++offset_;
  return Value::text(std::move(characters));
}

void Lexer::read_symbol() {
  static constexpr std::array<std::string_view, 7> pairs{"**", "//", "==", "!=", "<=", ">=", "??"};
  for (const std::string_view pair : pairs) {
    if (text_.substr(offset_).starts_with(pair)) {
      offset_ += 2;
      return;
    }
  }
  const std::size_t begin = offset_;
  const std::string_view symbol = first_character(text_.substr(begin));
  offset_ += symbol.size();
  if (contains("+-*/%<>=()[]{},.:", symbol)) return;
  throw ExprError({begin, offset_}, fmt::format("`{}` has no meaning in an expression", printable(symbol)),
                  hint_for_symbol(symbol, text_.substr(offset_)));
}

}  // namespace stint::expr
