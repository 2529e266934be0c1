#include "stint/base/units.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

#include "stint/base/text.hpp"

namespace stint {
namespace {

constexpr double minute = 60;
constexpr double hour = 60 * minute;
constexpr double day = 24 * hour;

bool is_letter(char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0; }

/// Removes and returns the front of `text` for as long as `belongs` holds.
std::string_view take_while(std::string_view& text, bool (*belongs)(char)) {
  const auto length =
      static_cast<std::size_t>(std::find_if_not(text.begin(), text.end(), belongs) - text.begin());
  const std::string_view front = text.substr(0, length);
  text = trim(text.substr(length));
  return front;
}

std::optional<double> parse_digits(std::string_view text) {
  return std::all_of(text.begin(), text.end(), is_digit) ? parse_number(text) : std::nullopt;
}

/// sbatch's `M:S`, `H:M:S`, `D-H`, `D-H:M` and `D-H:M:S`.
std::optional<Duration> parse_clock(std::string_view text) {
  double seconds = 0;
  const std::size_t dash = text.find('-');
  if (dash != std::string_view::npos) {
    const auto days = parse_digits(text.substr(0, dash));
    if (!days) return std::nullopt;
    seconds = *days * day;
    text.remove_prefix(dash + 1);
  }
  const auto fields = split(text, ':');
  if (fields.size() > 3 || (fields.size() == 1 && dash == std::string_view::npos)) return std::nullopt;
  double unit = dash == std::string_view::npos && fields.size() == 2 ? minute : hour;
  for (const std::string_view field : fields) {
    const auto count = parse_digits(field);
    if (!count) return std::nullopt;
    seconds += *count * unit;
    unit /= 60;
  }
  return Duration(seconds);
}

}  // namespace

double round_up(double number) {
  const double nearest = std::round(number);
  return std::abs(number - nearest) <= std::abs(number) * 1e-13 ? nearest : std::ceil(number);
}

Mebibytes Mebibytes::at_least(double bytes) {
  return Mebibytes(static_cast<std::int64_t>(round_up(bytes / bytes_per_mib)));
}

std::chrono::minutes minutes_at_least(Duration duration) {
  return std::chrono::minutes(static_cast<std::int64_t>(round_up(duration.count() / minute)));
}

std::optional<double> parse_number(std::string_view text) {
  const bool has_sign = text.starts_with('+') || text.starts_with('-');
  const std::string_view digits = text.substr(has_sign ? 1 : 0);
  // from_chars would also take `inf` and `nan`, which are names as often as numbers.
  if (digits.empty() || !(is_digit(digits.front()) || digits.front() == '.')) return std::nullopt;
  double number = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, number);
  if (error != std::errc() || stop != end) return std::nullopt;
  return text.front() == '-' ? -number : number;
}

std::optional<double> size_unit(std::string_view name) {
  const std::string unit = to_lower(name);
  if (unit == "b") return 1;
  if (unit.empty()) return std::nullopt;
  const std::size_t power = std::string_view("kmgt").find(unit.front());
  const std::string_view rest = std::string_view(unit).substr(1);
  if (power == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "ib")) return std::nullopt;
  return std::pow(1024.0, static_cast<double>(power + 1));
}

std::optional<double> duration_unit(std::string_view name) {
  static constexpr std::array<std::pair<std::string_view, double>, 17> units{{{"s", 1},
                                                                              {"sec", 1},
                                                                              {"secs", 1},
                                                                              {"second", 1},
                                                                              {"seconds", 1},
                                                                              {"min", minute},
                                                                              {"mins", minute},
                                                                              {"minute", minute},
                                                                              {"minutes", minute},
                                                                              {"h", hour},
                                                                              {"hr", hour},
                                                                              {"hrs", hour},
                                                                              {"hour", hour},
                                                                              {"hours", hour},
                                                                              {"d", day},
                                                                              {"day", day},
                                                                              {"days", day}}};
  const std::string unit = to_lower(name);
  for (const auto& [spelling, seconds] : units) {
    if (spelling == unit) return seconds;
  }
  return std::nullopt;
}

std::optional<double> parse_size(std::string_view text) {
  text = trim(text);
  std::size_t unit_begin = text.size();
  while (unit_begin > 0 && is_letter(text[unit_begin - 1])) --unit_begin;
  const auto count = parse_number(trim(text.substr(0, unit_begin)));
  const auto unit = size_unit(text.substr(unit_begin));
  if (!count || !unit) return std::nullopt;
  return *count * *unit;
}

std::optional<Duration> parse_duration(std::string_view text) {
  text = trim(text);
  if (std::none_of(text.begin(), text.end(), is_letter)) return parse_clock(text);
  double seconds = 0;
  while (!text.empty()) {
    const auto count = parse_number(take_while(text, [](char c) { return is_digit(c) || c == '.'; }));
    const std::string_view name = take_while(text, is_letter);
    const auto unit = name == "m" ? minute : duration_unit(name);
    if (!count || !unit) return std::nullopt;
    seconds += *count * *unit;
  }
  return Duration(seconds);
}

std::string format_number(double number) {
  if (std::isnan(number)) return "NaN";
  if (number == std::floor(number) && std::abs(number) < 1e18) {
    return std::to_string(static_cast<std::int64_t>(number));
  }
  return fmt::format("{}", number);
}

std::string format_size(double bytes) {
  const std::string_view units = "BKMGT";
  std::size_t unit = 0;
  for (; unit + 1 < units.size() && std::abs(bytes) >= 1024; ++unit) bytes /= 1024;
  const double shown = std::abs(bytes) < 100 ? std::round(bytes * 10) / 10 : std::round(bytes);
  return format_number(shown) + units[unit];
}

std::string format_duration(Duration duration) {
  const double seconds = duration.count();
  if (!(seconds >= 10 && seconds < 1e15)) return format_number(std::round(seconds * 10) / 10) + "s";
  const auto whole = std::llround(seconds);
  const auto two_units = [](long long large, char large_unit, long long small, char small_unit) {
    return small == 0 ? fmt::format("{}{}", large, large_unit)
                      : fmt::format("{}{}{:02}{}", large, large_unit, small, small_unit);
  };
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return two_units(whole / 60, 'm', whole % 60, 's');
  if (whole < 86400) return two_units(whole / 3600, 'h', whole / 60 % 60, 'm');
  return two_units(whole / 86400, 'd', whole / 3600 % 24, 'h');
}

}  // namespace stint
