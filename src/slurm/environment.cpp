#include "environment.hpp"

#include "stint/base/error.hpp"
#include "stint/base/files.hpp"
#include "stint/base/host.hpp"
#include "stint/protocol/environment.hpp"
#include "stint/slurm/executor.hpp"
#include "words.hpp"

namespace stint::slurm {
namespace {

constexpr std::size_t largest_config = std::size_t{16} << 20U;

/// GPUs and clusters that stint does not know of would escape its limits and its polls.
bool asks_behind_our_back(std::string_view name) {
  return name.starts_with("SBATCH_") && (contains(name, "GPU") || contains(name, "GRES") ||
                                         contains(name, "TRES") || name == "SBATCH_CLUSTERS");
}

/// stint gives these itself, or relies on their defaults. Other `SBATCH_*` variables hold as for any job.
bool is_ours_to_choose(std::string_view name) {
  return is_one_of(name, {"SBATCH_ACCOUNT", "SBATCH_PARTITION", "SBATCH_QOS", "SBATCH_ARRAY_INX",
                          "SBATCH_JOB_NAME", "SBATCH_INPUT", "SBATCH_OUTPUT", "SBATCH_ERROR",
                          "SBATCH_OPEN_MODE", "SBATCH_REQUEUE", "SBATCH_NO_REQUEUE", "SBATCH_WAIT",
                          "SBATCH_EXPORT", "SBATCH_GET_USER_ENV", "SBATCH_SIGNAL", "SBATCH_DEBUG"});
}

bool steers_a_command(std::string_view name) {
  return asks_behind_our_back(name) || is_ours_to_choose(name) ||
         is_one_of(before(name, '_'), {"SQUEUE", "SACCT", "SACCTMGR", "SINFO", "SCANCEL", "SCONTROL"}) ||
         is_one_of(name, {"SLURM_CLUSTERS", "SLURM_TIME_FORMAT", "SLURM_BITSTR_LEN", "SLURM_EXIT_ERROR",
                          "SLURM_HOSTFILE"});
}

/// The settings that tell clusters apart. Empty if the file has none or cannot be read.
std::string identifying_settings(const std::string& path) {
  std::string config;
  try {
    config = to_lower(read_file(path, largest_config).value_or(""));
  } catch (const Error&) {
    return {};
  }
  std::string settings;
  for (const std::string_view line : split(config, '\n')) {
    const std::string_view setting = trim(before(line, '#'));
    if (is_one_of(trim(before(setting, '=')),
                  {"clustername", "slurmctldhost", "controlmachine", "slurmctldport"})) {
      settings.append(setting).append("\n");
    }
  }
  return settings;
}

}  // namespace

std::vector<std::string> command_environment(const std::string& program) {
  std::vector<std::string> entries = protocol::task_environment();
  std::erase_if(entries, [](const std::string& entry) { return steers_a_command(before(entry, '=')); });
  // Whole ranges of array elements, and times as seconds since 1970. sbatch would pass these on to the tasks.
  if (program != "sbatch") entries.insert(entries.end(), {"SLURM_BITSTR_LEN=0", "SLURM_TIME_FORMAT=%s"});
  return entries;
}

std::vector<std::string> ignored_sbatch_variables() {
  std::vector<std::string> names;
  for (const std::string& entry : protocol::task_environment()) {
    if (asks_behind_our_back(before(entry, '=')) && !after(entry, '=').empty())
      names.emplace_back(before(entry, '='));
  }
  return names;
}

Digest cluster_identity() {
  const auto chosen = environment_variable("SLURM_CONF");
  const auto server = environment_variable("SLURM_CONF_SERVER");
  std::vector<std::string> paths;
  if (chosen) paths = {*chosen};
  if (!chosen && !server) {
    paths = {"/etc/slurm/slurm.conf", "/etc/slurm-llnl/slurm.conf", "/usr/local/etc/slurm.conf",
             "/run/slurm/conf/slurm.conf"};
    if (const auto sbatch = find_program("sbatch")) {
      paths.push_back(join_path(parent_of(parent_of(*sbatch)), "etc/slurm.conf"));
    }
  }
  // The path is left out, since a job's SLURM_CONF often names a node's own copy of the same file.
  for (const std::string& path : paths) {
    if (const std::string settings = identifying_settings(path); !settings.empty())
      return digest_of(settings);
  }
  return Hasher().add(host_name()).add(chosen.value_or("")).add(server.value_or("")).digest();
}

}  // namespace stint::slurm
