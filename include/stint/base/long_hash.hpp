#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace stint {

/// An XXH3 digest of 128 bits, for names that many projects share. For more than 240 bytes, `low` is their
/// Digest.
struct LongDigest {
  static constexpr std::size_t digits = 32;

  std::uint64_t high = 0;
  std::uint64_t low = 0;

  std::string text() const;
  static std::optional<LongDigest> parse(std::string_view text);
  auto operator<=>(const LongDigest&) const = default;
};

class LongHasher {
 public:
  LongHasher();
  ~LongHasher();

  /// For a stream, where it does not matter how the bytes are cut into pieces.
  void append(std::string_view bytes);
  /// For a field, such that `ab`, `c` differs from `a`, `bc`.
  LongHasher& add(std::string_view field);
  LongDigest digest() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace stint
