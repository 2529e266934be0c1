#include "stint/job/cgroup.hpp"

#include <algorithm>

#include "pseudo_file.hpp"
#include "stint/base/text.hpp"
#include "stint/base/units.hpp"

namespace stint::job {
namespace {

/// Nothing for `max` and -1, which both mean no limit.
std::optional<double> limit_in(std::string_view text) {
  const auto number = parse_number(trim(text));
  return number && *number > 0 ? number : std::nullopt;
}

std::optional<double> ratio(std::string_view quota, std::string_view period) {
  if (!limit_in(quota) || !limit_in(period)) return std::nullopt;
  return *limit_in(quota) / *limit_in(period);
}

std::optional<double> tightest(const std::string& root, std::string_view path, const auto& limit_of) {
  std::optional<double> least;
  for (;; path = parent_of(path)) {
    if (const auto limit = limit_of(root + std::string(path)))
      least = std::min(*limit, least.value_or(*limit));
    if (path.size() <= 1) return least;
  }
}

}  // namespace

Cgroups Cgroups::current() { return {read_pseudo_file("/proc/self/cgroup"), "/sys/fs/cgroup"}; }

Cgroups::Cgroups(std::string membership, std::string mount)
    : membership_(std::move(membership)), mount_(std::move(mount)) {}

Cgroups::Group Cgroups::group_for(std::string_view controller) const {
  Group unified{mount_, "/"};
  for (const std::string_view line : split(membership_, '\n')) {
    const auto parts = split(line, ':');
    if (parts.size() < 3) continue;
    const std::string path(line.substr(parts[0].size() + parts[1].size() + 2));
    const auto names = split(parts[1], ',');
    if (std::find(names.begin(), names.end(), controller) != names.end()) {
      return {join_path(mount_, controller), path, true};
    }
    if (parts[1].empty()) unified.path = path;
  }
  return unified;
}

std::optional<double> Cgroups::memory_limit_bytes() const {
  const Group group = group_for("memory");
  return tightest(group.root, group.path, [&](const std::string& folder) {
    return limit_in(
        read_pseudo_file(folder + (group.is_version_1 ? "/memory.limit_in_bytes" : "/memory.max")));
  });
}

std::optional<double> Cgroups::cpu_limit() const {
  const Group group = group_for("cpu");
  return tightest(group.root, group.path, [&](const std::string& folder) {
    if (group.is_version_1) {
      return ratio(read_pseudo_file(folder + "/cpu.cfs_quota_us"),
                   read_pseudo_file(folder + "/cpu.cfs_period_us"));
    }
    const std::string text = read_pseudo_file(folder + "/cpu.max");
    const auto words = split(text, ' ');
    return ratio(words.front(), words.back());
  });
}

std::optional<Cgroups::Group> Cgroups::batch_job_group() const {
  Group group = group_for("memory");
  const std::size_t step = group.path.find("/step_batch");
  if (step == std::string::npos) return std::nullopt;
  group.path.resize(step);
  return group;
}

std::int64_t Cgroups::batch_job_oom_kills() const {
  const auto job = batch_job_group();
  if (!job) return 0;
  // Version 1 counts a kill in the victim's own group; version 2 in every group above it too.
  const std::string file =
      job->is_version_1 ? group_for("memory").path + "/memory.oom_control" : job->path + "/memory.events";
  return static_cast<std::int64_t>(pseudo_number(read_pseudo_file(job->root + file), "oom_kill").value_or(0));
}

std::optional<std::int64_t> Cgroups::batch_job_memory_bytes() const {
  const auto job = batch_job_group();
  if (!job) return std::nullopt;
  // Not `memory.peak`, which counts the page cache, though the kernel drops that before it kills.
  const std::string text = read_pseudo_file(job->root + job->path + "/memory.stat");
  auto total = pseudo_number(text, job->is_version_1 ? "total_rss" : "anon");
  if (!total) return std::nullopt;
  for (const char* key :
       {job->is_version_1 ? "total_shmem" : "shmem", "kernel_stack", "pagetables", "slab_unreclaimable"})
    *total += pseudo_number(text, key).value_or(0);
  return static_cast<std::int64_t>(*total);
}

}  // namespace stint::job
