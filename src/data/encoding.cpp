// Written by hand because glibc's iconv loads modules, which a static program cannot rely on.
#include <array>

#include "formats.hpp"
#include "stint/data/read.hpp"

namespace stint::data {
namespace {

using namespace std::string_view_literals;

constexpr char32_t replacement = 0xFFFD;

unsigned byte_at(std::string_view bytes, std::size_t at) { return static_cast<unsigned char>(bytes[at]); }

void append_utf8(std::string& text, char32_t code) {
  if (code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) code = replacement;
  const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr std::array<char32_t, 4> leads{0, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(leads[static_cast<std::size_t>(more)] | code >> (6 * more));
  for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80U | (code >> (6 * i) & 0x3FU));
}

/// The length of the UTF-8 character at the start of `bytes`, or zero if there is none.
std::size_t utf8_length(std::string_view bytes) {
  const unsigned lead = byte_at(bytes, 0);
  if (lead < 0x80) return 1;
  const std::size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (lead < 0xC2 || lead > 0xF4 || bytes.size() < length) return 0;
  for (std::size_t i = 1; i < length; ++i) {
    if ((byte_at(bytes, i) & 0xC0U) != 0x80) return 0;
  }
  const unsigned second = byte_at(bytes, 1);
  const bool is_overlong = (lead == 0xE0 && second < 0xA0) || (lead == 0xF0 && second < 0x90);
  const bool is_unassignable = (lead == 0xED && second > 0x9F) || (lead == 0xF4 && second > 0x8F);
  return is_overlong || is_unassignable ? 0 : length;
}

struct WideEncoding {
  std::size_t unit;
  bool big_endian;
};

std::optional<WideEncoding> wide_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv)) return WideEncoding{4, false};
  if (bytes.starts_with("\0\0\xFE\xFF"sv)) return WideEncoding{4, true};
  if (bytes.starts_with("\xFF\xFE")) return WideEncoding{2, false};
  if (bytes.starts_with("\xFE\xFF")) return WideEncoding{2, true};
  // With no mark, UTF-16 shows as a zero beside each separator, digit and line end.
  const std::string_view sample = bytes.substr(0, 4096);
  std::array<std::size_t, 2> zeros{};
  for (std::size_t i = 0; i < sample.size(); ++i) zeros[i % 2] += sample[i] == '\0' ? 1 : 0;
  const auto dominates = [&](std::size_t side) {
    return zeros[side] * 8 > sample.size() && zeros[side] > zeros[1 - side] * 4;
  };
  if (bytes.size() % 2 != 0 || !(dominates(0) || dominates(1))) return std::nullopt;
  return WideEncoding{2, dominates(0)};
}

std::string from_wide(std::string_view bytes, WideEncoding encoding) {
  const auto unit_at = [&](std::size_t at) {
    char32_t code = 0;
    for (std::size_t i = 0; i < encoding.unit; ++i) {
      code = code << 8U | byte_at(bytes, at + (encoding.big_endian ? i : encoding.unit - 1 - i));
    }
    return code;
  };
  std::string text;
  for (std::size_t at = 0; at + encoding.unit <= bytes.size(); at += encoding.unit) {
    char32_t code = unit_at(at);
    if (encoding.unit == 2 && code >> 10U == 0x36 && at + 4 <= bytes.size() &&
        unit_at(at + 2) >> 10U == 0x37) {
      at += 2;
      code = 0x10000 + ((code & 0x3FFU) << 10U | (unit_at(at) & 0x3FFU));
    }
    append_utf8(text, code);
  }
  if (bytes.size() % encoding.unit != 0) append_utf8(text, replacement);
  return text;
}

char32_t from_windows_1252(unsigned byte) {
  constexpr std::u32string_view unlike_latin_1 = U"€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8DŽ\x8F\x90‘’“”•–—˜™š›œ\x9DžŸ";
  static_assert(unlike_latin_1.size() == 0x20);
  return byte < 0xA0 ? unlike_latin_1[byte - 0x80] : byte;
}

}  // namespace

std::string decode_text(std::string_view bytes) {
  std::string narrowed;
  if (const auto encoding = wide_encoding(bytes)) bytes = narrowed = from_wide(bytes, *encoding);
  while (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);

  // Each character is judged alone, since a file that was edited on two systems can mix encodings.
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const std::size_t length = utf8_length(bytes);
    if (length == 0) {
      append_utf8(text, from_windows_1252(byte_at(bytes, 0)));
    } else if (length > 1) {
      text += bytes.substr(0, length);
    } else if (!bytes.starts_with("\r\n")) {
      text += bytes[0] == '\r' ? '\n' : bytes[0];
    }
    bytes.remove_prefix(length == 0 ? 1 : length);
  }
  return text;
}

bool has_unknown_encoding(std::string_view bytes) {
  // Western text has accents among plain letters. Cyrillic, Greek and Asian code pages have long runs.
  constexpr std::size_t telling_run = 4;
  if (wide_encoding(bytes)) return false;
  std::size_t run = 0;
  std::size_t invalid = 0;
  while (!bytes.empty()) {
    const std::size_t length = utf8_length(bytes);
    run = length == 1 ? 0 : run + 1;
    invalid = length == 1 ? 0 : invalid + (length == 0 ? 1 : 0);
    if (run >= telling_run && invalid >= telling_run - 1) return true;
    bytes.remove_prefix(length == 0 ? 1 : length);
  }
  return false;
}

}  // namespace stint::data
