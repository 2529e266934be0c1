#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

// Any bytes will do, since paths and logs need not be valid UTF-8.
namespace stint {

inline constexpr std::string_view no_break_space = "\u00a0";

inline bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

inline std::size_t characters_in(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::count_if(text.begin(), text.end(), continues_character));
}

/// The bytes of the first character. Empty if the text is.
inline std::string_view first_character(std::string_view text) {
  std::size_t end = 1;
  while (end < text.size() && continues_character(text[end])) ++end;
  return text.substr(0, end);
}

}  // namespace stint
