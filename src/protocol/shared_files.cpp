#include "stint/protocol/shared_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <tuple>

#include "stint/base/error.hpp"
#include "stint/base/files.hpp"
#include "stint/base/hash.hpp"
#include "stint/base/host.hpp"
#include "stint/base/modes.hpp"

namespace stint::protocol {
namespace {

/// As wide as any other beat, so that it covers the one before.
constexpr std::string_view farewell = "released--------";

void overwrite(const std::string& path, std::string_view value) {
  // Closing the file is what sends it to an NFS server.
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, mode_for(path)));
  if (file) std::ignore = ::write(file.get(), value.data(), value.size());
}

}  // namespace

std::optional<std::string> race_for_link(const std::string& path, const std::string& text) {
  if (::symlink(text.c_str(), path.c_str()) == 0) return text;
  if (is_absent(errno)) return std::nullopt;
  if (errno != EEXIST) throw_system_error("create", path);
  // A retransmitted request tells the winner too that the link exists, so only its text decides.
  if (auto winner = read_link(path)) return winner;
  refresh_listing(std::string(parent_of(path)));
  return read_link(path);
}

std::optional<std::string> read_link(const std::string& path) {
  std::array<char, 4096> text;
  const ssize_t length = ::readlink(path.c_str(), text.data(), text.size());
  if (length >= 0) return std::string(text.data(), static_cast<std::size_t>(length));
  if (!is_absent(errno)) throw_system_error("read", path);
  return std::nullopt;
}

bool revalidate_folder(const std::string& folder) {
  return static_cast<bool>(Descriptor(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)));
}

void revalidate_file(const std::string& path) {
  revalidate_folder(std::string(parent_of(path)));
  const Descriptor opened(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

void refresh_listing(const std::string& folder) {
  const std::string probe = join_path(folder, "." + to_hex(random_bits()));
  if (::symlink("probe", probe.c_str()) == 0) ::unlink(probe.c_str());
}

bool is_gone(const std::string& path) {
  struct stat status {};
  return ::lstat(path.c_str(), &status) != 0 && is_absent(errno);
}

void beat(const std::string& path) noexcept { overwrite(path, to_hex(random_bits())); }

void last_beat(const std::string& path) noexcept { overwrite(path, farewell); }

std::string read_beat(const std::string& path) {
  revalidate_folder(std::string(parent_of(path)));
  return read_range(path, 0, farewell.size());
}

bool is_last_beat(const std::string& value) { return value == farewell; }

}  // namespace stint::protocol
