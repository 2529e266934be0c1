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

}  // namespace stint::protocol
