#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>

#include "stint/base/text.hpp"
#include "stint/job/cgroup.hpp"
#include "stint/local/executor.hpp"

namespace stint::local {

protocol::Resources this_machine(std::optional<int> most_cpus) {
  const job::Cgroups cgroups = job::Cgroups::current();
  cpu_set_t allowed;
  auto cpus = static_cast<double>(::sched_getaffinity(0, sizeof allowed, &allowed) == 0
                                      ? CPU_COUNT(&allowed)
                                      : ::sysconf(_SC_NPROCESSORS_ONLN));
  cpus = std::min(cpus, std::ceil(cgroups.cpu_limit().value_or(cpus)));
  if (most_cpus) cpus = std::min<double>(cpus, *most_cpus);
  double bytes =
      static_cast<double>(::sysconf(_SC_PHYS_PAGES)) * static_cast<double>(::sysconf(_SC_PAGESIZE));
  bytes = std::min(bytes, cgroups.memory_limit_bytes().value_or(bytes));
  return {std::max(1, static_cast<int>(cpus)), Mebibytes(static_cast<std::int64_t>(bytes / bytes_per_mib))};
}

std::vector<std::string> usable_gpus() {
  std::vector<std::string> gpus;
  if (const auto given = environment_variable("CUDA_VISIBLE_DEVICES")) {
    for (const std::string_view device : split(*given, ',')) gpus.emplace_back(trim(device));
    return gpus;
  }
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> list(
      ::popen("timeout -s KILL 10 nvidia-smi -L 2>/dev/null", "re"), ::pclose);
  for (std::array<char, 512> line; list && std::fgets(line.data(), line.size(), list.get()) != nullptr;) {
    if (std::string_view(line.data()).starts_with("GPU ")) gpus.push_back(std::to_string(gpus.size()));
  }
  return gpus;
}

}  // namespace stint::local
