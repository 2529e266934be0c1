# shellcheck shell=bash
# What the scripts in this folder share: getting dependencies, and building.
# Source it from the top of the repository.

readonly deps=$PWD/.deps

debian_build=(g++ cmake ninja-build pkg-config python3 libboost-dev libboost-filesystem-dev libcli11-dev
  libeigen3-dev libfmt-dev libspdlog-dev libsqlite3-dev libtomlplusplus-dev libxxhash-dev libyaml-dev
  nlohmann-json3-dev rapidjson-dev)
debian_test=(doctest-dev python3-pytest python3-pytest-xdist)
debian_package=(dpkg-dev file scdoc)
# What stint is tested with: a browser for the report, shells for completion, Lmod, two MPIs, strace, GNU
# parallel to compare with, and the programs of examples/somatic.
debian_companions=(bcftools bwa chromium fish lmod mpich ninja-build openmpi-bin python3-jsonschema samtools
  parallel strace zsh "${debian_package[@]}")
debian_lint=(clang-format clang-tidy git mypy shellcheck)
# llvm has the program that turns the addresses in a report into names.
debian_sanitize=(clang libclang-rt-dev llvm)
# Each of these brings a service of its own name, but for mariadb-server's `mariadb`.
debian_daemons=(mariadb-server munge slurmctld slurmd slurmdbd)

# An older spdlog there carries its own fmt, which clashes with the one that stint uses.
conda_build=(c-compiler cxx-compiler cmake ninja pkg-config python cli11 doctest eigen fmt libboost-devel
  libsqlite nlohmann_json rapidjson 'spdlog>=1.12' tomlplusplus xxhash yaml)
conda_test=(jsonschema pytest pytest-xdist)
# Pinned, since each release formats a little differently.
conda_ruff=ruff=0.16

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf '%s: error: %s\n' "$0" "$1" >&2
  [[ $# == 1 ]] || printf '%s\n' "${@:2}" >&2
  exit 1
}

has() {
  local program
  for program; do PATH=$PATH:/usr/sbin command -v "$program" >/dev/null || return 1; done
}

as_root() { if ((EUID == 0)); then "$@"; else sudo -n "$@"; fi; }

can_use_apt() { has apt-get && as_root true 2>/dev/null; }

debian_missing() {
  local package
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || echo "$package"
  done
}

apt_install() {
  local missing apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  mapfile -t missing < <(debian_missing "$@")
  ((${#missing[@]} > 0)) || return 0
  say "Installing with apt: ${missing[*]}"
  # One broken source fails the update, though the others may hold all that is needed.
  as_root "${apt[@]}" update || true
  as_root "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# The tests run private copies of the daemons, so the system's own must not start, now or at boot.
apt_install_daemons() (
  policy=/usr/sbin/policy-rc.d
  mapfile -t new < <(debian_missing "${debian_daemons[@]}")
  if [[ ! -e $policy ]]; then
    trap 'as_root rm -f "$policy"' EXIT
    printf '#!/bin/sh\nexit 101\n' | as_root tee "$policy" >/dev/null
    as_root chmod +x "$policy"
  fi
  apt_install "${debian_daemons[@]}" slurm-client procps
  for package in "${new[@]}"; do
    as_root systemctl disable "${package%-server}" &>/dev/null || true
  done
)

find_conda() {
  local program
  for program in micromamba "${MAMBA_EXE:-}" mamba conda "${CONDA_EXE:-}"; do
    command -v "$program" && return
  done
  return 1
}

# conda_install PREFIX PACKAGE...
conda_install() {
  local prefix=$1 verb=create
  shift
  [[ ! -d $prefix/conda-meta ]] || verb=install
  say "Installing from conda-forge into $prefix: $*"
  "$(find_conda)" "$verb" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

use_conda_toolchain() {
  local prefix=$deps/toolchain
  [[ -x $prefix/bin/c++ ]] || return 0
  export PATH=$prefix/bin:$PATH CC=$prefix/bin/cc CXX=$prefix/bin/c++ CMAKE_PREFIX_PATH=$prefix
  export PKG_CONFIG_PATH=$prefix/lib/pkgconfig:$prefix/share/pkgconfig
}

# configure FOLDER [CMAKE-OPTION...] is quiet, and leaves what CMake said in FOLDER/configure.log.
configure() (
  folder=$1
  shift
  if has ninja; then export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}; fi
  mkdir -p "$folder"
  cmake -S . -B "$folder" "$@" &>"$folder/configure.log"
)

# The first python3 on PATH may be a private one that lacks the system's modules.
find_pytest_python() {
  local python
  for python in python3 /usr/bin/python3; do
    "$python" -c 'import pytest, xdist' 2>/dev/null && echo "$python" && return
  done
  return 1
}

# Asking CMake, and not the package manager, lets libraries come from anywhere, such as modules.
is_ready() {
  local folder=$1 tests=$2
  shift 2
  configure "$folder" -DSTINT_TESTS="$tests" "$@" || return 1
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 9))' 2>/dev/null || return 1
  [[ $tests == OFF ]] || find_pytest_python >/dev/null
}

# prepare FOLDER ON|OFF [CMAKE-OPTION...] configures a build, with tests or without, and first
# installs whatever that lacks.
prepare() {
  local folder=$1 tests=$2 debian=("${debian_build[@]}") conda=("${conda_build[@]}")
  [[ $tests == OFF ]] || debian+=("${debian_test[@]}") conda+=("${conda_test[@]}")
  use_conda_toolchain
  is_ready "$@" && return

  # A failed attempt leaves its compiler and its findings in the cache.
  if [[ ! -x $deps/toolchain/bin/c++ ]] && can_use_apt && apt_install "${debian[@]}"; then
    rm -rf "$folder/CMakeCache.txt" "$folder/CMakeFiles"
    is_ready "$@" && return
  fi
  if find_conda >/dev/null; then
    conda_install "$deps/toolchain" "${conda[@]}"
    use_conda_toolchain
    rm -rf "$folder/CMakeCache.txt" "$folder/CMakeFiles"
    is_ready "$@" && return
  fi

  tail -n 20 "$folder/configure.log" >&2
  die "something that the build needs is missing, and it could not be installed" \
    "Without root, put conda, mamba or micromamba on PATH (try \`module avail\`) and run this again." \
    "With root on Debian or Ubuntu: apt-get install ${debian[*]}"
}

# Login nodes have many cores, and many users who need them.
build_jobs() {
  local cores
  cores=$(getconf _NPROCESSORS_ONLN)
  echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$((cores < 4 ? cores : 4))}"
}

# build FOLDER [OPTION...]
build() {
  say "Building in $1/"
  cmake --build "$@" --parallel "$(build_jobs)"
}

# Slurm is optional: the tests that need it are skipped, visibly, where it cannot be installed.
provide_slurm() {
  has slurmctld slurmd slurmdbd sbatch munged mariadbd ps && return
  if can_use_apt; then apt_install_daemons; fi
}

# These are optional too. They come before `prepare`, so that CMake finds scdoc.
provide_companions() {
  if can_use_apt; then apt_install "${debian_companions[@]}" || say "Tests that need those will be skipped"; fi
}

provide_sanitizers() {
  if can_use_apt; then apt_install "${debian_sanitize[@]}"; fi
  has clang++ || die "the sanitizers need clang and its runtime" "On Debian: apt-get install ${debian_sanitize[*]}"
}

provide_linters() {
  local programs=(clang-format clang-tidy git mypy shellcheck)
  if ! has "${programs[@]}"; then
    can_use_apt || die "linting needs ${programs[*]}" "On Debian: apt-get install ${debian_lint[*]}"
    apt_install "${debian_lint[@]}"
  fi
  if [[ ! -x $deps/ruff/bin/ruff ]] && find_conda >/dev/null; then conda_install "$deps/ruff" "$conda_ruff"; fi
  PATH=$deps/ruff/bin:$PATH
  has ruff || die "linting needs ruff" "Put ruff on PATH, or else conda, mamba or micromamba to install it with."
}
