#pragma once

#include "tokens.hpp"

namespace stint::expr {

/// Reads one expression, and leaves `tokens` just after it. Its spans are in the text being parsed.
Node read_expression(Tokens& tokens);
/// Reads `NAME in`.
std::string read_loop_variable(Tokens& tokens, std::string_view hint);

}  // namespace stint::expr
