#include <csignal>

#include "support/job_site.hpp"

using namespace stint;
using namespace stint::protocol;
using namespace stint::testing;

namespace {

/// It notes each signal, and lives on for a while in which a second could come.
constexpr std::string_view listener = R"(
  trap 'echo TERM >>heard; left=20' TERM
  trap 'echo USR1 >>heard; left=20' USR1
  left=-1; echo $$ >pid
  while [ $((left -= 1)) != 0 ]; do sleep 0.05 || :; done
  exit 75)";

std::vector<int> children_of(int parent, int depth) {
  std::vector<int> children;
  for (const int pid : job::process_ids()) {
    if (job::status_of(pid).value_or(job::ProcessStatus()).parent != parent) continue;
    children.push_back(pid);
    // The script's own short sleeps are left out.
    for (const int child : depth > 1 ? children_of(pid, depth - 1) : std::vector<int>())
      children.push_back(child);
  }
  return children;
}

}  // namespace

TEST_CASE_FIXTURE(JobSite, "a script hears Slurm's SIGTERM once, whichever processes Slurm signals") {
  environment.emplace_back("SLURM_JOB_ID=7");
  const int pid = start(open({task(std::string(listener))}));
  number_in("pid");
  std::vector<int> targets{pid};
  SUBCASE("the job alone") {}
  SUBCASE("all of them") {
    for (const int child : children_of(pid, 2)) targets.push_back(child);
  }
  for (const int signal : {SIGCONT, SIGTERM}) {
    for (const int target : targets) {
      ::kill(target, signal);
      ::usleep(50000);
    }
  }
  finish(pid);
  CHECK(read("heard") == "TERM\n");
  for (const int target : targets) CHECK_FALSE(is_running(target));
}

TEST_CASE_FIXTURE(JobSite, "a program in a container hears each signal once, and keeps its image") {
  write("listener", listener);
  // Like Apptainer, it serves the image with a helper, and passes signals on to a shell that has no handler.
  write("runtime", R"sh(
    cp /bin/sleep squashfuse_ll; ./squashfuse_ll 600 & server=$!
    sh -c 'trap : TERM; sh listener; exit' & first=$!
    trap 'echo passed on >>heard; kill -USR1 $first' USR1 TERM
    until [ -s pid ] && ! kill -0 "$(cat pid)"; do sleep 0.05; done
    kill $server && echo served >>heard)sh");
  for (const auto& [signal, name] : {std::pair{SIGUSR1, "USR1"}, std::pair{SIGTERM, "TERM"}}) {
    for (const char* file : {"pid", "heard"}) remove_tree(path(file));
    const int pid = start(open({task("exec -a 'Apptainer runtime parent' bash runtime")}));
    number_in("pid");
    ::kill(pid, signal);
    finish(pid);
    CHECK(read("heard") == std::string(name) + "\nserved\n");
  }
}

TEST_CASE_FIXTURE(JobSite, "the time that a job spends suspended is not the task's") {
  const int pid = start(
      open({{.script = "echo $$ >pid; until [ -e go ]; do sleep 0.05; done", .time_limit = Duration(4)}}));
  number_in("pid");
  const int slot = children_of(pid, 1).at(0);
  for (const int process : {pid, slot}) ::kill(process, SIGSTOP);
  ::usleep(4'500'000);
  for (const int process : {pid, slot}) ::kill(process, SIGCONT);
  ::usleep(100'000);
  write("go", "");
  CHECK(finish(pid) == 0);
  CHECK(ended.at(0).measurement.wall < Duration(4));
}
