#include "stint/local/executor.hpp"

#include <csignal>

#include "stint/base/text.hpp"
#include "stint/protocol/job_files.hpp"
#include "support/job_site.hpp"

using namespace stint;
using namespace stint::protocol;
using namespace stint::testing;
using Phase = JobStatus::Phase;

namespace {

struct Site : JobSite {
  std::unique_ptr<Executor> executor = local::make_executor(layout, own_program());
  /// The executor's clock, which every look moves on.
  Instant now = steady_now();
  std::vector<Reply> replies;
  std::map<JobKey, JobStatus> seen;
  int cancellations = 0;

  void look(Duration later = Duration(1)) {
    for (const ExecutorEvent& event : executor->advance(now += later)) {
      if (const auto* reply = std::get_if<Reply>(&event)) replies.push_back(*reply);
      if (std::holds_alternative<Cancelled>(event)) ++cancellations;
      if (const auto* view = std::get_if<QueueView>(&event)) {
        seen.clear();
        for (const JobStatus& status : view->jobs) seen[status.job] = status;
      }
    }
  }
  JobStatus await_end(JobKey key) {
    wait_until([&] { return look(), seen.contains(key) && seen[key].phase == Phase::ended; });
    collect();
    return seen[key];
  }
  void watch(JobKey key) { executor->watch({{.token = key.token, .unfinished = {key.element}}}, true, now); }

  /// Starts a script whose children sleep, in and out of its session. Returns once they do.
  JobKey start_sleepers(bool as_child) {
    const JobKey key =
        open({task("setsid sleep 600 & echo $! >far; env -i sleep 600 & echo $! >near; wait")});
    if (as_child) {
      executor->submit({key.token}, now);
    } else {
      adopted = start(key);
    }
    number_in("near");
    watch(key);
    look();
    return key;
  }
  void await_no_sleepers() const {
    wait_until([&] { return !is_running(number_in("far")) && !is_running(number_in("near")); });
  }
  int adopted = 0;
};

}  // namespace

TEST_CASE("this machine's GPUs are numbered only if they are alike and whole") {
  const std::string a100 = "GPU 0: NVIDIA A100 (UUID: GPU-a)\n";
  CHECK(join(local::gpus_in(a100 + "GPU 1: NVIDIA A100 (UUID: GPU-b)\n"), " ") == "0 1");
  CHECK(join(local::gpus_in(a100 + "GPU 1: Tesla T4 (UUID: GPU-b)\n"), " ") == "GPU-a GPU-b");
  CHECK(join(local::gpus_in(
                 a100 +
                 "  MIG 3g.20gb     Device  0: (UUID: MIG-x)\n  MIG 3g.20gb     Device  1: (UUID: MIG-y)\n"),
             " ") == "MIG-x MIG-y");
  CHECK(local::gpus_in("No devices were found\n").empty());
}

TEST_CASE_FIXTURE(Site, "a worker's end is seen, and other children are left alone") {
  const int stranger = ::fork();
  if (stranger == 0) ::_exit(7);
  const JobKey key = open({task("exit 4")});
  REQUIRE(executor->ready(now));
  executor->submit({key.token}, now);
  CHECK(await_end(key).outcome == Outcome::error);
  CHECK(seen[key].reports_visible);
  CHECK(ended.size() == 1);
  REQUIRE(replies.size() == 1);
  CHECK(replies[0].job_id == "local");
  CHECK(finish(stranger) == 7);
}

TEST_CASE_FIXTURE(Site, "a program that cannot run is rejected") {
  executor = local::make_executor(layout, path("absent"));
  executor->submit({open({task("true")}).token}, now);
  look();
  CHECK(replies.at(0).kind == Reply::Kind::rejected);
  CHECK(contains(replies[0].words, "absent"));
}

TEST_CASE_FIXTURE(Site, "a job's processes end with it, whether it is a child or adopted") {
  for (const bool as_child : {true, false}) {
    for (const bool cancelled : {true, false}) {
      CAPTURE(as_child);
      CAPTURE(cancelled);
      remove_tree(path("near"));
      ended.clear();
      const JobKey key = start_sleepers(as_child);
      if (cancelled) {
        executor->cancel({{key.token}}, now);
      } else {
        ::kill(spool.claim_of(key)->process.pid, SIGKILL);
      }
      CHECK(await_end(key).outcome == (as_child && cancelled ? Outcome::cancelled : Outcome::lost));
      CHECK(ended.size() == (cancelled ? 1 : 0));
      await_no_sleepers();
      if (!as_child) finish(adopted);
    }
  }
  CHECK(cancellations == 2);
}

TEST_CASE_FIXTURE(Site, "a live adopted job is running, and keeps a heartbeat") {
  const JobKey key = start_sleepers(false);
  look();
  CHECK(seen.at(key).phase == Phase::running);
  wait_until([&] { return !read_beat(JobFiles(layout, key).heartbeat_path()).empty(); });
  ::kill(adopted, SIGTERM);
  finish(adopted);
}

TEST_CASE_FIXTURE(Site, "a job on another host is judged by its heartbeat") {
  settings.file_wait = Duration(90);
  const JobKey key = open({task("true")});
  const JobFiles files(layout, key);
  watch(key);
  look();
  CHECK(seen.empty());
  REQUIRE(files.try_claim({{}, {"login2", "boot", 42, 1}}));
  for (int round = 0; round < 3; ++round) {
    beat(files.heartbeat_path());
    look(Duration(1000));
    look(Duration(179));
    CHECK(seen.at(key).phase == Phase::running);
  }
  look(Duration(2));
  CHECK(seen.at(key).phase == Phase::ended);
  CHECK_FALSE(seen.at(key).reports_visible);
}

TEST_CASE_FIXTURE(Site, "the cluster is this machine") {
  const Cluster& cluster = *executor->cluster(now);
  CHECK(cluster.partitions.at(0).name == "local");
  CHECK(cluster.nodes.at(0).cpus >= 1);
  CHECK(cluster.nodes.at(0).cpus <= ::sysconf(_SC_NPROCESSORS_ONLN));
  CHECK(cluster.nodes.at(0).mem > Mebibytes(64));
}
