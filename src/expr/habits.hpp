#pragma once

#include <string>
#include <string_view>

// Hints for syntax from Python, Jinja, C and the shell that expressions do not have.
namespace stint::expr {

/// For a character that no expression has. `rest` is the text after it.
std::string hint_for_symbol(std::string_view symbol, std::string_view rest);
/// For a token that does not belong where it stands.
std::string hint_for_token(std::string_view token);
/// For a function that does not exist.
std::string hint_for_function(std::string_view name);
/// For `value.name(...)` or `value | name`.
std::string hint_for_method(std::string_view name);

inline constexpr std::string_view hint_for_formatting =
    "join text with `+`, as in `'s' + str(i)`; `pad` and `fixed` format numbers";
inline constexpr std::string_view hint_for_pairs =
    "a loop has one variable; write `pair in zip(a, b)`, then `pair[0]` and `pair[1]`";

}  // namespace stint::expr
