#include "stint/protocol/environment.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "stint/base/host.hpp"
#include "stint/base/text.hpp"

namespace stint::protocol {
namespace {

bool is_user_configuration(std::string_view name) {
  constexpr std::array<std::string_view, 10> names = {
      "SLURM_CONF",     "SLURM_CONF_SERVER", "SLURM_JWT",         "SLURM_QUEUE_CHECK_INTERVAL",
      "SLURM_CLUSTERS", "SLURM_MPI_TYPE",    "SLURM_TIME_FORMAT", "SLURM_ROOT",
      "SLURM_HOME",     "SLURM_SACK_SOCKET"};
  return std::find(names.begin(), names.end(), name) != names.end() || name.starts_with("PMIX_MCA_");
}

bool describes_a_job(std::string_view name) {
  return name.starts_with("SLURM_") || name.starts_with("SLURMD_") || name.starts_with("SRUN_") ||
         name.starts_with("PMI_") || name.starts_with("PMI2_") || name.starts_with("PMIX_");
}

/// Slurm sets these in a job, but outside one they are the user's.
bool describes_a_node(std::string_view name) {
  return name == "TMPDIR" || name.ends_with("_VISIBLE_DEVICES") || name == "GPU_DEVICE_ORDINAL" ||
         name == "ZE_AFFINITY_MASK";
}

/// Slurm replaces these only in a job that has one of its own.
bool breaks_a_job(std::string_view name) {
  return name.starts_with("SLURM_ARRAY_") || name.starts_with("SLURM_MEM_PER_");
}

}  // namespace

std::vector<std::string> task_environment() {
  const bool inside_job = environment_variable("SLURM_JOB_ID") || environment_variable("SLURM_JOBID");
  std::vector<std::string> entries;
  for (char** next = environ; *next != nullptr; ++next) {
    const std::string_view entry = *next;
    const std::string_view name = entry.substr(0, entry.find('='));
    // Outside a job, such variables are the user's or the site's settings for srun and MPI.
    const bool is_outer_jobs =
        (describes_a_job(name) && !is_user_configuration(name)) || describes_a_node(name);
    if ((inside_job && is_outer_jobs) || breaks_a_job(name)) continue;
    // A job starts in another folder, and its shell would look up each part of these.
    if (name != "PWD" && name != "OLDPWD") entries.emplace_back(entry);
  }
  return entries;
}

Digest digest_of_environment() {
  Digest sum = 0;
  for (const std::string& entry : task_environment()) {
    if (!entry.starts_with("_=")) sum += digest_of(entry);
  }
  return sum;
}

bool describes_session(std::string_view variable) {
  // A trailing `_` makes a prefix.
  constexpr std::string_view session_variables =
      "BASHPID BASH_ COLUMNS CONDA_ CUDA_VISIBLE_DEVICES DBUS_ DISPLAY EDITOR EPOCHREALTIME EPOCHSECONDS "
      "EUID "
      "HIP_VISIBLE_DEVICES "
      "HOME HOST HOSTNAME IFS KRB5CCNAME LANG LC_ LD_LIBRARY_PATH LINENO LINES LMOD_ LOADEDMODULES LOGNAME "
      "MAMBA_ MANPATH "
      "MKL_NUM_THREADS MODULEPATH MODULESHOME OLDPWD OMP_NUM_THREADS OPENBLAS_NUM_THREADS PATH PMIX_ PMI_ "
      "PPID "
      "PS1 PWD "
      "PYTHONPATH RANDOM ROCR_VISIBLE_DEVICES SBATCH_ SECONDS SHELL SHLVL SLURMD_ SLURM_ SRUN_ SSH_ STINT_ "
      "STY "
      "TEMP TERM TMP TMPDIR "
      "TMUX UID USER VIRTUAL_ENV XDG_";
  static const std::vector<std::string_view> names = split(session_variables, ' ');
  return std::any_of(names.begin(), names.end(), [&](std::string_view name) {
    return name.ends_with('_') ? variable.starts_with(name) : variable == name;
  });
}

}  // namespace stint::protocol
