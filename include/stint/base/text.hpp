#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace stint {

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
/// Empty pieces are kept, so the result is never empty.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);
bool contains(std::string_view text, std::string_view part);
bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words);
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_identifier(std::string_view text);

/// One shell word that stands for exactly this text. It is quoted only if it must be.
std::string shell_quote(std::string_view text);
/// Text that is safe on one line of a terminal: control characters escaped, and cut with `...`.
std::string printable(std::string_view text, std::size_t longest = 200);
/// `1 task`, `2 tasks`.
std::string count_of(std::size_t count, std::string_view noun);

/// The candidate that `word` is probably a misspelling of, or an empty string.
std::string nearest(std::string_view word, const std::vector<std::string>& candidates);
/// "did you mean `x`?", or else "`intro` a, b, c", or empty if there are no candidates.
std::string suggest(std::string_view word, const std::vector<std::string>& candidates,
                    std::string_view intro);

}  // namespace stint
