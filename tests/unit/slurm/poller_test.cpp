#include <doctest/doctest.h>

#include <random>

#include "bench.hpp"
#include "fixture.hpp"

namespace stint::slurm {
namespace {

using namespace protocol;
using testing::Answer;
using testing::Bench;
using testing::fixture;

std::string row(const std::string& id, const std::string& state, std::uint64_t token = 1) {
  return id + "|" + state + "|0|n1|None|stint:a:" + Token{token}.text() + "\n";
}

/// A controller that waits for the lone job whose id and token are `number`.
Bench::Client& watcher(Bench& bench, double interval, std::uint64_t number = 1) {
  auto& client = bench.add({.queue_check_interval = Duration(interval)});
  client.executor->watch({{{number}, std::to_string(number), "", 1, {0}}}, false, bench.now);
  return client;
}

/// `ELEMENT:OUTCOME` for each of the token's jobs.
std::string summary(const QueueView& view, std::uint64_t token = 1) {
  std::vector<std::string> jobs;
  for (const JobStatus& job : view.jobs) {
    if (job.job.token != Token{token}) continue;
    jobs.push_back(std::to_string(job.job.element) + ":" +
                   std::string(job.phase == JobStatus::Phase::ended ? name_of(job.outcome) : "live"));
  }
  std::sort(jobs.begin(), jobs.end());
  return join(jobs, " ");
}

TEST_CASE("polls come only while something is watched, and an interval apart") {
  Bench bench;
  bench.scripts["squeue"] = {{"Maintenance in 12 days\n" + row("1", "RUNNING")}};
  auto& client = watcher(bench, 2);
  bench.run(12);
  CHECK(bench.calls["squeue"].size() == 5);
  CHECK(bench.calls["squeue"].at(0).at == 2);
  CHECK(bench.closest_calls("squeue") >= 2);
  CHECK(summary(client.heard<QueueView>().back()) == "0:live");
  client.executor->watch({}, false, bench.now);
  bench.run(20);
  CHECK(bench.calls["squeue"].size() == 5);
  CHECK(bench.calls["sacct"].empty());

  client.executor->watch({{{1}, "1", "far", 1, {0}}}, true, bench.now);
  bench.run(0.5);
  CHECK(contains(bench.calls["squeue"].back().line, "--clusters=far"));
  CHECK(client.heard<QueueView>().back().cluster == "far");
}

TEST_CASE("eight controllers poll as often as one, and each hears every answer") {
  Bench bench;
  bench.scripts["squeue"] = {{row("1", "RUNNING")}};
  std::vector<Bench::Client*> seats;
  for (int i = 0; i < 8; ++i) {
    seats.push_back(&watcher(bench, 3));
    bench.run(0.3);
  }
  bench.run(60);
  const auto& calls = bench.calls["squeue"];
  CHECK(calls.size() == 20);
  CHECK(bench.closest_calls("squeue") >= 3);
  for (const auto* client : seats) {
    const auto views = client->heard<QueueView>();
    REQUIRE(views.size() >= 19);
    for (std::size_t i = 0; i < views.size(); ++i)
      CHECK(views[i].not_before.time_since_epoch().count() <= calls[i].at);
  }
  CHECK(bench.poll_folder->list().size() <= 4);
}

TEST_CASE("the budget holds, and views are never older than they claim, while controllers stop and go") {
  for (unsigned seed = 0; seed < 10; ++seed) {
    INFO("seed " << seed);
    std::mt19937 random(seed);
    Bench bench;
    // Each answer names its call in the job's id.
    for (int i = 0; i < 200; ++i) {
      bench.scripts["squeue"].push_back({row(std::to_string(i), "RUNNING", 7), 0, "", 0.2 * (random() % 4)});
    }
    std::vector<Bench::Client*> seats;
    for (int i = 1; i <= 4; ++i) seats.push_back(&watcher(bench, 2, i));
    for (int i = 0; i < 60; ++i) {
      seats[1 + random() % 3]->stopped = random() % 2 == 0;
      bench.run(0.5 * (1 + random() % 6));
    }
    CHECK(bench.closest_calls("squeue") >= 2);
    CHECK(bench.calls["sacct"].size() <= bench.calls["squeue"].size());
    CHECK(seats[0]->heard<QueueView>().size() >= 10);
    for (const auto* client : seats) {
      for (const QueueView& view : client->heard<QueueView>()) {
        CHECK(view.not_before.time_since_epoch().count() <=
              bench.calls["squeue"].at(std::stoul(view.jobs.at(0).job_id)).at);
      }
    }
  }
}

TEST_CASE("a holder that stops stalls the others briefly, and a slow call is not repeated") {
  Bench bench;
  bench.scripts["squeue"] = {{"", 0, "", 100}, {row("1", "RUNNING")}};
  auto& holder = watcher(bench, 2);
  auto& other = watcher(bench, 2);
  bench.run(30);
  CHECK(bench.calls["squeue"].size() == 1);
  holder.stopped = true;
  bench.run(6);
  CHECK(other.heard<QueueView>().size() == 1);
}

TEST_CASE("failed polls prove nothing, are told once, and stretch the interval until Slurm recovers") {
  Bench bench;
  const Answer timed_out{"", 1, "slurm_load_jobs error: Socket timed out on send/recv operation\n"};
  const Answer cut_off{row("9", "RUNNING", 9) + "1|RUN"};
  bench.scripts["squeue"] = {timed_out, cut_off, {"", 0, timed_out.err}, timed_out, {row("1", "RUNNING")}};
  auto& client = watcher(bench, 2);
  bench.run(30);
  CHECK(client.heard<QueueView>().empty());
  CHECK(client.heard<Notice>().size() == 1);
  bench.run(10);
  const auto& calls = bench.calls["squeue"];
  CHECK(calls.at(4).at - calls.at(3).at >= 16);
  CHECK(calls.at(5).at - calls.at(4).at < 2.5);
}

TEST_CASE("a slow Slurm is asked less often") {
  Bench bench;
  bench.scripts["squeue"] = {{row("1", "RUNNING"), 0, "", 5}};
  watcher(bench, 2);
  bench.run(60);
  CHECK(bench.closest_calls("squeue") == doctest::Approx(25).epsilon(0.01));
}

TEST_CASE("accounting explains a job that squeue has dropped") {
  Bench bench;
  auto& client = watcher(bench, 2);
  std::string expected;
  std::size_t least_calls = 1;
  SUBCASE("in the same view") {
    bench.scripts["sacct"] = {{row("1", "TIMEOUT")}};
    expected = "0:timeout";
  }
  SUBCASE("unless it is off") {
    bench.scripts["sacct"] = {{"", 1, "Slurm accounting storage is disabled\n"}};
  }
  SUBCASE("unless it hangs") { bench.scripts["sacct"] = {{"", 0, "", 1e6}}; }
  SUBCASE("unless it lags, fails, or tells of a stranger with the same id") {
    bench.scripts["sacct"] = {
        {row("1", "RUNNING")}, {"", 1}, {row("1", "COMPLETED", 2) + "1|COMPLETED|0:0|n1|None|old\n"}};
    least_calls = 9;
  }
  bench.run(20);
  CHECK(bench.calls["sacct"].size() == least_calls);
  REQUIRE(client.heard<QueueView>().size() >= 3);
  for (const QueueView& view : client.heard<QueueView>()) CHECK(summary(view) == expected);
}

TEST_CASE("controllers share one sacct call, and none takes its cancelled job for lost") {
  Bench bench;
  bench.scripts["sacct"] = {{row("1", "RUNNING")}, {row("1", "RUNNING") + row("2", "CANCELLED by 7", 2)}};
  watcher(bench, 2, 1);
  auto& second = watcher(bench, 2, 2);
  bench.run(5.5);
  REQUIRE(bench.calls["sacct"].size() == 2);
  CHECK(contains(bench.calls["sacct"][1].line, "--jobs=1,2 "));
  CHECK(summary(second.heard<QueueView>().at(0), 2) == "0:cancelled");
}

TEST_CASE("real listings of cancelled elements and refused submissions") {
  Bench bench;
  bench.scripts["scontrol"] = {{fixture("config")}};
  bench.scripts["sbatch"] = {{"2\n"}};
  bench.scripts["squeue"] = {{fixture("squeue")}};
  auto& client = bench.add({.queue_check_interval = Duration(2)});
  client.executor->ready(bench.now);
  bench.run(1);
  client.executor->submit({.token = {0xa2}, .jobs = 6}, bench.now);
  bench.run(1);
  client.executor->watch({{{0xa2}, "2", "", 6, {0, 1, 2, 3, 4, 5}},
                          {{0xac}, "24", "", 3, {0, 1, 2}},
                          {{0xae}, "", "", 3, {0, 1, 2}}},
                         false, bench.now);
  bench.run(3);
  const QueueView view = client.heard<QueueView>().at(0);
  CHECK(summary(view, 0xa2) == "0:live 1:cancelled 2:cancelled 3:cancelled 4:live 5:cancelled");
  CHECK(summary(view, 0xac) == "0:cancelled 1:cancelled 2:cancelled");
  CHECK(summary(view, 0xae).empty());
}

TEST_CASE("an element that may have run and been purged is not taken for cancelled") {
  Bench bench;
  bench.scripts["scontrol"] = {{"MaxArraySize = 9\nMinJobAge = 2 sec\n"}};
  bench.scripts["squeue"] = {{row("1_[0-1]", "PENDING")}, {row("1_1", "PENDING") + row("5_1", "RUNNING")}};
  auto& client = bench.add({.queue_check_interval = Duration(2)});
  client.executor->ready(bench.now);
  client.executor->watch({{{1}, "1", "", 2, {0, 1}}}, false, bench.now);
  bench.run(5);
  CHECK(summary(client.heard<QueueView>().at(1)) == "1:live 1:live");
}

TEST_CASE("a poll folder that cannot be written is replaced by a private one") {
  Bench bench;
  bench.poll_folder = poll_folder_at("/dev/null/cache");
  bench.scripts["squeue"] = {{row("1", "RUNNING")}};
  auto& client = watcher(bench, 2);
  bench.run(10);
  CHECK(client.heard<Notice>().size() == 1);
  CHECK(client.heard<QueueView>().size() == 4);
}

}  // namespace
}  // namespace stint::slurm
