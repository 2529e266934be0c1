#include "launcher.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "stint/base/error.hpp"
#include "stint/base/text.hpp"

namespace stint::job {
namespace {

// Each wrapper is a constant script that sets something up and then becomes the rest of its
// arguments. Users' names reach it as arguments, so they stay text. Wrappers run without `-eu`,
// which the tools' own scripts seldom survive.

constexpr std::string_view preamble = R"sh(
set +eu
stint_complaint=$1
shift
stint_fail() { printf '%s' "$1" >"$stint_complaint"; exit 127; }
)sh";

// Arguments: the names, `--`, the command.
constexpr std::string_view load_modules = R"sh(
for stint_file in "${MODULESHOME:+$MODULESHOME/init/bash}" "${LMOD_PKG:+$LMOD_PKG/init/bash}" \
    /etc/profile.d/{z00_lmod,lmod,modules,z00_modules}.sh /usr/share/{lmod/lmod,modules,Modules}/init/bash; do
  type module >/dev/null 2>&1 && break
  [ -r "$stint_file" ] && . "$stint_file"
done
type module >/dev/null 2>&1 ||
  stint_fail "cannot load the module \`$1\`: this node has neither Lmod nor Environment Modules"
while [ "$1" != -- ]; do
  module load "$1" || stint_fail "cannot load the module \`$1\`"
  shift
done
shift
exec "$@"
)sh";

// Arguments: the name or prefix, the command.
constexpr std::string_view activate_conda = R"sh(
stint_activate() {
  local tool code found=
  for tool in "$CONDA_EXE" "$MAMBA_EXE" conda micromamba mamba; do
    tool=$(type -P -- "$tool") || continue
    found=yes
    case ${tool##*/} in
      *mamba*) code=$("$tool" shell activate --shell bash "$1") ;;
      *) code=$("$tool" shell.posix activate "$1") ;;
    esac || continue
    eval "$code"
    return
  done
  [ -n "$found" ] || stint_fail "cannot activate \`$1\`: conda, mamba and micromamba are not on PATH"
  stint_fail "cannot activate the conda environment \`$1\`"
}
case $1 in
  */*) [ -d "$1/conda-meta" ] || stint_fail "cannot activate \`$1\`: there is no conda environment there" ;;
esac
stint_activate "$1"
shift
exec "$@"
)sh";

// Arguments: the image, then those of `apptainer exec`.
constexpr std::string_view enter_container = R"sh(
stint_tool=$(type -P apptainer || type -P singularity) ||
  stint_fail "cannot run the container \`$1\`: neither apptainer nor singularity is on PATH"
[[ $1 == *:* || -e $1 ]] || stint_fail "cannot find the container image \`$1\`"
shift
exec "$stint_tool" exec "$@"
)sh";

void set_variable(std::vector<std::string>& environment, std::string_view name, std::string_view value) {
  const std::string prefix = std::string(name) + '=';
  std::erase_if(environment, [&](const std::string& entry) { return entry.starts_with(prefix); });
  environment.push_back(prefix + std::string(value));
}

const std::string& checked_name(const std::string& name, std::string_view kind) {
  if (name.empty() || name.starts_with('-') || name.find('\0') != std::string::npos) {
    throw Error(fmt::format("names the {} `{}`, which cannot be one", kind, printable(name)));
  }
  return name;
}

bool has_gpus() {
  if (environment_variable("SLURM_JOB_ID")) {
    return environment_variable("SLURM_JOB_GPUS") || environment_variable("SLURM_GPUS_ON_NODE");
  }
  return stamp_of("/dev/nvidiactl").has_value();
}

std::vector<std::string> bind_option(const std::string& folder) {
  if (folder.find_first_of(",:") == std::string::npos) return {"--bind", folder};
  // Only the newer option, which is CSV, can carry these characters.
  std::string quoted;
  for (const char letter : folder) quoted.append(letter == '"' ? 2 : 1, letter);
  return {"--mount", fmt::format(R"(type=bind,"source={0}","destination={0}")", quoted)};
}

void append(std::vector<std::string>& words, const std::vector<std::string>& more) {
  words.insert(words.end(), more.begin(), more.end());
}

}  // namespace

Launcher::Launcher(std::string state_root)
    : state_root_(std::move(state_root)), bash_(find_program("bash").value_or("/bin/bash")) {
  for (char** entry = environ; *entry != nullptr; ++entry) environment_.emplace_back(*entry);
  const ProcessIdentity self = ProcessIdentity::current();
  const std::string mark = mark_of_job(self.pid, self.started);
  const auto parts = split(mark, '=');
  set_variable(environment_, parts.front(), parts.back());
  // In Slurm 22.05 and 23.02, srun ignores the CPUs that sbatch was asked for.
  if (const auto cpus = environment_variable("SLURM_CPUS_PER_TASK")) {
    set_variable(environment_, "SRUN_CPUS_PER_TASK", *cpus);
  }
}

Command Launcher::prepare(const protocol::TaskSpec& task, const std::string& folder,
                          const std::string& result_path) {
  if (!scratch_) scratch_.emplace(state_root_);
  scratch_->prepare(task.script);
  Command command{arguments_for(task, folder), environment_};
  set_variable(command.environment, "PWD", folder);
  set_variable(command.environment, "TMPDIR", scratch_->tmp());
  if (!result_path.empty()) set_variable(command.environment, "STINT_RESULT", result_path);
  for (const auto& [name, value] : task.env) set_variable(command.environment, name, value);
  return command;
}

std::vector<std::string> Launcher::arguments_for(const protocol::TaskSpec& task,
                                                 const std::string& folder) const {
  std::vector<std::string> words;
  std::string bash = bash_;
  const auto wrap = [&](std::string_view script) {
    append(words, {bash, "-c", fmt::format("{}{}", preamble, script), "stint", scratch_->complaint()});
  };
  // Modules come first, since they may provide the other two tools.
  if (!task.modules.empty()) {
    wrap(load_modules);
    for (const std::string& name : task.modules) words.push_back(checked_name(name, "module"));
    words.emplace_back("--");
  }
  if (!task.container.empty()) {
    wrap(enter_container);
    words.push_back(checked_name(task.container, "container"));
    append(words, bind_option(folder));
    for (const std::string& other : {state_root_, scratch_->folder()}) {
      if (!is_within(other, folder)) append(words, bind_option(other));
    }
    if (has_gpus()) words.emplace_back("--nv");
    append(words, {"--pwd", folder, task.container});
    bash = "bash";  // The image's own.
  }
  if (!task.conda.empty()) {
    wrap(activate_conda);
    const bool is_prefix = contains(checked_name(task.conda, "conda environment"), "/");
    const std::string prefix = task.conda.starts_with("~/")
                                   ? environment_variable("HOME").value_or("~") + task.conda.substr(1)
                                   : task.conda;
    words.push_back(is_prefix ? normal_path(join_path(folder, prefix)) : task.conda);
  }
  append(words, {bash, "-euo", "pipefail", scratch_->script()});
  return words;
}

std::optional<std::string> Launcher::take_complaint() {
  auto complaint = read_file(scratch_->complaint());
  if (complaint) remove_tree(scratch_->complaint());
  return complaint;
}

}  // namespace stint::job
