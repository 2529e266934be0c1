#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "environment.hpp"
#include "stint/base/error.hpp"
#include "stint/base/files.hpp"
#include "stint/base/hash.hpp"
#include "stint/base/host.hpp"
#include "stint/slurm/shared_poll_folder.hpp"

namespace stint::slurm {
namespace {

constexpr std::size_t largest_file = std::size_t{256} << 20U;
/// Hidden files last for moments, so one this old was left by a killed process.
constexpr Duration abandoned_age{3600};

/// Opens the file, since NFS answers a plain stat from its cache.
std::optional<Duration> modified_at(const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  if (file && ::fstat(file.get(), &status) == 0) {
    return Duration(static_cast<double>(status.st_mtim.tv_sec) +
                    static_cast<double>(status.st_mtim.tv_nsec) / 1e9);
  }
  if (errno != ENOENT && errno != ESTALE) throw_system_error("read", path);
  return std::nullopt;
}

class PollFolderOnDisk final : public SharedPollFolder {
 public:
  explicit PollFolderOnDisk(std::string folder) : folder_(std::move(folder)) {}

  bool create(const std::string& name) override {
    if (create_file(path_of(name))) return true;
    if (errno != EEXIST) throw_system_error("write", path_of(name));
    return false;
  }

  void publish(const std::string& name, std::string_view bytes) override {
    if (!stamp_of(folder_)) make_folder();
    publish_file(path_of(name), bytes, Durability::cached, 0600);
  }

  std::optional<std::string> read(const std::string& name) override {
    try {
      return read_file(path_of(name), largest_file);
    } catch (const SystemError& error) {
      if (error.code() == ESTALE) return std::nullopt;  // Another host removed it meanwhile.
      throw;
    }
  }

  std::vector<std::string> list() override {
    const Duration now = server_time();
    std::vector<std::string> names;
    for (std::string& name : list_folder(folder_)) {
      if (!name.starts_with('.')) {
        names.push_back(std::move(name));
      } else if (now - modified_at(path_of(name)).value_or(now) > abandoned_age) {
        ::unlink(path_of(name).c_str());
      }
    }
    return names;
  }

  void touch(const std::string& name) override {
    // With no times given, NFS uses the server's clock.
    if (::utimensat(AT_FDCWD, path_of(name).c_str(), nullptr, 0) != 0 && errno != ENOENT && errno != ESTALE) {
      throw_system_error("write", path_of(name));
    }
  }

  void remove(const std::string& name) override { remove_tree(path_of(name)); }

  std::optional<Duration> age(const std::string& name) override {
    const Duration now = server_time();
    const auto then = modified_at(path_of(name));
    if (!then) return std::nullopt;
    const bool whole_seconds = *then == std::chrono::floor<std::chrono::seconds>(*then);
    return std::max(Duration(0), now - *then - Duration(whole_seconds ? 1 : 0));
  }

 private:
  std::string path_of(const std::string& name) const { return join_path(folder_, name); }

  void make_folder() const {
    make_folders(std::string(parent_of(folder_)));
    if (::mkdir(folder_.c_str(), 0700) != 0 && errno != EEXIST)
      throw_system_error("create the folder", folder_);
  }

  /// A cache may be deleted at any time, so a missing folder is made again.
  Descriptor create_file(const std::string& path) const {
    constexpr int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    if (Descriptor file(::open(path.c_str(), flags, 0600)); file || (errno != ENOENT && errno != ESTALE)) {
      return file;
    }
    make_folder();
    return Descriptor(::open(path.c_str(), flags, 0600));
  }

  /// The time of a file made for the purpose, which also drops this host's cached listing of the folder.
  Duration server_time() const {
    const std::string probe = path_of("." + to_hex(random_bits()));
    if (!create_file(probe)) throw_system_error("write in", folder_);
    const auto time = modified_at(probe);
    ::unlink(probe.c_str());
    return time.value_or(Duration(0));
  }

  std::string folder_;
};

std::string cache_folder() {
  if (const auto cache = environment_variable("XDG_CACHE_HOME"); cache && cache->starts_with('/'))
    return *cache;
  return environment_variable("HOME").value_or("") + "/.cache";
}

}  // namespace

std::unique_ptr<SharedPollFolder> poll_folder_at(std::string folder) {
  return std::make_unique<PollFolderOnDisk>(std::move(folder));
}

std::unique_ptr<SharedPollFolder> users_poll_folder() {
  // The number changes with the form of the poll folder's files, so that releases which differ do not mix.
  return poll_folder_at(
      fmt::format("{}/stint/polls3-{}-{}", cache_folder(), ::getuid(), to_hex(cluster_identity())));
}

}  // namespace stint::slurm
