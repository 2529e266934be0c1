#include "stint/base/hash.hpp"

#include <fmt/core.h>
#include <xxhash.h>

namespace stint {

Digest digest_of(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::string to_hex(std::uint64_t number) { return fmt::format("{:016x}", number); }

Hasher& Hasher::add(std::string_view field) {
  // Each field is digested whole, seeded by those before it, so field boundaries count.
  state_ = XXH3_64bits_withSeed(field.data(), field.size(), state_);
  return *this;
}

Hasher& Hasher::add(std::uint64_t field) {
  XXH64_canonical_t bytes;
  XXH64_canonicalFromHash(&bytes, field);
  state_ = XXH3_64bits_withSeed(&bytes, sizeof bytes, state_);
  return *this;
}

}  // namespace stint
