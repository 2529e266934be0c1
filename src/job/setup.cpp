#include "setup.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "stint/base/error.hpp"
#include "stint/base/files.hpp"
#include "stint/base/host.hpp"
#include "stint/base/text.hpp"
#include "stint/job/modules.hpp"

namespace stint::job {
namespace {

// Each function is constant text. Users' names reach it as quoted arguments, so they stay text.

constexpr std::string_view fail = R"sh(
set +eu
stint_fail() { printf '%s' "$1" >"$stint_complaint"; exit 127; }
)sh";

// The first task works out the code that sets up its surroundings, and leaves it in a file for the others.
// Argument: that file. An empty answer in it means that each task must work out its own.
constexpr std::string_view keep_code = R"sh(
stint_tmp=${TMPDIR##*/}
stint_recall() {
  stint_code= stint_lock=
  [[ $1 ]] || return 1
  # A whole answer ends in a null byte, without which `read` fails.
  if [ ! -e "$1" ] || ! IFS= read -r -d '' stint_code <"$1"; then
    exec {stint_lock}>>"$1"
    flock -w 300 "$stint_lock" 2>/dev/null
    IFS= read -r -d '' stint_code <"$1" && stint_unlock || stint_code=
  fi
  [[ $stint_code ]]
}
stint_keep() {
  [[ $stint_lock ]] || return 0
  if [[ $2 == *"$stint_tmp"* || ($STINT_JOB_ID && $2 == *"$SLURM_JOB_ID"*) ]]; then set -- "$1" ''; fi
  printf '%s\0' "$2" >"$1"
  stint_unlock
}
stint_unlock() {
  flock -u "$stint_lock" 2>/dev/null
  exec {stint_lock}>&-
  stint_lock=
}
)sh";

// Arguments: the file for the code, then the names.
constexpr std::string_view load_modules = R"sh(
stint_find_modules() {
  for stint_file in "${MODULESHOME:+$MODULESHOME/init/bash}" "${LMOD_PKG:+$LMOD_PKG/init/bash}" \
      /etc/profile.d/{z00_lmod,lmod,modules,z00_modules}.sh /usr/share/{lmod/lmod,modules,Modules}/init/bash; do
    type module >/dev/null 2>&1 && return
    [ -r "$stint_file" ] && . "$stint_file"
  done
  type module >/dev/null 2>&1
}
stint_load() {
  stint_find_modules ||
    stint_fail "cannot load the module \`$2\`: this node has neither Lmod nor Environment Modules"
  if stint_recall "$1"; then
    eval "$stint_code"
    return
  fi
  local -A stint_before
  for stint_name in $(compgen -e); do stint_before[$stint_name]=${!stint_name}; done
  # Both tools have `module` pass all that it does to `eval`.
  eval() {
    [[ $stint_nested ]] || stint_code+=$*$'\n'
    local stint_nested=yes
    builtin eval "$@"
  }
  for stint_name in "${@:2}"; do
    if [[ :$LOADEDMODULES == *:"${stint_name%/*}"/* ]]; then
      # The user's shell may have another version, which only Lmod replaces by itself.
      module load "$stint_name" 2>/dev/null || module switch "$stint_name"
    else
      module load "$stint_name"
    fi || stint_fail "cannot load the module \`$stint_name\`"
  done
  unset -f eval
  # A site's own `module` may do more.
  for stint_name in $(compgen -e) "${!stint_before[@]}"; do
    [[ ${stint_before[$stint_name]} == "${!stint_name}" || $stint_code == *"$stint_name"* ]] || stint_code=
  done
  stint_keep "$1" "$stint_code"
}
)sh";

// Arguments: the name or prefix, the file for the code, and `image` inside a container.
constexpr std::string_view activate_conda = R"sh(
stint_ask_conda() {
  local tool wanted found=
  for tool in "$CONDA_EXE" "$MAMBA_EXE" conda micromamba mamba; do
    tool=$(type -P -- "$tool") || continue
    found=yes
    wanted=$1
    # The home is bound, and conda would prefer the user's environment of that name to the image's.
    [[ $2 && $1 != */* && -d ${tool%/*/*}/envs/$1/conda-meta ]] && wanted=${tool%/*/*}/envs/$1
    case ${tool##*/} in
      *mamba*) stint_code=$("$tool" shell activate --shell bash "$wanted") ;;
      *) stint_code=$("$tool" shell.posix activate "$wanted") ;;
    esac && return
  done
  [ -n "$found" ] || stint_fail "cannot activate \`$1\`: conda, mamba and micromamba are not on PATH"
  stint_fail "cannot activate the conda environment \`$1\`"
}
stint_activate() {
  [[ $1 != */* || -d $1/conda-meta ]] || stint_fail "cannot activate \`$1\`: there is no conda environment there"
  # Conda puts the new environment in the place of the active one, which modules may have got ahead of.
  if [[ $CONDA_PREFIX && :$PATH: == *:"$CONDA_PREFIX/bin":* ]]; then
    stint_path=:$PATH:
    stint_path=${stint_path/":$CONDA_PREFIX/bin:"/:}
    PATH=$CONDA_PREFIX/bin${stint_path%:}
  fi
  if ! stint_recall "$2"; then
    stint_ask_conda "$1" "$3"
    stint_keep "$2" "$stint_code"
  fi
  set --
  eval "$stint_code"
}
)sh";

// Arguments: the image, the job's own PATH, then a command that pulls it.
constexpr std::string_view pull_if_absent = R"sh(
stint_pull() {
  [[ -e $1 ]] || stint_cause=$(PATH=$PATH${2:+:$2} "${@:3}") || stint_fail "${stint_cause:-cannot pull the image}"
}
)sh";

// Arguments: the image, the job's own PATH, then those of `apptainer exec`.
constexpr std::string_view enter_container = R"sh(
stint_enter() {
  # The PATH in a step's `env` may be meant for the image alone, and apptainer finds its helpers on PATH too.
  PATH=$PATH${2:+:$2}
  stint_tool=$(type -P apptainer || type -P singularity) ||
    stint_fail "cannot run the container \`$1\`: neither apptainer nor singularity is on PATH"
  [[ $1 == *:* || -e $1 ]] || stint_fail "cannot find the container image \`$1\`"
  exec "$stint_tool" exec "${@:3}"
}
)sh";

constexpr std::string_view forget_host_conda =
    R"sh(unset "${!CONDA_@}" "${!_CONDA_@}" "${!_CE_@}" "${!MAMBA_@}"
)sh";

const std::string& checked_name(const std::string& name, std::string_view kind) {
  if (name.empty() || name.starts_with('-') || name.find('\0') != std::string::npos) {
    throw Error(fmt::format("names the {} `{}`, which cannot be one", kind, printable(name)));
  }
  return name;
}

std::string quoted(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) line += ' ' + shell_quote(word);
  return line;
}

std::string preamble(const std::string& complaint) {
  return fmt::format("stint_complaint={}{}{}", shell_quote(complaint), fail, keep_code);
}

std::string code_file(const std::string& stem, std::string_view kind) {
  return stem.empty() ? "" : fmt::format("{}.{}", stem, kind);
}

std::string modules_of(const protocol::TaskSpec& task, const std::string& code_stem) {
  if (task.modules.empty()) return {};
  for (const std::string& name : task.modules) checked_name(name, "module");
  return fmt::format("{}stint_load {}{}\n", load_modules, shell_quote(code_file(code_stem, "modules")),
                     quoted(task.modules));
}

/// It comes before the modules, whose libraries may not suit stint. The pull loads them by itself.
std::string pull_of(const protocol::TaskSpec& task) {
  if (task.image_address.empty()) return {};
  return fmt::format(
      "{}stint_pull{}{}\n", pull_if_absent,
      quoted({task.container, environment_variable("PATH").value_or(""),
              fmt::format("/proc/{}/exe", ::getpid()), "__pull", task.image_address, task.container}),
      quoted(task.modules));
}

std::string conda_of(const protocol::TaskSpec& task, const std::string& folder,
                     const std::string& code_stem) {
  if (task.conda.empty()) return {};
  std::string name = checked_name(task.conda, "conda environment");
  if (name.starts_with("~/")) name = environment_variable("HOME").value_or("~") + name.substr(1);
  if (contains(name, "/")) name = normal_path(join_path(folder, name));
  return fmt::format("{}stint_activate{}\n", activate_conda,
                     quoted({name, code_file(code_stem, "conda"), task.container.empty() ? "" : "image"}));
}

}  // namespace

std::string module_commands(const std::vector<std::string>& names, const std::string& complaint) {
  return preamble(complaint) + modules_of({.modules = names}, "");
}

std::string container_entry(const protocol::TaskSpec& task, const std::vector<std::string>& arguments,
                            const Scratch& scratch, const std::string& code_stem) {
  // Apptainer replaces some variables and the image others, so the task's own are set again inside.
  std::vector<std::string> names{"TMPDIR", "OMP_NUM_THREADS"};
  for (const auto& variable : task.env) names.push_back(variable.first);
  // Modules come first, since they may provide apptainer.
  return fmt::format(
      "{}{}{}declare -p{} >{} 2>/dev/null\n{}{}stint_enter{}{}\n", preamble(scratch.complaint()),
      pull_of(task), modules_of(task, code_stem), quoted(names), shell_quote(scratch.variables()),
      task.conda.empty() ? "" : forget_host_conda, enter_container,
      quoted({checked_name(task.container, "container"), environment_variable("PATH").value_or("")}),
      quoted(arguments));
}

std::string script_setup(const protocol::TaskSpec& task, const std::string& folder, const Scratch& scratch,
                         const std::string& code_stem) {
  const std::string first = task.container.empty() ? modules_of(task, code_stem)
                                                   : fmt::format(". {}\n", shell_quote(scratch.variables()));
  const std::string work = first + conda_of(task, folder, code_stem);
  return work.empty() ? "" : preamble(scratch.complaint()) + work + "unset \"${!stint_@}\"\n";
}

}  // namespace stint::job
