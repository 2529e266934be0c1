#include <doctest/doctest.h>

#include <random>

#include "bench.hpp"

namespace stint::slurm {
namespace {

using testing::Bench;

std::size_t most_calls_in(Bench& bench, double window) {
  std::vector<double> times;
  for (const auto& [program, calls] : bench.calls) {
    for (const testing::Call& call : calls) {
      if (program != "id") times.push_back(call.at);
    }
  }
  std::sort(times.begin(), times.end());
  std::ptrdiff_t most = 0;
  for (auto first = times.begin(); first != times.end(); ++first)
    most = std::max(most, std::upper_bound(first, times.end(), *first + window) - first);
  return static_cast<std::size_t>(most);
}

void submit_for(Bench& bench, const std::vector<Bench::Client*>& seats, double seconds) {
  for (const double end = bench.seconds() + seconds; bench.seconds() < end; bench.run(0.25)) {
    for (Bench::Client* client : seats) {
      if (!client->stopped && client->executor->ready(bench.now)) client->executor->submit({}, bench.now);
    }
  }
}

struct Budgeted : Bench {
  Budgeted() {
    scripts["sbatch"] = {{"1\n"}};
    scripts["scontrol"] = {{"MaxArraySize = 9\n"}};
  }
  Client& watcher(int calls_per_minute) {
    Client& client = add({.queue_check_interval = Duration(5), .calls_per_minute = calls_per_minute});
    client.executor->watch({{{1}, "1", "", 1, {0}}}, false, now);
    return client;
  }
};

TEST_CASE("controllers that stop and go keep to the budget together, and use it") {
  for (const int budget : {1, 2, 10}) {
    CAPTURE(budget);
    std::mt19937 random(budget);
    Budgeted bench;
    const std::vector seats{&bench.watcher(budget), &bench.watcher(budget), &bench.watcher(budget)};
    for (int round = 0; round < 40; ++round) {
      seats[1 + random() % 2]->stopped = random() % 3 == 0;
      submit_for(bench, seats, 30);
    }
    CHECK(most_calls_in(bench, 60) == budget);
    CHECK(bench.calls["sbatch"].size() >= 5 * budget);
    CHECK(bench.calls["squeue"].size() >= 2);
    CHECK(bench.poll_folder->list().size() < 10 + 6 * budget);
  }
}

TEST_CASE_FIXTURE(Budgeted, "a submission comes before another controller's poll") {
  watcher(1);
  Client& submitter = add({.calls_per_minute = 1});
  submit_for(*this, {&submitter}, 100);
  CHECK(calls["sbatch"].size() == 1);
  CHECK(calls["squeue"].empty());
}

TEST_CASE_FIXTURE(Budgeted, "only the user's cancel passes the budget") {
  Client& client = add({.calls_per_minute = 1});
  client.executor->ready(now);
  client.executor->cancel({{{1}, "7"}}, now);
  run(5);
  CHECK(calls["scancel"].empty());
  client.executor->cancel({{.token = {2}, .job_id = "8", .is_users_wish = true}}, now);
  run(2);
  CHECK(calls["scancel"].at(1).line == "scancel 8");
}

TEST_CASE_FIXTURE(Budgeted, "with no budget, controllers keep under Slurm's rate limit") {
  scripts["scontrol"] = {
      {"MaxArraySize = 9\nSlurmctldParameters = idle_on_node_suspend,rl_enable,rl_refill_rate=1\n"}};
  submit_for(*this, {&add(), &add(), &add()}, 200);
  CHECK(most_calls_in(*this, 20) <= 11);
  CHECK(calls["sbatch"].size() >= 80);
}

TEST_CASE_FIXTURE(Budgeted, "a scancel that is too slow is halved") {
  scripts["scancel"] = {{"", 0, "", 1e6}, {}};
  Client& client = add({.command_timeout = Duration(5)});
  client.executor->cancel({{{1}, "1"}, {{2}, "2"}, {{3}, "3"}, {{4}, "4"}}, now);
  run(10);
  CHECK(calls["scancel"].at(1).line == "scancel 3 4");
  CHECK(calls["scancel"].at(2).line == "scancel 1 2");
}

}  // namespace
}  // namespace stint::slurm
