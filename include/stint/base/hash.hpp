#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace stint {

/// An XXH3 digest. Digests are stored, so how they are made is part of the state format.
using Digest = std::uint64_t;

Digest digest_of(std::string_view bytes);
/// Sixteen hex digits.
std::string to_hex(std::uint64_t number);

/// Digests a sequence of fields, such that `ab`, `c` differs from `a`, `bc`.
class Hasher {
 public:
  Hasher& add(std::string_view field);
  Hasher& add(std::uint64_t field);
  Digest digest() const { return state_; }

 private:
  Digest state_ = 0;
};

}  // namespace stint
