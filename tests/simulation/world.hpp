#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "stint/base/units.hpp"

namespace stint::simulation {

/// SplitMix64. The standard distributions differ between libraries, and a seed must not.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30U)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27U)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31U);
  }
  double fraction() { return static_cast<double>(bits() >> 11U) * 0x1p-53; }
  bool chance(double probability) { return fraction() < probability; }
  int between(int low, int high) { return low + static_cast<int>(fraction() * (high - low + 1)); }
  Duration seconds(double low, double high) { return Duration(low + fraction() * (high - low)); }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[bits() % choices.size()];
  }

 private:
  std::uint64_t state_;
};

/// The chance of each fault, at each opportunity for it.
struct Faults {
  double sbatch_times_out = 0;
  double sbatch_is_refused = 0;
  double duplicate_job = 0;
  double command_hangs = 0;
  double command_fails = 0;
  double late_report = 0;
  double late_file = 0;
  double dead_node = 0;
  double preemption = 0;
  double crash = 0;
  double takeover = 0;
  double signal = 0;
};

/// `kill -9`. It is no std::exception, so that nothing in stint can catch it.
struct Crash {};
/// The controller has found that it no longer holds the lock.
struct Replaced {};

/// The virtual clock, the only source of chance, and the record of what happened.
class World {
 public:
  static constexpr Instant beginning{Duration(1000)};

  World(std::uint64_t seed, bool keeps_trace) : dice(seed), keeps_trace_(keeps_trace) {}

  Instant now() const { return now_; }
  double wall_clock() const { return 1.7e9 + now_.time_since_epoch().count(); }
  Instant next_event() const { return events_.empty() ? Instant::max() : events_.begin()->first; }
  void after(Duration delay, std::function<void()> event) { events_.emplace(now_ + delay, std::move(event)); }
  void run_until(Instant time) {
    while (next_event() <= time) {
      const auto event = events_.extract(events_.begin());
      now_ = event.key();
      event.mapped()();
    }
    now_ = time;
  }

  bool strikes(double Faults::*fault) { return now_ < calm_from && dice.chance(faults.*fault); }

  /// The controller is about to touch the world. It may die here, or jobs may get ahead of it.
  void controller_step(std::string_view what, bool is_write = true) {
    require(!is_write || !is_replaced, "a controller that was replaced goes on with: {}", what);
    if (dice.chance(0.1)) run_until(now_ + dice.seconds(0, 0.3));
    if (!strikes(&Faults::crash)) return;
    log("the controller is killed at: {}", what);
    throw Crash();
  }

  /// The controller may be suspended here, for so long that another takes over.
  void may_stall() {
    if (on_stall && !is_replaced && strikes(&Faults::takeover)) on_stall();
  }
  void verify_lock() const {
    if (is_replaced) throw Replaced();
  }

  template <class... Values>
  void log(fmt::format_string<const Values&...> format, const Values&... values) {
    if (keeps_trace_)
      trace += fmt::format("{:9.2f}  {}\n", (now_ - beginning).count(), fmt::format(format, values...));
  }

  template <class... Values>
  void require(bool holds, fmt::format_string<const Values&...> format, const Values&... values) {
    if (holds || !violation.empty()) return;
    violation = fmt::format(format, values...);
    log("VIOLATION: {}", violation);
  }

  Dice dice;
  Faults faults;
  Instant calm_from;      ///< No fault strikes from then on.
  std::string violation;  ///< The first.
  std::string trace;
  std::function<void()> on_stall;
  bool is_replaced = false;  ///< Of the controller that runs now.

 private:
  bool keeps_trace_;
  Instant now_ = beginning;
  std::multimap<Instant, std::function<void()>> events_;
};

}  // namespace stint::simulation
