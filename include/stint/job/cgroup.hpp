#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace stint::job {

/// The control groups of a process, in version 1 or 2.
class Cgroups {
 public:
  static Cgroups current();
  /// `membership` is the text of /proc/PID/cgroup.
  Cgroups(std::string membership, std::string mount);

  /// The tightest limits of its group and of those above it.
  std::optional<double> memory_limit_bytes() const;
  std::optional<double> cpu_limit() const;

  /// How many processes the kernel has killed for memory in this Slurm job. Always zero unless the
  /// process is in a batch step's group, since a shared group would count strangers' kills.
  std::int64_t batch_job_oom_kills() const;
  /// What all steps of this Slurm job hold on this node, and cannot give back. Files on a tmpfs count.
  /// Nothing unless the process is in a batch step's group.
  std::optional<std::int64_t> batch_job_memory_bytes() const;

 private:
  struct Group {
    std::string root;
    std::string path;  ///< Below the root.
    bool is_version_1 = false;
  };
  Group group_for(std::string_view controller) const;
  std::optional<Group> batch_job_group() const;

  std::string membership_;
  std::string mount_;
};

}  // namespace stint::job
