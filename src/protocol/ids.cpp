#include <charconv>

#include "stint/base/hash.hpp"
#include "stint/protocol/job.hpp"

namespace stint::protocol {

std::string Token::text() const { return to_hex(bits); }

std::optional<Token> Token::parse(std::string_view text) {
  if (text.size() != 16 || text.find_first_not_of("0123456789abcdef") != std::string_view::npos) {
    return std::nullopt;
  }
  Token token;
  std::from_chars(text.data(), text.data() + text.size(), token.bits, 16);
  return token;
}

JobId JobId::parse(std::string_view text) {
  const std::size_t mark = text.find('_');
  if (mark == std::string_view::npos) return {std::string(text)};
  return {std::string(text.substr(0, mark)),
          static_cast<int>(parse_number(text.substr(mark + 1)).value_or(0))};
}

std::string JobId::text() const { return element ? submission + '_' + std::to_string(*element) : submission; }

}  // namespace stint::protocol
