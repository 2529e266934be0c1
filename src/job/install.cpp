#include "stint/job/install.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>

#include "stint/base/error.hpp"
#include "stint/base/hash.hpp"
#include "stint/cache/contents.hpp"

namespace stint::job {
namespace {

constexpr std::string_view batch_script = R"sh(#!/usr/bin/env bash
# Starts a job of stint's. Arguments: BINARY STATE_ROOT TOKEN [each-node] [resident]
# It is bash, since other shells drop the functions that the user has exported.
# Its variables have a prefix, so that none replaces one that the user has exported to the tasks.
trap '' USR1 USR2
stint_binary=$1
# Outside the workflow's folder, so that the search for the program asks nothing of its file server.
stint_machine=$(cd / && uname -m)
case ${stint_binary##*/} in
  stint-*."$stint_machine") ;;
  stint-*.*)
    stint_binary=$(printenv "STINT_JOB_BINARY_$stint_machine")
    if [ -z "$stint_binary" ]; then
      echo "stint: error: this node is $stint_machine, and stint was built for ${1##*.}" >&2
      echo "hint: set STINT_JOB_BINARY_$stint_machine to the path of a build for it" >&2
      exit 126
    fi
    ;;
esac
# On a shared filesystem a new file can show up late, and sooner if its folder is listed.
stint_waited=0
stint_runs=yes
until [ -x "$stint_binary" ]; do
  [ -e "$stint_binary" ] && stint_runs= && break
  if [ "$stint_waited" -gt 60 ]; then
    printf 'stint: error: node %s cannot see `%s`\n' "$(uname -n)" "$stint_binary" >&2
    echo "hint: the state folder must be on a filesystem that the nodes share; see --state-dir" >&2
    exit 127
  fi
  [ "$stint_waited" -eq 0 ] || sleep 1
  ls "${stint_binary%/*}" >/dev/null 2>&1
  stint_waited=$((stint_waited + 1))
done
# A filesystem that is mounted with noexec runs no program, so the node gets a copy, which has no name.
if [ -z "$stint_runs" ]; then
  for stint_place in "${TMPDIR:-/tmp}" /tmp /var/tmp /dev/shm; do
    stint_copy=$(mktemp "$stint_place/stint.XXXXXX" 2>/dev/null) || continue
    cat "$stint_binary" >"$stint_copy" && chmod u+x "$stint_copy" && [ -x "$stint_copy" ] &&
      exec 9<"$stint_copy" && stint_binary=/proc/self/fd/9
    rm -f "$stint_copy"
    [ -x "$stint_binary" ] && stint_runs=yes && break
  done
fi
if [ -z "$stint_runs" ]; then
  printf 'stint: error: node %s may not run `%s`\n' "$(uname -n)" "$stint_binary" >&2
  echo "hint: the state folder's filesystem may be mounted with noexec; see --state-dir" >&2
  exit 126
fi
export STINT_MEMORY_COUNT=
[ "${!#}" != resident ] || STINT_MEMORY_COUNT=resident
if [ "${4:-}" = each-node ]; then
  # One task on each node gets all that the job has there, whatever shape the job was asked for in.
  # If one worker dies, the job ends, since the controller hears of a death only in that way.
  unset SLURM_NTASKS SLURM_NPROCS SLURM_NTASKS_PER_NODE SLURM_CPUS_PER_TASK SRUN_CPUS_PER_TASK SLURM_TRES_PER_TASK
  stint_nodes=${SLURM_JOB_NUM_NODES:-1}
  exec srun --nodes="$stint_nodes" --ntasks="$stint_nodes" --ntasks-per-node=1 --overlap --export=ALL \
    --cpu-bind=none --mpi=none --kill-on-bad-exit=1 --wait=0 --quiet "$stint_binary" __job "$2" "$3" node
fi
exec "$stint_binary" __job "$2" "$3" "${SLURM_ARRAY_TASK_ID:-0}"
)sh";

/// This stays readable after an upgrade has replaced the program's own path.
constexpr const char* own_program = "/proc/self/exe";

void put_in_place(const std::string& path, std::string_view bytes) {
  if (read_file(path) == bytes) return;
  make_folders(std::string(parent_of(path)));
  publish_file(path, bytes, Durability::synced, 0777);
}

}  // namespace

Program program_in(const protocol::Layout& layout) {
  const Descriptor self = open_if_present(own_program);
  if (!self) throw Error("cannot read `/proc/self/exe`, which jobs run a copy of", "mount /proc");
  const Digest digest = cache::read_whole(self, own_program, [](std::string_view) {}).low;
  utsname system{};
  ::uname(&system);
  return {fmt::format("{}/stint-{}.{}", layout.programs(), to_hex(digest), std::string_view(system.machine)),
          fmt::format("{}/job-{}.sh", layout.programs(), to_hex(digest_of(batch_script)))};
}

void install(const Program& program) {
  put_in_place(program.binary, read_file(own_program).value());
  put_in_place(program.batch_script, batch_script);
}

}  // namespace stint::job
