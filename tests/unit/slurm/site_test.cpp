#include <doctest/doctest.h>

#include "bench.hpp"
#include "fixture.hpp"
#include "slurm/arguments.hpp"
#include "slurm/job_rows.hpp"
#include "slurm/limits_text.hpp"
#include "slurm/site_text.hpp"

namespace stint::slurm {
namespace {

using testing::Bench;
using testing::fixture;

std::string words_of(const std::vector<JobLimit>& limits) {
  std::vector<std::string> words;
  for (const JobLimit& limit : limits) words.push_back(limit.rule + ":" + std::to_string(limit.most));
  return join(words, " ");
}

TEST_CASE("the limits that sacctmgr prints") {
  const Association association = parse_association(
      split("sub|here|sub|||only|1-02:00:00|billing=9,cpu=4,gres/gpu=1,mem=1.50T||cpu=100000|||0||", '|'));
  CHECK(association.default_qos == "only");
  CHECK(words_of(association.limits) ==
        "MaxWall:1560 MaxTRES:4 MaxTRES:1 MaxTRES:1572864 MaxTRESMins:100000 MaxSubmitJobs:0");
  CHECK(association.limits.back().words == "MaxSubmitJobs=0 of account `sub`");

  const auto qos = parse_qos("normal||||||||||||\nt|DenyOnLimit,OverPartQOS|00:30:00|||||0||||mem=1500M|\n");
  CHECK(qos.at(0).limits.empty());
  CHECK(qos.at(1).outranks_partition);
  CHECK(words_of(qos.at(1).limits) == "MaxWall:30 MaxJobs:0 MaxTRESPerUser:1500");
}

TEST_CASE("a partition is preemptible only if something can preempt it") {
  const auto preemptible = [](SiteFacts::Preemption preemption, const std::string& owners_mode) {
    const Cluster cluster =
        parse_cluster({.partitions = "PartitionName=low PriorityTier=1 PreemptMode=REQUEUE\n"
                                     "PartitionName=apart PriorityTier=1 PreemptMode=REQUEUE\n"
                                     "PartitionName=owners PriorityTier=9 PreemptMode=" +
                                     owners_mode + "\n",
                       .nodes = "low|idle|8|400|(null)|n1|(null)\nowners|idle|8|400|(null)|n1|(null)\n"
                                "apart|idle|8|400|(null)|n2|(null)\n"},
                      {.preemption = preemption});
    std::string names;
    for (const Partition& partition : cluster.partitions)
      names += partition.is_preemptible ? partition.name + " " : "";
    return names;
  };
  CHECK(preemptible(SiteFacts::Preemption::none, "OFF").empty());
  CHECK(preemptible(SiteFacts::Preemption::by_partition, "REQUEUE") == "low ");
  CHECK(preemptible(SiteFacts::Preemption::by_qos, "OFF") == "low apart ");
  CHECK(preemptible(SiteFacts::Preemption::by_qos, "REQUEUE").empty());
}

TEST_CASE("what nodes reserve for the system is not on offer") {
  const std::string nodes = "p|idle|8|400|(null)|n[1-2]|(null)\np|idle|8|900|(null)|m1|(null)\n";
  CHECK(sample_nodes(nodes) == std::vector<std::string>{"m1", "n1"});
  const Cluster cluster = parse_cluster({.partitions = "PartitionName=p\n",
                                         .nodes = nodes,
                                         .samples = "NodeName=n1 CPUEfctv=6 MemSpecLimit=100\n"},
                                        {});
  CHECK(cluster.nodes.at(0).mem == Mebibytes(900));
  CHECK(cluster.nodes.at(2).mem == Mebibytes(300));
  CHECK(cluster.nodes.at(2).cpus == 6);
}

TEST_CASE("a partition's accounts cover those below them") {
  ClusterTexts texts{.partitions =
                         "PartitionName=ours State=UP AllowAccounts=science\n"
                         "PartitionName=theirs State=UP AllowAccounts=arts\n"
                         "PartitionName=barred State=UP DenyAccounts=physics\n"
                         "PartitionName=down State=DOWN\nPartitionName=gone State=INACTIVE\n",
                     .identity = "uid=7(ada)\n",
                     .associations = "lab|c|lab|\n",
                     .accounts = "c|root|\nc|science|root\nc|physics|science\nc|lab|physics\n"};
  const auto open = [&] {
    std::string names;
    for (const Partition& partition :
         parse_cluster(texts, {.enforces_associations = true, .lists_cover_subaccounts = true}).partitions) {
      if (partition.usable || partition.is_last_resort)
        names += partition.name + (partition.usable ? " " : "? ");
    }
    return names;
  };
  CHECK(names_accounts(texts.partitions));
  CHECK(open() == "ours down? ");
  texts.accounts.clear();
  CHECK(open() == "ours? theirs? barred down? ");
}

TEST_CASE("memory from sbatch_args grows in the form in which it was given") {
  Request request = as_understood({.cpus = 4, .gpus = 2, .sbatch_args = {"--mem-per-cpu=1G", "-qlong"}});
  CHECK(request.mem == Mebibytes(4096));
  CHECK(request.qos == "long");
  request = {.mem = Mebibytes(400), .gpus = 2, .sbatch_args = {"--mem-per-gpu=100"}};
  CHECK(as_understood(request).mem == Mebibytes(200));
  CHECK(join(resource_arguments(request, true), " ") == "--mem-per-gpu=200M --gres=gpu:2");
  CHECK_FALSE(as_understood({.sbatch_args = {"--mem=0"}}).mem);
}

TEST_CASE("a job that Slurm itself holds can never start, and one that a person holds may") {
  const auto phase = [](const std::string& priority, const std::string& reason = "BadConstraints") {
    return parse_job_rows("5|PENDING|0||" + reason + "|N/A|p|N/A|" + priority +
                          "|lab|normal|cpu=1|stint:a:0000000000000001\n")
        .at(0)
        .status.phase;
  };
  CHECK(phase("0") == protocol::JobStatus::Phase::hopeless);
  CHECK(phase("0", "JobHeldAdmin") == protocol::JobStatus::Phase::held);
  CHECK(phase("0", "None") == protocol::JobStatus::Phase::held);
  CHECK(phase("70", "QOSNotAllowed") == protocol::JobStatus::Phase::hopeless);
  CHECK(phase("70") == protocol::JobStatus::Phase::pending);
}

TEST_CASE("readings of the cluster") {
  Bench bench;
  bench.scripts["scontrol"] = {{fixture("config")}, {fixture("partitions")}};
  bench.scripts["sinfo"] = {{fixture("sinfo"), 0, "", 8}};
  std::vector<Bench::Client*> seats;
  for (int i = 0; i < 30; ++i) seats.emplace_back(&bench.add())->executor->cluster(bench.now);
  const auto cluster = [&] { return seats.back()->executor->cluster(bench.now); };

  SUBCASE("are shared by controllers that start together, and renewed") {
    bench.run(10);
    for (const auto* client : seats) CHECK(client->executor->cluster(bench.now) != nullptr);
    CHECK(bench.calls["scontrol"].size() == 3);
    CHECK(bench.calls["sinfo"].size() == 1);
    bench.run(600);
    CHECK(cluster() == nullptr);
    bench.run(10);
    REQUIRE(cluster() != nullptr);
    CHECK(cluster()->reading == 1);
    CHECK(bench.calls["sinfo"].size() == 2);
  }
  SUBCASE("are taken over from a controller that stops") {
    bench.run(2);
    seats.front()->stopped = true;
    bench.run(16);
    CHECK(cluster() != nullptr);
  }
  SUBCASE("serve on while Slurm is down") {
    bench.run(700);
    bench.scripts["sinfo"] = {{"", 1, "down"}};
    cluster();
    bench.run(1);
    CHECK(cluster() != nullptr);
  }
  SUBCASE("have no nodes where those are private") {
    bench.scripts["sinfo"] = {{"", 1, "slurm_load_node: Access/permission denied"}};
    bench.run(2);
    REQUIRE(cluster() != nullptr);
    CHECK(cluster()->nodes.empty());
    CHECK(cluster()->partitions.size() == 3);
  }
}

TEST_CASE("SLURM_CLUSTERS says where jobs go, and which machines are read") {
  Bench bench;
  auto& client = bench.add({.clusters = "annex"});
  CHECK(client.executor->cluster_for({.sbatch_args = {"-Mfar"}}) == "far");
  client.executor->cluster(bench.now);
  client.executor->submit({}, bench.now);
  bench.run(2);
  for (const char* program : {"sbatch", "scontrol", "sinfo"})
    CHECK(contains(bench.calls[program].at(0).line, "--clusters=annex"));
}

TEST_CASE("a controller that stalls during a poll does not take Slurm for slow") {
  Bench bench;
  auto& client = bench.add({.queue_check_interval = Duration(5)});
  client.executor->watch({{{1}, "", "", 1, {0}}}, true, bench.now);
  bench.run(0.05);
  client.stopped = true;
  bench.run(30);
  client.stopped = false;
  bench.run(6);
  CHECK(bench.calls["squeue"].size() == 2);
}

}  // namespace
}  // namespace stint::slurm
