#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stint/base/units.hpp"

namespace stint::slurm {

/// How often a controller touches the file that says that it is asking Slurm for all.
inline constexpr Duration heartbeat{1};
/// One that has not touched it for this long is dead or stopped.
inline constexpr Duration heartbeat_timeout{5};

/// A flat folder that all of one user's controllers share, on whatever host they run.
/// Any method may throw Error, upon which an executor goes on with a private poll folder.
class SharedPollFolder {
 public:
  virtual ~SharedPollFolder() = default;

  /// Makes an empty file. False if it exists: of several callers, at most one succeeds.
  virtual bool create(const std::string& name) = 0;
  /// Makes or replaces a file, such that a reader sees all of it or none.
  virtual void publish(const std::string& name, std::string_view bytes) = 0;
  virtual std::optional<std::string> read(const std::string& name) = 0;
  /// The names as they are now, not as this host has cached them. In no order.
  virtual std::vector<std::string> list() = 0;
  /// Sets a file's age to zero. Here and in `remove`, a missing file is fine.
  virtual void touch(const std::string& name) = 0;
  virtual void remove(const std::string& name) = 0;
  /// The time since a file was last made, published or touched, by the file server's clock alone.
  /// It may err on the young side. Nothing if there is no such file.
  virtual std::optional<Duration> age(const std::string& name) = 0;
};

/// The poll folder of this user and cluster, under `$XDG_CACHE_HOME/stint`. Making it touches no Slurm
/// daemon, creates nothing and never throws.
std::unique_ptr<SharedPollFolder> users_poll_folder();
/// The poll folder in `folder`, which is created on first use.
std::unique_ptr<SharedPollFolder> poll_folder_at(std::string folder);
/// A poll folder in this process's memory, whose files age by `clock`.
std::unique_ptr<SharedPollFolder> poll_folder_in_memory(std::function<Instant()> clock);

}  // namespace stint::slurm
