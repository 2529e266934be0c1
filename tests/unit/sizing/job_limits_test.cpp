#include <doctest/doctest.h>

#include "stint/sizing/offers.hpp"

using namespace stint;
using namespace stint::sizing;
using namespace std::chrono_literals;
using Amount = JobLimit::Amount;
using Per = JobLimit::Per;

namespace {

JobLimit wall(int minutes, std::string owner) {
  return {Amount::minutes, Per::job, minutes, "MaxWall", std::move(owner)};
}

Cluster limited_site() {
  return {
      .partitions = {{.name = "main", .max_time = 10h},
                     {.name = "debug", .qos = "debug"},
                     {.name = "paused", .usable = false, .is_last_resort = true}},
      .nodes = {{"a", 8, Mebibytes(1000), {}, {}, {0, 1}},
                {"b", 8, Mebibytes(1000), {}, {}, {0}},
                {"c", 8, Mebibytes(5000), {}, {}, {0}, false},
                {"d", 64, Mebibytes(1000), {}, {}, {2}}},
      .default_account = "lab",
      .associations =
          {{"lab", "", "normal", {wall(120, "lab"), {Amount::mem, Per::job, 600, "MaxTRES", "lab's memory"}}},
           {"rich", "", "normal", {{Amount::cpus, Per::job_times_minutes, 800, "MaxTRESMins", "rich"}}}},
      .qos = {{"normal"},
              {"debug", false, {wall(15, "debug")}},
              {"long", false, {wall(300, "long")}},
              {"vip", true, {wall(900, "vip")}}}};
}

}  // namespace

TEST_CASE("a partition's QOS outranks the job's, which outranks the association") {
  const Market market(limited_site(), {}, {});
  CHECK(market.most_time({{.partition = "main"}}) == 120min);
  CHECK(market.most_time({{.partition = "main", .qos = "long"}}) == 300min);
  CHECK(market.most_time({{.partition = "debug", .qos = "long"}}) == 15min);
  CHECK(market.most_time({{.partition = "debug", .qos = "vip"}}) == 900min);
  CHECK(market.most_time({{.partition = "main", .qos = "vip"}}) == 10h);
  CHECK(market.most_time({{.cpus = 4, .partition = "main", .account = "rich"}}) == 200min);
}

TEST_CASE("a limit on a job's memory is shared among its nodes, and is named") {
  const Market market(limited_site(), {}, {});
  CHECK(market.most_memory({}) == Mebibytes(600));
  CHECK(market.most_memory({{.nodes = 2}}) == Mebibytes(300));
  CHECK(market.most_memory({.ignores_limits = true}) == Mebibytes(1000));
  CHECK(market.why_nothing_fits({{.mem = Mebibytes(700)}}) == "it passes the limit lab's memory");
  CHECK(market.limit_in_the_way({{.mem = Mebibytes(9000)}}) == nullptr);
}

TEST_CASE("a task that fits nowhere now is sent to where it may start later") {
  const Market market(limited_site(), {}, {});
  CHECK(market.best_hope({{.time = 30min}}).value().partition == "main");
  CHECK(market.best_hope({{.mem = Mebibytes(2000), .account = "rich"}}).value().mem == Mebibytes(5000));
  CHECK(market.best_hope({{.cpus = 64}}).value().partition == "paused");
  CHECK(market.best_hope({{.mem = Mebibytes(700)}}).has_value());
  CHECK_FALSE(market.best_hope({{.cpus = 65}}));
}

TEST_CASE("limits count even where the nodes are private") {
  Cluster cluster = limited_site();
  cluster.nodes.clear();
  const Market market(cluster, {}, {});
  CHECK(market.most_memory({{.partition = "main"}}) == Mebibytes(600));
  CHECK(market.most_time({{.cpus = 1, .nodes = 1, .partition = "main", .account = "rich"}}) == 10h);
}
