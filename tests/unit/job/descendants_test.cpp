#include "job/descendants.hpp"

#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <thread>

#include "stint/base/host.hpp"

using namespace stint;

TEST_CASE("a glance finds the processes that a full list does, and takes no thread for one") {
  const int script =
      job::spawn({{"/bin/sh", "-c", "sleep 60 & (sleep 60; :) & wait"}, {"PATH=/usr/bin:/bin"}},
                 STDERR_FILENO, job::Tie::dependent);
  job::Descendants descendants;
  descendants.begin(script, 0);
  std::promise<void> done;
  std::thread thread([finished = done.get_future()] {
    CHECK_FALSE(job::status_of(::gettid()));
    finished.wait();
  });
  const auto ids = [](const std::vector<job::ProcessStatus>& tree) {
    std::set<int> found;
    for (const job::ProcessStatus& process : tree) found.insert(process.pid);
    return found;
  };
  std::set<int> glanced;
  for (const Instant end = steady_now() + Duration(30); glanced.size() < 5 && steady_now() < end;)
    glanced = ids(descendants.glance());
  CHECK(glanced.size() == 5);
  CHECK(glanced == ids(descendants.list()));
  done.set_value();
  thread.join();
  ::kill(-script, SIGKILL);
  ::waitpid(script, nullptr, 0);
}

TEST_CASE("a glance skips a neighbour's script, but finds a child that has left its own script's group") {
  const auto start = [](const char* script) {
    return job::spawn({{"/bin/sh", "-c", script}, {"PATH=/usr/bin:/bin"}}, STDERR_FILENO,
                      job::Tie::dependent);
  };
  const job::ScriptGroups groups;
  job::Descendants own(groups);
  job::Descendants neighbours(groups);
  const int script = start("setsid sleep 60 & wait");
  const int other = start("exec sleep 60");
  neighbours.begin(other, 0);
  // Both are this process's children, so a glance that read the other would count it.
  own.begin(script, other);
  std::vector<job::ProcessStatus> tree;
  for (const Instant end = steady_now() + Duration(30);
       (tree.size() < 3 || tree.back().name != "sleep") && steady_now() < end;)
    tree = own.glance();
  REQUIRE(tree.size() == 3);
  CHECK(tree[1].pid == script);
  CHECK(tree[2].session == tree[2].pid);
  for (const int pid : {tree[2].pid, script, other}) {
    ::kill(pid, SIGKILL);
    ::waitpid(pid, nullptr, 0);
  }
  neighbours.begin(script, 0);
  CHECK_FALSE(groups.contains(other));
}
