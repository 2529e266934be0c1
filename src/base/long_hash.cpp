#include "stint/base/long_hash.hpp"

// The state must be laid out as xxh3_update.c has it.
#ifndef XXH_INLINE_ALL
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

#include <charconv>

#include "stint/base/hash.hpp"

extern "C" {
void stint_xxh3_update(void* state, const void* bytes, std::size_t size);
void stint_xxh3_update_avx2(void* state, const void* bytes, std::size_t size);
}

namespace stint {

std::string LongDigest::text() const { return to_hex(high) + to_hex(low); }

std::optional<LongDigest> LongDigest::parse(std::string_view text) {
  if (text.size() != digits || text.find_first_not_of("0123456789abcdef") != std::string_view::npos)
    return std::nullopt;
  LongDigest digest;
  std::from_chars(text.data(), text.data() + digits / 2, digest.high, 16);
  std::from_chars(text.data() + digits / 2, text.data() + digits, digest.low, 16);
  return digest;
}

struct LongHasher::State {
  XXH3_state_t xxh3;
};

LongHasher::LongHasher() : state_(std::make_unique<State>()) { XXH3_128bits_reset(&state_->xxh3); }
LongHasher::~LongHasher() = default;

void LongHasher::append(std::string_view bytes) {
#ifdef STINT_HAS_AVX2_UPDATE
  // It is twice as fast, but a cluster may have nodes without it.
  if (__builtin_cpu_supports("avx2"))
    return stint_xxh3_update_avx2(&state_->xxh3, bytes.data(), bytes.size());
#endif
  stint_xxh3_update(&state_->xxh3, bytes.data(), bytes.size());
}

LongHasher& LongHasher::add(std::string_view field) {
  append(to_hex(field.size()));
  append(field);
  return *this;
}

LongDigest LongHasher::digest() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(&state_->xxh3);
  return {hash.high64, hash.low64};
}

}  // namespace stint
