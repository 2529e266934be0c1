#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <set>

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
    // CUDA stops at the first entry that names no device, as in the usual `-1`.
    gpus.erase(
        std::ranges::find_if(gpus, [](const std::string& name) { return name.empty() || name[0] == '-'; }),
        gpus.end());
    return gpus;
  }
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> list(
      ::popen("timeout -s KILL 10 nvidia-smi -L 2>/dev/null", "re"), ::pclose);
  std::string listing;
  for (std::array<char, 512> line; list && std::fgets(line.data(), line.size(), list.get()) != nullptr;)
    listing += line.data();
  return gpus_in(listing);
}

std::vector<std::string> gpus_in(std::string_view listing) {
  std::vector<std::string> uuids;
  std::set<std::string_view> models;
  bool has_mig = false;
  for (std::string_view line : split(listing, '\n')) {
    line = trim(line);
    const std::size_t colon = line.find(':');
    const std::size_t bracket = line.rfind("(UUID: ");
    const bool is_mig = line.starts_with("MIG ");
    if ((!is_mig && !line.starts_with("GPU ")) || bracket == std::string_view::npos || colon > bracket)
      continue;
    // A GPU that is split up can be used only through its parts.
    if (is_mig && !uuids.empty() && !uuids.back().starts_with("MIG-")) uuids.pop_back();
    has_mig |= is_mig;
    models.insert(line.substr(colon, bracket - colon));
    uuids.emplace_back(line.substr(bracket + 7, line.size() - bracket - 8));
  }
  // CUDA numbers unlike GPUs in another order than nvidia-smi. But some programs take only numbers.
  for (std::size_t i = 0; i < uuids.size() && models.size() == 1 && !has_mig; ++i)
    uuids[i] = std::to_string(i);
  return uuids;
}

}  // namespace stint::local
