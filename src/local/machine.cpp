#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "stint/job/cgroup.hpp"
#include "stint/local/executor.hpp"

namespace stint::local {

Machine this_machine(std::optional<int> most_cpus) {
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

}  // namespace stint::local
