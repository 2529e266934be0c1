#include <doctest/doctest.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "slurm/environment.hpp"
#include "stint/base/host.hpp"
#include "stint/base/text.hpp"
#include "stint/slurm/commands.hpp"
#include "stint/slurm/shared_poll_folder.hpp"
#include "support/scratch_folder.hpp"

namespace stint::slurm {
namespace {

CommandResult next_result(Commands& commands) {
  for (const Instant deadline = steady_now() + Duration(60); steady_now() < deadline; ::usleep(1000)) {
    if (const auto results = commands.collect(); !results.empty()) return results.front();
  }
  FAIL("no command ended");
  return {};
}

CommandResult run(const std::vector<std::string>& argv) {
  const auto commands = make_commands();
  commands->start(argv);
  return next_result(*commands);
}

TEST_CASE("commands give their status and both streams") {
  const CommandResult result =
      run({"sh", "-c", "head -c 3000000 /dev/zero >&2; printf '<%s>' \"$@\"; exit 3", "sh", "a \"b\"", ""});
  CHECK(result.status == 3);
  CHECK(result.out == "<a \"b\"><>");
  CHECK(result.err.size() == 3000000);
  CHECK(run({"sh", "-c", "kill -9 $$"}).status == 128 + SIGKILL);
  CHECK(run({"no-such-program"}).status == CommandResult::not_started);
  CHECK(run({"cat"}).out.empty());
}

TEST_CASE("a command has its own process group, and gives no result once killed") {
  const std::string status = run({"cat", "/proc/self/stat"}).out;
  CHECK(split(status, ' ').at(0) == split(status, ' ').at(4));
  const auto commands = make_commands();
  commands->kill(commands->start({"sleep", "1000"}));
  const CommandId second = commands->start({"true"});
  CHECK(next_result(*commands).id == second);
  CHECK(commands->collect().empty());
}

TEST_CASE("variables that steer Slurm's programs do not reach them") {
  const auto names = {"SBATCH_WAIT", "SQUEUE_STATES", "SLURM_CLUSTERS", "SLURM_MEM_PER_CPU",
                      "SBATCH_RESERVATION"};
  for (const char* name : names) ::setenv(name, "x", 1);
  const std::string environment = run({"env"}).out;
  for (const std::string name : names) {
    CHECK(contains(environment, name + "=x") == (name == "SBATCH_RESERVATION"));
    ::unsetenv(name.c_str());
  }
}

TEST_CASE("a cluster is known by its settings, wherever their file is") {
  const testing::ScratchFolder folder;
  const auto identity = [&](const std::string& file, const std::string& text) {
    publish_file(folder / file, text, Durability::cached);
    ::setenv("SLURM_CONF", (folder / file).c_str(), 1);
    const Digest digest = cluster_identity();
    ::unsetenv("SLURM_CONF");
    return digest;
  };
  CHECK(identity("a", "ClusterName=x\nKillWait=5\n") == identity("b", "clustername=x # ours\n"));
  CHECK(identity("a", "ClusterName=x\nSlurmctldPort=1\n") !=
        identity("a", "ClusterName=x\nSlurmctldPort=2\n"));
  CHECK(identity("a", "") != identity("b", ""));
}

TEST_CASE("a folder serves as a poll folder, also after it was deleted") {
  const testing::ScratchFolder folder;
  const auto poll_folder = poll_folder_at(folder / "cache/poll_folder");
  CHECK(poll_folder->list().empty());
  CHECK(poll_folder->create("a"));
  CHECK(!poll_folder_at(folder / "cache/poll_folder")->create("a"));
  CHECK(!poll_folder->age("b"));
  CHECK(!poll_folder->read("b"));

  REQUIRE(run({"touch", "-d", "2 hours ago", folder / "cache/poll_folder/a",
               folder / "cache/poll_folder/.litter"})
              .status == 0);
  CHECK(poll_folder->age("a")->count() > 7000);
  poll_folder->touch("a");
  CHECK(poll_folder->age("a")->count() < 3600);
  CHECK(poll_folder->list() == std::vector<std::string>{"a"});
  poll_folder->remove("a");
  CHECK(list_folder(folder / "cache/poll_folder").empty());

  remove_tree(folder / "cache");
  poll_folder->touch("a");
  poll_folder->publish("b", "text");
  CHECK(poll_folder->read("b") == "text");
}

}  // namespace
}  // namespace stint::slurm
