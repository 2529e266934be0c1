#include <fmt/core.h>
#include <sys/stat.h>

#include <csignal>

#include "stint/protocol/job_files.hpp"
#include "support/job_site.hpp"

using namespace stint;
using namespace stint::protocol;
using namespace stint::testing;
using Kind = Ended::Kind;

TEST_CASE_FIXTURE(JobSite, "a task runs once, and its record says what it made") {
  TaskSpec member = task("echo x >>runs; printf abc >deep/er/out; printf '%s' \"$V\" >\"$STINT_RESULT\"");
  member.env = {{"V", "no"}, {"V", "\xff $(yes)"}};
  member.outputs = {{"deep/er/out"}};
  member.result_path = layout.results() + "/r";
  const JobKey key = open({member});
  const int twin = start(key);
  CHECK(finish(start(key)) == 0);
  CHECK(finish(twin) == 0);
  CHECK(read("runs") == "x\n");
  REQUIRE(ended.size() == 1);
  CHECK(ended[0].kind == Kind::ok);
  CHECK(ended[0].result == "\xff $(yes)");
  CHECK(ended[0].outputs.at(0).stamp == stamp_of(path("deep/er/out")));
  CHECK(list_folder(layout.results()).empty());
}

TEST_CASE_FIXTURE(JobSite, "a voided or closed attempt does not run") {
  const JobKey key = open({task("touch ran")});
  SUBCASE("voided") { spool.try_void(key); }
  SUBCASE("closed") { spool.close(key.token); }
  CHECK(finish(start(key)) == 0);
  CHECK(ended.empty());
  CHECK_FALSE(has("ran"));
  CHECK(log(key).empty());
}

TEST_CASE_FIXTURE(JobSite, "failures have a cause and a status") {
  struct Case {
    TaskSpec member;
    std::string cause;
    int status;
  };
  for (const Case& each : std::vector<Case>{
           {task("exit 3"), "exited with status 3", 3},
           {task("false | true; true"), "exited with status 1", 1},
           {task("echo $UNSET_NAME"), "exited with status 1", 1},
           {task("kill -KILL 0"), "was killed by signal 9 (Killed)", 137},
           {{.script = "true", .outputs = {{"a.png"}}}, "did not make its output `a.png`", 1},
           {{.script = "true", .inputs = {{"in"}}}, "cannot find its input `in`", 1},
           {{.script = "true", .outputs = {{"../", true}}}, "holds the workflow's folder", 1},
           {{.script = "truncate -s 65M big", .result_path = "big"}, "the limit is 64M", 1},
           {{.script = "sleep 600", .time_limit = Duration(0.1)}, "passed its time limit", 143},
       }) {
    CAPTURE(each.member.script);
    CHECK(finish(start(open({each.member}))) == each.status);
    CHECK(contains(ended.back().cause, each.cause));
    CHECK(ended.back().kind == (each.member.time_limit ? Kind::timeout : Kind::error));
  }
}

TEST_CASE_FIXTURE(JobSite, "a script starts clean") {
  environment.push_back("TMPDIR=/no/such/folder");
  std::swap(environment.front(), environment.back());
  const Descriptor leaked(::open("/dev/null", O_RDONLY));
  const Ended record = run(task(R"(
    cat; ls /proc/self/fd >fds; grep -E 'Sig(Blk|Ign)' /proc/self/status >signals
    printf %s "$TMPDIR" >tmp; mkdir -p "$TMPDIR/a/b"; chmod 500 "$TMPDIR/a")"));
  CHECK(record.kind == Kind::ok);
  CHECK(read("fds") == "0\n1\n2\n3\n");
  CHECK(read("signals") == "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");
  CHECK(is_gone(read("tmp")));
  CHECK(list_folder(layout.logs(record.job.token)).empty());
}

TEST_CASE_FIXTURE(JobSite, "a killed job's temporary folder is removed by the next job") {
  std::erase_if(environment, [](const std::string& entry) { return entry.starts_with("TMPDIR="); });
  environment.push_back("TMPDIR=" + path("tmp"));
  write("tmp/stint-00000000-1-1-others", "");
  const int pid = start(open({task("echo $$ >pid; exec sleep 600")}));
  const int script = number_in("pid");
  run(task("true"));
  CHECK(list_folder(path("tmp")).size() == 3);
  ::kill(pid, SIGKILL);
  finish(pid);
  wait_until([&] { return !is_running(script); });
  run(task("true"));
  CHECK(list_folder(path("tmp")).size() == 1);
}

TEST_CASE_FIXTURE(JobSite, "only a task's own outputs are removed") {
  write("data/precious", "1");
  write("old", "half");
  race_for_link(path("link"), "data");
  SUBCASE("a stranger's file stops the task before anything goes") {
    const Ended record = run({.id = "t/a", .script = "true", .outputs = {{"old", true}, {"link"}}});
    CHECK(contains(record.cause, "`--force t/a`"));
    CHECK(contains(record.cause, "`--accept t/a`"));
    CHECK_FALSE(record.exit_status);
    CHECK(record.outputs.empty());
    CHECK(read("old") == "half");
  }
  SUBCASE("a link is not followed") {
    const Ended record =
        run({.script = "mkdir link; echo new >>old", .outputs = {{"link/./", true}, {"old", true}}});
    CHECK(record.kind == Kind::ok);
    CHECK(read("old") == "new\n");
  }
  SUBCASE("a resumed attempt keeps them, and a result that is an output stays") {
    CHECK(run({.script = "echo >>old",
               .outputs = {{"old", true}},
               .result_path = "./old",
               .keep_outputs = true})
              .result == "half\n");
    CHECK(has("old"));
  }
  SUBCASE("a broken link is no output, but is the task's") {
    const Ended record = run({.script = "ln -s nowhere out", .outputs = {{"out"}}});
    CHECK(record.kind == Kind::error);
    CHECK(record.outputs.size() == 1);
  }
  CHECK(read("data/precious") == "1");
}

TEST_CASE_FIXTURE(JobSite, "a task waits for the right version of its input") {
  settings.file_wait = Duration(600);
  write("next", "fresh");
  write("in", "stale!");
  const timespec long_ago[2] = {{1, 0}, {1, 0}};
  ::utimensat(AT_FDCWD, path("in").c_str(), long_ago, 0);
  const JobKey key = open({{.script = "cp in out", .inputs = {{"in", stamp_of(path("next"))}}}});
  const int pid = start(key);
  wait_until([&] { return spool.claim_of(key).has_value(); });
  ::usleep(200000);
  std::rename(path("next").c_str(), path("in").c_str());
  finish(pid);
  CHECK(read("out") == "fresh");
}

TEST_CASE_FIXTURE(JobSite, "stragglers are killed, but a process substitution finishes") {
  const Ended record = run(task("setsid sleep 600 & echo $! >pid; echo hi > >(sleep 0.3; cat >out)"));
  CHECK(record.kind == Kind::ok);
  CHECK(read("out") == "hi\n");
  CHECK_FALSE(is_running(number_in("pid")));
  CHECK(log(record.job).empty());
}

TEST_CASE_FIXTURE(
    JobSite, "a reader that stalls with an output open is waited for, though a straggler holds its pipe") {
  protocol::TaskSpec spec = task("exec > >({ sleep 3 </dev/null; cat; } >out); sleep 600 & echo hi");
  spec.outputs = {{"out"}};
  CHECK(run(spec).kind == Kind::ok);
  CHECK(read("out") == "hi\n");
}

TEST_CASE_FIXTURE(JobSite, "a task is no success if the writer of its output has to be stopped") {
  protocol::TaskSpec spec = task("echo hi > >(sleep 600 >out)");
  spec.outputs = {{"out"}};
  spec.time_limit = Duration(3);
  const Ended record = run(spec);
  CHECK(record.kind == Kind::error);
  CHECK(contains(record.cause, "still worked on an output"));
}

TEST_CASE_FIXTURE(JobSite, "a monitor that is fed by a here-document is only a straggler") {
  protocol::TaskSpec spec = task("touch out; bash <<E &\nsleep 600 3<out\nE");
  spec.outputs = {{"out"}};
  CHECK(run(spec).kind == Kind::ok);
}

TEST_CASE_FIXTURE(JobSite, "peak memory is the task's own, summed over its processes" *
                               doctest::test_suite("unsanitized")) {
  constexpr std::int64_t mib = 1 << 20;
  // Each dd holds its buffer for as long as nobody reads the pipe.
  finish(start(
      open({task("dd if=/dev/zero of=/dev/null bs=60M count=1"),
            task("for i in 1 2 3; do { dd if=/dev/zero bs=30M count=1 || :; } | { read -rn1 -d ''; "
                 "touch $i; until [ -e 1 -a -e 2 -a -e 3 ]; do sleep 0.05; done; sleep 1.2; } & done; wait"),
            task("true"), task("cp /bin/sleep srun; ./srun 1")})));
  REQUIRE(ended.size() == 4);
  CHECK(ended[0].measurement.peak_bytes > 60 * mib);
  CHECK(ended[0].measurement.cpu > Duration(0));
  CHECK(ended[1].measurement.peak_bytes > 90 * mib);
  CHECK(ended[2].measurement.peak_bytes < 30 * mib);
  CHECK_FALSE(ended[3].measurement.peak_bytes);
}

TEST_CASE_FIXTURE(JobSite, "a stopped job interrupts its member and gives back the rest") {
  const JobKey key =
      open({task("true"), task("trap 'exit 0' TERM; sleep 600 & echo $! >pid; wait"), task("touch ran")});
  const int pid = start(key);
  const int sleeper = number_in("pid");
  wait_until([&] { return collect(), !started.empty() && started.back().member == 1; });
  CHECK(ended.size() == 1);
  SUBCASE("by SIGTERM") { ::kill(pid, SIGTERM); }
  SUBCASE("by revocation") { order(key, Order::Kind::revoke); }
  SUBCASE("by closing") { spool.close(key.token); }
  CHECK(finish(pid) != 0);
  REQUIRE(ended.size() == 3);
  CHECK(ended[1].kind == Kind::interrupted);
  CHECK(ended[2].kind == Kind::not_started);
  CHECK_FALSE(is_running(sleeper));
  CHECK_FALSE(has("ran"));
}

TEST_CASE_FIXTURE(JobSite, "under Slurm, a script that ends just before the job's SIGTERM is interrupted") {
  environment.insert(environment.end(), {"SLURM_JOB_ID=815", "SLURM_ARRAY_JOB_ID=812",
                                         "SLURM_ARRAY_TASK_ID=3", "SLURM_CPUS_PER_TASK=4"});
  for (const std::string ending : {"exit 1", "kill -CONT $PPID"}) {
    remove_tree(path("pid"));
    const int pid = start(open({task("echo $SRUN_CPUS_PER_TASK >cpus; echo $$ >pid; " + ending)}));
    const int script = number_in("pid");
    wait_until([&] { return !job::status_of(script); });
    ::kill(pid, SIGTERM);
    finish(pid);
    CHECK(ended.back().kind == Kind::interrupted);
  }
  CHECK(ended.back().job_id == "812_3");
  CHECK(read("cpus") == "4\n");
}

TEST_CASE_FIXTURE(JobSite, "a warning reaches the processes that handle it, and kills no other") {
  write("train", "trap 'exit 75' USR1; echo 1 >ready; while :; do sleep 0.05; done");
  for (const std::string script : {"sh train | cat", "trap 'echo bye' EXIT; sh train; true",
                                   "sh train & wait $!", "trap 'echo bye' EXIT; . ./train # USR1"}) {
    CAPTURE(script);
    remove_tree(path("ready"));
    const int pid = start(open({task(script)}));
    number_in("ready");
    ::kill(pid, SIGUSR1);
    CHECK(finish(pid) == 75);
  }
}

TEST_CASE_FIXTURE(JobSite, "a pack goes on after a failure, within its time") {
  settings.time_limit = Duration(600);
  const JobKey key = open({task("echo one; touch \"$TMPDIR/left\"; exit 2"),
                           {.script = "touch ran", .time_limit = Duration(601)},
                           task("ls \"$TMPDIR\"; echo two >/dev/stderr")});
  CHECK(finish(start(key)) == 1);
  REQUIRE(ended.size() == 3);
  CHECK(ended[0].exit_status == 2);
  CHECK(ended[1].kind == Kind::not_started);
  CHECK(ended[2].kind == Kind::ok);
  CHECK(log(key) == "one\ntwo\n");
  CHECK(ended[0].log_end == 4);
  CHECK(ended[2].log_begin == 4);
  CHECK(ended[2].log_end == 8);
}

TEST_CASE_FIXTURE(
    JobSite, "an idle worker takes more work, each task with a log of its own, and leaves nothing else") {
  environment.emplace_back("SLURM_JOB_ID=9");
  settings.idle = Duration(600);
  const JobKey key = open({task("true")});
  const int pid = start(key);
  await_records(1);
  give(key, 1, task("echo second"));
  await_records(2);
  CHECK(ended[1].job_id == "9");
  CHECK(log(key, ended[1].log) == "second\n");
  spool.close(key.token);
  CHECK(finish(pid) == 0);
  CHECK(list_folder(layout.logs(key.token)) == std::vector<std::string>{"0.1.log"});
  CHECK_FALSE(has_left);
}

TEST_CASE_FIXTURE(JobSite, "a worker that gets nothing says that it has left") {
  settings.idle = Duration(0.05);
  CHECK(finish(start(open({}))) == 0);
  CHECK(has_left);
}

TEST_CASE_FIXTURE(JobSite, "tasks run side by side, and what befalls one costs the others nothing") {
  settings.idle = Duration(600);
  settings.capacity = {2, Mebibytes(100), 2};
  settings.gpus = {"4", "7"};
  const JobKey key = open({});
  const int pid = start(key);
  const auto holder = [](const std::string& name) {
    TaskSpec spec =
        task(fmt::format("echo $CUDA_VISIBLE_DEVICES >gpu.{0}; echo $PPID >slot.{0}; setsid sleep 600 & "
                         "echo $! >stray.{0}; until [ -e go ]; do sleep 0.05; done",
                         name));
    spec.share = {1, Mebibytes(10), 1};
    spec.sharing.gpu.emplace();
    return spec;
  };
  give(key, 0, holder("a"));
  give(key, 1, holder("b"));
  give(key, 2, holder("c"));
  const int stray = number_in("stray.a");
  number_in("stray.b");
  CHECK(read("gpu.a") + read("gpu.b") == "4\n7\n");
  CHECK_FALSE(has("gpu.c"));
  Kind expected = Kind::interrupted;
  SUBCASE("its cancellation") { order(key, Order::Kind::cancel, 0); }
  SUBCASE("the death of its slot") {
    ::kill(number_in("slot.a"), SIGKILL);
    expected = Kind::lost;
  }
  CHECK(number_in("gpu.c") == 4);
  CHECK_FALSE(is_running(stray));
  CHECK(is_running(number_in("stray.b")));
  write("go", "");
  await_records(3);
  CHECK(ended[0].kind == expected);
  CHECK(ended[1].kind == Kind::ok);
  CHECK(ended[2].kind == Kind::ok);
  order(key, Order::Kind::revoke);
  finish(pid);
}

TEST_CASE_FIXTURE(JobSite, "a record that cannot be written is tried again") {
  settings.file_wait = Duration(600);
  // A file in the inbox's place fails the write as a full disk would.
  remove_tree(layout.inbox());
  write(layout.inbox(), "");
  const JobKey key = open({task("true")});
  const int pid = start(key);
  wait_until([&] { return is_gone(layout.log(key)); });
  ::usleep(100000);
  make_folders(path("inbox"));
  race_for_link(path("link"), path("inbox"));
  REQUIRE(std::rename(path("link").c_str(), layout.inbox().c_str()) == 0);
  CHECK(finish(pid) == 0);
  CHECK(ended.size() == 1);
}
