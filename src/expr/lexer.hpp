#pragma once

#include "stint/expr/syntax.hpp"

namespace stint::expr {

struct Token {
  enum class Kind { end, word, literal, symbol };

  Kind kind = Kind::end;
  std::string_view text;
  Span span;  ///< In the text being parsed.
  Value value;
};

/// Reads one token at a time, since an expression in a template is followed by arbitrary text.
class Lexer {
 public:
  Lexer(std::string_view text, std::size_t offset) : text_(text), offset_(offset) {}

  /// Throws ExprError, with a span in the text being parsed.
  Token next();

 private:
  Value read_number();
  Value read_string();
  void read_symbol();
  char peek(std::size_t ahead = 0) const {
    return offset_ + ahead < text_.size() ? text_[offset_ + ahead] : '\0';
  }

  std::string_view text_;
  std::size_t offset_;
};

}  // namespace stint::expr
