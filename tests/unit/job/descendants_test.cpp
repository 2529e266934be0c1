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
