#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace stint {

using Duration = std::chrono::duration<double>;
/// A moment on this process's own clock. It means nothing to another process or host.
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;

inline constexpr double bytes_per_mib = 1024.0 * 1024.0;

/// The quotient, rounded up. Neither number may be negative.
template <class Integer>
constexpr Integer divide_up(Integer amount, std::type_identity_t<Integer> each) {
  return (amount + each - 1) / each;
}

/// An amount of memory in the whole MiB that Slurm deals in.
class Mebibytes {
 public:
  constexpr Mebibytes() = default;
  constexpr explicit Mebibytes(std::int64_t count) : count_(count) {}
  static Mebibytes at_least(double bytes);

  constexpr std::int64_t count() const { return count_; }
  constexpr double bytes() const { return static_cast<double>(count_) * bytes_per_mib; }
  auto operator<=>(const Mebibytes&) const = default;

 private:
  std::int64_t count_ = 0;
};

std::chrono::minutes minutes_at_least(Duration duration);
/// The ceiling, except that floating-point noise such as 3.0000000000000004 is not rounded up.
double round_up(double number);

/// A decimal number that fills the text, such as `007`, `-1.5` or `1e5`.
std::optional<double> parse_number(std::string_view text);
/// Bytes in one `K`, `gb`, `MiB` and so on, in any case.
std::optional<double> size_unit(std::string_view name);
/// Seconds in one `s`, `min`, `h`, `d`, or their longer spellings. `m` is left to the caller.
std::optional<double> duration_unit(std::string_view name);
/// Bytes in a size with a unit: `1.5G`, `4 gb`.
std::optional<double> parse_size(std::string_view text);
/// A duration with units, or in one of sbatch's forms: `30m`, `1h30m`, `1:30:00`, `2-00:00:00`.
std::optional<Duration> parse_duration(std::string_view text);

/// The shortest text that reads back as this number. A whole number has no `.0`.
std::string format_number(double number);
/// For people: `801M`, `1.5G`.
std::string format_size(double bytes);
/// For people: `0.4s`, `12s`, `3m20s`, `2h05m`, `1d03h`.
std::string format_duration(Duration duration);

}  // namespace stint
