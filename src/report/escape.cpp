#include "escape.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>

namespace stint::report {
namespace {

/// The length of the character that `bytes` begins with, or 0 if it is not legible.
std::size_t legible_length(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes.front());
  if (lead < 0x80) return (lead >= ' ' && lead != 0x7F) || lead == '\n' || lead == '\t' ? 1 : 0;
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > bytes.size()) return 0;
  char32_t code = lead & (0x7FU >> length);
  for (const char c : bytes.substr(1, length - 1)) {
    const auto byte = static_cast<unsigned char>(c);
    if ((byte & 0xC0U) != 0x80U) return 0;
    code = code << 6U | (byte & 0x3FU);
  }
  // By length. Below these are overlong forms, and the second block of control characters.
  constexpr std::array<char32_t, 3> lowest{0xA0, 0x800, 0x10000};
  const bool is_reserved = (code >= 0xD800 && code <= 0xDFFF) || code == 0xFFFE || code == 0xFFFF;
  return code < lowest.at(length - 2) || code > 0x10FFFF || is_reserved ? 0 : length;
}

}  // namespace

std::string legible(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    if (const std::size_t length = legible_length(bytes); length > 0) {
      text += bytes.substr(0, length);
      bytes.remove_prefix(length);
    } else {
      text += fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes.front()));
      bytes.remove_prefix(1);
    }
  }
  return text;
}

std::string escape_xml(std::string_view bytes) {
  std::string text;
  for (const char c : legible(bytes)) {
    switch (c) {
      case '&': text += "&amp;"; break;
      case '<': text += "&lt;"; break;
      case '>': text += "&gt;"; break;
      case '"': text += "&quot;"; break;
      default: text += c;
    }
  }
  return text;
}

}  // namespace stint::report
