#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "stint/base/units.hpp"

// The machine and the process that this code runs in.
namespace stint {

Instant steady_now();
/// Seconds since 1970. For showing to people; never compare two hosts' clocks to decide anything.
double wall_now();
std::uint64_t random_bits();
const std::string& host_name();
/// An empty variable counts as unset.
std::optional<std::string> environment_variable(const char* name);
/// The absolute path of a program on PATH.
std::optional<std::string> find_program(const std::string& name);

/// Identifies one process, even after its id is reused.
struct ProcessIdentity {
  std::string host;
  std::string boot;  ///< The kernel's boot id and the pid namespace.
  int pid = 0;
  std::uint64_t started = 0;

  static ProcessIdentity current();
  static std::optional<ProcessIdentity> parse(std::string_view text);
  /// Four words.
  std::string text() const;

  enum class Liveness { alive, dead, elsewhere };
  Liveness liveness() const;
};

}  // namespace stint
