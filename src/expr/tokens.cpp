#include "tokens.hpp"

#include <fmt/core.h>

#include <utility>

#include "habits.hpp"
#include "stint/base/text.hpp"

namespace stint::expr {

Token Tokens::advance() {
  previous_end_ = token_.span.end;
  return std::exchange(token_, lexer_.next());
}

bool Tokens::accept(std::string_view text) {
  if (!at(text)) return false;
  advance();
  return true;
}

void Tokens::expect(std::string_view text, std::string_view hint) {
  if (!accept(text)) unexpected(fmt::format("`{}`", text), hint);
}

std::string Tokens::expect_name(std::string_view hint) {
  if (token_.kind != Token::Kind::word || is_keyword(token_.text)) unexpected("a name", hint);
  return std::string(advance().text);
}

void Tokens::expect_end() const {
  if (token_.kind != Token::Kind::end) unexpected("an operator");
}

void Tokens::unexpected(std::string_view wanted, std::string_view hint) const {
  throw ExprError(token_.span,
                  token_.kind == Token::Kind::end
                      ? fmt::format("expected {}, but the expression ends here", wanted)
                      : fmt::format("expected {}, but found `{}`", wanted, printable(token_.text, 40)),
                  hint.empty() || at("is") ? hint_for_token(token_.text) : std::string(hint));
}

}  // namespace stint::expr
