#pragma once

#include "lexer.hpp"

namespace stint::expr {

/// A place in a stream of tokens. Methods that advance may throw ExprError.
class Tokens {
 public:
  Tokens(std::string_view text, std::size_t offset) : lexer_(text, offset), token_(lexer_.next()) {}

  const Token& token() const { return token_; }
  bool at(std::string_view text) const { return token_.kind != Token::Kind::literal && token_.text == text; }
  /// From `begin` to the end of the last token that was passed.
  Span since(std::size_t begin) const { return {begin, previous_end_}; }

  /// Returns the token that was current.
  Token advance();
  bool accept(std::string_view text);
  void expect(std::string_view text, std::string_view hint = {});
  std::string expect_name(std::string_view hint);
  void expect_end() const;
  /// Without a hint, it gives one for the token.
  [[noreturn]] void unexpected(std::string_view wanted, std::string_view hint = {}) const;

 private:
  Lexer lexer_;
  Token token_;
  std::size_t previous_end_ = 0;
};

}  // namespace stint::expr
