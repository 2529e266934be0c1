#include "stint/base/host.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <random>

#include "stint/base/error.hpp"
#include "stint/base/files.hpp"
#include "stint/base/text.hpp"

namespace stint {
namespace {

/// Containers on one kernel share a boot id but not their process ids.
const std::string& boot_and_namespace() {
  static const std::string identity = [] {
    struct stat status {};
    ::stat("/proc/self/ns/pid", &status);
    return fmt::format("{}/{}", trim(read_file("/proc/sys/kernel/random/boot_id").value_or("unknown")),
                       status.st_ino);
  }();
  return identity;
}

/// In clock ticks since boot. Nothing for a process that has ended, reaped or not.
std::optional<std::uint64_t> start_time_of(int pid) {
  constexpr std::size_t start_time_field = 19;  // Counted from the state, which follows the name.
  std::string status;
  try {
    status = read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
  } catch (const SystemError&) {
    return std::nullopt;  // It ended while we were reading.
  }
  const auto fields = split(trim(std::string_view(status).substr(status.rfind(')') + 1)), ' ');
  if (fields.size() <= start_time_field || fields[0] == "Z") return std::nullopt;
  return static_cast<std::uint64_t>(parse_number(fields[start_time_field]).value_or(0));
}

}  // namespace

Instant steady_now() { return std::chrono::steady_clock::now(); }

double wall_now() { return Duration(std::chrono::system_clock::now().time_since_epoch()).count(); }

std::uint64_t random_bits() {
  thread_local std::random_device device;
  return (std::uint64_t{device()} << 32U) | device();
}

const std::string& host_name() {
  static const std::string name = [] {
    std::array<char, 256> buffer{};
    return ::gethostname(buffer.data(), buffer.size() - 1) == 0 ? std::string(buffer.data()) : "unknown";
  }();
  return name;
}

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<std::string> find_program(const std::string& name) {
  const std::string search_path = environment_variable("PATH").value_or("/usr/bin:/bin");
  for (const std::string_view folder : split(search_path, ':')) {
    const std::string path = absolute_path(join_path(folder, name));
    const auto stamp = try_stamp_of(path);
    if (stamp && !stamp->is_folder && ::access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

ProcessIdentity ProcessIdentity::current() {
  return {host_name(), boot_and_namespace(), ::getpid(), start_time_of(::getpid()).value_or(0)};
}

std::optional<ProcessIdentity> ProcessIdentity::parse(std::string_view text) {
  const auto words = split(trim(text), ' ');
  if (words.size() != 4) return std::nullopt;
  const double id = parse_number(words[2]).value_or(0);
  const double start = parse_number(words[3]).value_or(-1);
  if (id < 1 || id > 1e9 || start < 0 || start > 1e18) return std::nullopt;
  return ProcessIdentity{std::string(words[0]), std::string(words[1]), static_cast<int>(id),
                         static_cast<std::uint64_t>(start)};
}

std::string ProcessIdentity::text() const { return fmt::format("{} {} {} {}", host, boot, pid, started); }

ProcessIdentity::Liveness ProcessIdentity::liveness() const {
  if (host != host_name() || boot != boot_and_namespace()) return Liveness::elsewhere;
  if (const auto start = start_time_of(pid)) return *start == started ? Liveness::alive : Liveness::dead;
  // /proc may hide other users' processes.
  return ::kill(pid, 0) != 0 && errno == EPERM ? Liveness::elsewhere : Liveness::dead;
}

}  // namespace stint
