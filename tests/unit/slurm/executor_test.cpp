#include <doctest/doctest.h>

#include "bench.hpp"
#include "fixture.hpp"

namespace stint::slurm {
namespace {

using namespace protocol;
using testing::Answer;
using testing::Bench;
using testing::fixture;

Answer refusal(const std::string& error) {
  return {"", 1, "sbatch: error: Batch job submission failed: " + error + "\n"};
}

/// Waits until the executor is ready, submits, and waits for the reply.
Reply submit(Bench& bench, Bench::Client& client, const Submission& submission) {
  while (!client.executor->ready(bench.now)) bench.run(0.05);
  client.executor->submit(submission, bench.now);
  CHECK(!client.executor->ready(bench.now));
  client.events.clear();
  while (client.heard<Reply>().empty()) bench.run(0.05);
  return client.heard<Reply>().front();
}

TEST_CASE("submissions keep to the rate after a burst") {
  Bench bench;
  bench.scripts["sbatch"] = {{"1\n", 0, "", 0}};
  auto& client = bench.add({.submit_rate = 0.5});
  for (int i = 0; i < 40; ++i) submit(bench, client, {});
  const auto& calls = bench.calls["sbatch"];
  CHECK(calls[19].at < 2);
  CHECK(calls[39].at - calls[0].at == doctest::Approx(40).epsilon(0.01));
  CHECK(client.executor->take_call_counts() == CallCounts{{"sbatch", 40}, {"scontrol", 1}});
  CHECK(client.executor->take_call_counts().empty());
}

TEST_CASE("failures are waited out with a bounded back-off") {
  Bench bench;
  bench.scripts["sbatch"] = {refusal("Unable to contact slurm controller (connect failure)")};
  auto& client = bench.add();
  for (int i = 0; i < 10; ++i) CHECK(submit(bench, client, {}).kind == Reply::Kind::deferred);
  const auto& calls = bench.calls["sbatch"];
  CHECK(calls[1].at - calls[0].at < 5);
  CHECK(calls[9].at - calls[8].at >= 30);
  CHECK(calls[9].at - calls[8].at < 61);
  bench.scripts["sbatch"] = {{"1\n"}};
  submit(bench, client, {});
  CHECK(client.executor->ready(bench.now));
}

TEST_CASE("an unknown error that persists is a refusal, and a time-out never is") {
  for (const std::string words :
       {"The moon is in the wrong phase", "Socket timed out on send/recv operation"}) {
    Bench bench;
    bench.scripts["sbatch"] = {refusal(words)};
    auto& client = bench.add();
    for (int i = 0; i < 5; ++i) CHECK(submit(bench, client, {}).kind == Reply::Kind::ambiguous);
    bench.run(180);
    CHECK(submit(bench, client, {}).kind ==
          (words.starts_with("Socket") ? Reply::Kind::ambiguous : Reply::Kind::rejected));
  }
}

TEST_CASE("a hung sbatch is ambiguous, and its job can be cancelled by name") {
  Bench bench;
  bench.scripts["sbatch"] = {{"1\n", 0, "", 1e6}};
  auto& client = bench.add({.command_timeout = Duration(7)});
  const Reply reply = submit(bench, client, {{5}, "train", {.sbatch_args = {"-Mfar"}}});
  CHECK(reply.kind == Reply::Kind::ambiguous);
  CHECK(contains(reply.words, "(sbatch gave no answer in 7s)"));
  client.executor->cancel({{{5}, "", reply.cluster, {}, "train"}}, bench.now);
  bench.run(1);
  CHECK(bench.calls["scancel"].at(0).line.starts_with("scancel --clusters=far "));
  CHECK(bench.calls["scancel"].at(0).line.ends_with("--name=stint:train:0000000000000005"));
  CHECK(client.heard<Cancelled>().at(0).left.empty());
}

TEST_CASE("the size of arrays") {
  Bench bench;
  bench.scripts["scontrol"] = {{"MaxArraySize = 400\n"}};
  bench.scripts["sbatch"] = {refusal("Invalid job array specification")};
  SUBCASE("is read once for all controllers, and shrinks on a refusal") {
    submit(bench, bench.add(), {});
    auto& client = bench.add();
    CHECK(client.executor->ready(bench.now));
    CHECK(client.executor->largest_submission() == 400);
    CHECK(bench.calls["scontrol"].size() == 1);
    CHECK(submit(bench, client, {.jobs = 400}).kind == Reply::Kind::deferred);
    CHECK(client.executor->largest_submission() == 200);
  }
  SUBCASE("is not waited for long") {
    bench.scripts["scontrol"] = {{"", 0, "", 1e6}};
    submit(bench, bench.add(), {});
    CHECK(bench.seconds() < 4);
  }
  SUBCASE("is one where a backslash would merge the logs") {
    auto& client = bench.add({.layout = Layout("/a\\b")});
    bench.run(1);
    CHECK(client.executor->largest_submission() == 1);
    CHECK(client.heard<Notice>().size() == 1);
  }
}

TEST_CASE("the cluster is read on demand, through failures, and once for all controllers") {
  Bench bench;
  bench.scripts["scontrol"] = {{fixture("config")}, {fixture("partitions")}};
  bench.scripts["sinfo"] = {{"", 1, "down"}, {"", 1, "down"}, {fixture("sinfo")}};
  bench.scripts["id"] = {{"uid=7(ada) gid=7(ada)\n"}};
  bench.scripts["sacctmgr"] = {{"lab|sandbox|lab|\n"}};
  auto& first = bench.add();
  bench.run(5);
  CHECK(bench.calls.empty());
  CHECK(first.executor->cluster(bench.now) == nullptr);
  bench.run(10);
  REQUIRE(first.executor->cluster(bench.now) != nullptr);
  CHECK(first.heard<Notice>().size() == 1);
  auto& second = bench.add();
  REQUIRE(second.executor->cluster(bench.now) != nullptr);
  CHECK(second.executor->cluster(bench.now)->nodes.size() == 4);
  CHECK(second.executor->cluster(bench.now)->default_account == "lab");
  CHECK(second.executor->take_call_counts().empty());
}

TEST_CASE("cancelling") {
  Bench bench;
  auto& client = bench.add();
  const Answer timed_out{
      "", 1, "scancel: error: Kill job error on job id 1: Socket timed out on send/recv operation\n"};
  std::vector<Cancellation> hundreds;
  for (std::uint64_t i = 1; i <= 500; ++i) hundreds.push_back({{i}, std::to_string(i)});

  SUBCASE("goes by cluster, and names elements of arrays only") {
    client.executor->watch({{{3}, "9", "", 1, {0}}}, false, bench.now);
    client.executor->cancel(
        {{{1}, "7"}, {{2}, "8", "", {0, 1, 2, 5}}, {{3}, "9", "", {0}}, {{4}, "7", "far"}}, bench.now);
    bench.run(1);
    CHECK(bench.calls["scancel"].at(0).line == "scancel 7 8_[0-2,5] 9");
    CHECK(bench.calls["scancel"].at(1).line == "scancel --clusters=far 7");
  }
  SUBCASE("tries again, and takes ended jobs for cancelled") {
    bench.scripts["scancel"] = {
        timed_out, {"", 1, "scancel: error: Kill job error on job id 1: Invalid job id specified\n"}};
    client.executor->cancel(hundreds, bench.now);
    bench.run(5);
    CHECK(bench.calls["scancel"].size() == 4);
    CHECK(client.heard<Cancelled>().at(0).left.empty());
  }
  SUBCASE("gives up and names what is left") {
    bench.scripts["scancel"] = {{}, timed_out};
    client.executor->cancel(hundreds, bench.now);
    bench.run(30);
    CHECK(client.heard<Cancelled>().at(0).left.size() == 300);
    CHECK(contains(client.heard<Cancelled>().at(0).words, "Socket timed out"));
  }
  SUBCASE("finds an earlier controller's job by its token") {
    bench.scripts["squeue"] = {{fixture("squeue")}};
    client.executor->cancel({{{0xa2}}, {{0x99}}}, bench.now);
    bench.run(100);
    CHECK(bench.calls["scancel"].at(0).line == "scancel 2");
    CHECK(bench.calls["squeue"].size() == 1);
    CHECK(client.heard<Cancelled>().at(0).left.empty());
  }
  SUBCASE("does not search for ever") {
    bench.scripts["squeue"] = {{"", 1}};
    client.executor->cancel({{{0xa2}}}, bench.now);
    bench.run(61);
    CHECK(client.heard<Cancelled>().at(0).left.size() == 1);
  }
  SUBCASE("nothing") {
    client.executor->cancel({}, bench.now);
    bench.run(1);
    CHECK(bench.calls.empty());
  }
  CHECK(client.heard<Cancelled>().size() == 1);
  CHECK(!client.executor->busy());
}

}  // namespace
}  // namespace stint::slurm
