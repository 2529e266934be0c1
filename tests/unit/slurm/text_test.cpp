#include <doctest/doctest.h>
#include <fmt/core.h>

#include "fixture.hpp"
#include "slurm/arguments.hpp"
#include "slurm/job_rows.hpp"
#include "slurm/ranges.hpp"
#include "slurm/replies.hpp"
#include "slurm/site_text.hpp"
#include "stint/base/text.hpp"

namespace stint::slurm {
namespace {

using testing::fixture;
using Kind = protocol::Reply::Kind;
using Phase = protocol::JobStatus::Phase;
using Strings = std::vector<std::string>;

JobRow row_of(const std::vector<JobRow>& rows, std::string_view id, int element = 0) {
  for (const JobRow& row : rows) {
    if (row.status.job_id == id && row.status.job.element == element) return row;
  }
  FAIL("no row for job " << std::string(id));
  return {};
}

TEST_CASE("a request becomes sbatch's arguments") {
  const auto line = [](const Request& request, bool per_cpu = false) {
    return join(resource_arguments(request, per_cpu), " ");
  };
  CHECK(line({}).empty());
  CHECK(line({.mem = Mebibytes(801), .cpus = 3}) == "--mem=801M --cpus-per-task=3");
  CHECK(line({.time = std::chrono::hours(48)}) == "--time=2880");
  CHECK(line({.gpus = 1, .gres = "scratch:100"}) == "--gres=gpu:1,scratch:100");
  CHECK(line({.gpus = 2, .gpu_type = "a100", .qos = "q", .sbatch_args = {"", "-H"}}) ==
        "--gres=gpu:a100:2 --qos=q -H");
  CHECK(line({.mem = Mebibytes(12288), .cpus = 24}, true) == "--mem-per-cpu=512M --cpus-per-task=24");
  CHECK(line({.mem = Mebibytes(1000), .nodes = 2, .ntasks = 6}, true) ==
        "--mem-per-cpu=334M --nodes=2 --ntasks=6");
}

TEST_CASE("log paths reach Slurm unexpanded") {
  const auto command = [](const std::string& root, int jobs) {
    return sbatch_command(
        {.token = {0xab}, .step = "s", .jobs = jobs, .throttle = 2, .warn_before_timeout = true},
        {.layout = protocol::Layout(root), .batch_script = "/b", .binary = "/x", .folder = "/w %j"});
  };
  CHECK(command("/a %j'", 5) == Strings{"sbatch", "--parsable", "--job-name=stint:s:00000000000000ab",
                                        "--output=/a %%j'/logs/00/00000000000000ab/%a.log",
                                        "--open-mode=append", "--no-requeue", "--export=ALL", "--chdir=/w %j",
                                        "--array=0-4%2", "--signal=B:USR1@120", "/b", "/x", "/a %j'",
                                        "00000000000000ab"});
  CHECK(command("/a\\b%j", 1)[3] == "--output=/a\\\\b%j/logs/00/00000000000000ab/0.log");
}

TEST_CASE("sbatch_args may not take over the job") {
  for (const char* argument : {"--job-name=x",
                               "--job=x",
                               "-Jx",
                               "--arr=1-3",
                               "-a1",
                               "--out=x",
                               "-Hox",
                               "-e",
                               "--requeue",
                               "--wait",
                               "-W",
                               "--wrap=true",
                               "--chdir=/",
                               "-D/",
                               "--test",
                               "--parsable",
                               "-Q",
                               "--export=NONE",
                               "script.sh",
                               ":",
                               "-",
                               "--",
                               "--reservation",
                               "--res",
                               "-p",
                               "-p gpu",
                               "--mem 4G"}) {
    CHECK_MESSAGE(refuse_sbatch_argument(argument).has_value(), std::string(argument));
  }
  for (const char* argument :
       {"", "-Mother", "--clusters=a", "--exclusive", "--exclude=n1", "--wait-all-nodes=1", "-H", "-pWoJa",
        "--nice", "--comment=--wait a", "--no-requeue", "--x11", "--reboot"}) {
    CHECK_MESSAGE(!refuse_sbatch_argument(argument).has_value(), std::string(argument));
  }
}

TEST_CASE("an id is found among a site's notices") {
  const auto reply = [](const char* out) {
    return judge_sbatch({{}, 0, out, "sbatch: 12 days left\n"}, {}, false).reply;
  };
  CHECK(reply("123;name\n").job_id == "123");
  CHECK(reply("123;name\n").cluster == "name");
  CHECK(reply("Project 4711 has used 83%\n77\n2024; see the news\n").job_id == "77");
  CHECK(reply("Submitted batch job 9\n").job_id == "9");
  CHECK(reply("4711\n77\n").kind == Kind::ambiguous);
  CHECK(reply("").kind == Kind::ambiguous);
}

TEST_CASE("each refusal has its kind") {
  const std::string failed = "sbatch: error: Batch job submission failed: ";
  const std::string policy =
      failed + "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)";
  const std::vector<std::pair<Kind, Strings>> table = {
      {Kind::ambiguous,
       {failed + "Socket timed out on send/recv operation",
        failed + "Zero Bytes were transmitted or received",
        failed + "Unable to contact slurm controller (receive failure)",
        failed + "Protocol authentication error", failed + "Something new", "Segmentation fault",
        "sbatch: Invalid --mem use is logged\n" + failed + "Socket timed out on send/recv operation"}},
      {Kind::deferred,
       {failed + "Unable to contact slurm controller (connect failure)", failed + "Requested nodes are busy",
        failed + "Unable to create job record, try again", failed + "Slurm backup controller in standby mode",
        failed + "Required partition not available (inactive or drain)",
        failed + "System submissions disabled", failed + "Rate limit exceeded, please retry later",
        failed + "I/O error writing script/environment to file"}},
      {Kind::over_limit,
       {"sbatch: error: QOSMaxSubmitJobPerUserLimit\n" + policy,
        "sbatch: error: AssocGrpSubmitJobsLimit\n" + policy,
        "sbatch: error: MaxSubmitJobsPerAccount\n" + policy, failed + "Resource temporarily unavailable"}},
      {Kind::rejected,
       {"sbatch: error: QOSMaxWallDurationPerJobLimit\n" + policy,
        failed + "Invalid partition name specified",
        failed + "No partition specified or system default partition", failed + "Access/permission denied",
        failed + "User's group not permitted to use this partition",
        failed + "Node count specification invalid", failed + "Requested node configuration is not available",
        failed + "More processors requested than permitted",
        failed + "Requested partition configuration not available now", failed + "Job dependency problem",
        failed + "Requested time limit is invalid (missing or exceeds some limit)",
        failed + "Time limit specification required, but not provided",
        failed + "Requested reservation is invalid", failed + "Invalid job array specification",
        "sbatch: error: Name a project\n" + failed + "Unspecified error",
        "sbatch: error: Invalid --time specification", "sbatch: unrecognized option '--bogus'",
        "sbatch: error: cli_filter plugin terminated with error",
        "sbatch: error: No cluster 'x' known by database."}},
  };
  for (const auto& entry : table) {
    for (const std::string& error : entry.second) {
      const auto reply =
          judge_sbatch({{}, 1, "", error + "\n"}, {.request = {.mem = Mebibytes(1)}}, false).reply;
      CHECK_MESSAGE(reply.kind == entry.first, error);
      CHECK_MESSAGE(reply.words.ends_with(error.substr(error.size() - 8)), error);
      CHECK(reply.hint.empty());
    }
  }
}

TEST_CASE("a site that refuses --mem is answered with a hint") {
  const CommandResult refusal{{}, 1, "", "sbatch: error: The --mem option is not supported here.\n"};
  const auto reply = judge_sbatch(refusal, {.request = {.mem = Mebibytes(12288)}}, false).reply;
  CHECK(reply.kind == Kind::rejected);
  CHECK(contains(reply.hint, "use_mem_per_cpu"));
}

TEST_CASE("squeue's and sacct's real output") {
  for (const char* name : {"squeue", "sacct"}) {
    INFO(std::string(name));
    const auto rows = parse_job_rows(fixture(name));
    CHECK(row_of(rows, "11").status.phase == Phase::ended);
    CHECK(row_of(rows, "11").status.job.token == protocol::Token{0xab});
    CHECK(row_of(rows, "3").status.words == "FAILED with exit status 3");
    CHECK(row_of(rows, "4").status.words == "FAILED: killed by signal 9");
    CHECK(contains(row_of(rows, "5").status.words, "log"));
    CHECK(!row_of(rows, "5").looks_refused);
    CHECK(row_of(rows, "7").looks_refused);
    CHECK(row_of(rows, "9").status.outcome == Outcome::timeout);
    CHECK(row_of(rows, "1", 5).status.outcome == Outcome::cancelled);
    CHECK(row_of(rows, "2", 4).status.phase == Phase::held);
    CHECK(rows.size() >= 22);
  }
  const auto rows = parse_job_rows(fixture("squeue"));
  CHECK(row_of(rows, "6").status.phase == Phase::hopeless);
  CHECK(row_of(rows, "10").status.phase == Phase::hopeless);
  CHECK(row_of(rows, "27").status.phase == Phase::pending);
  CHECK(!contains(own_lines(fixture("squeue")), "b.sh"));
}

TEST_CASE("states and reasons") {
  const std::vector<std::tuple<const char*, const char*, Phase>> table = {
      {"RESV_DEL_HOLD", "ReservationDeleted", Phase::held},
      {"NEVER_SEEN", "Why", Phase::held},
      {"PENDING", "QOSMaxCpuPerJobLimit", Phase::hopeless},
      {"PENDING", "InvalidAccount", Phase::held},
      {"PENDING", "QOSMaxJobsPerUserLimit", Phase::pending},
      {"PENDING", "BadConstraints", Phase::pending},
      {"COMPLETING", "None", Phase::running},
      {"PREEMPTED", "None", Phase::ended}};
  for (const auto& [state, reason, phase] : table) {
    const auto rows = parse_job_rows(fmt::format("5|{}|0||{}|stint:a:0000000000000001\n", state, reason));
    REQUIRE(rows.size() == 1);
    CHECK(rows[0].status.phase == phase);
    if (phase == Phase::held) CHECK(contains(rows[0].status.words, reason));
  }
}

TEST_CASE("ranges") {
  CHECK(parse_elements("1-3,7,10-20:5%2", 99) == std::vector{1, 2, 3, 7, 10, 15, 20});
  for (const char* bad : {"", "3-1", "1-5:0", "0-2147483647", "99999999999", "a"})
    CHECK(!parse_elements(bad, 99));
  CHECK(element_ranges({0, 1, 2, 5, 7, 8}) == Strings{"0-2", "5", "7-8"});
  CHECK(parse_hostlist("a,n[08-10],r[1-2]g[1,5]x", 99) ==
        Strings{"a", "n08", "n09", "n10", "r1g1x", "r1g5x", "r2g1x", "r2g5x"});
  CHECK(!parse_hostlist("n[1-50][1-50]", 99));
  CHECK(parse_job_rows("5_[1-2,4,1...|CANCELLED|0:0|||stint:a:0000000000000001\n").size() == 3);
}

TEST_CASE("the site's configuration") {
  const SiteFacts facts = parse_config(fixture("config")).value();
  CHECK(facts.largest_array == 1001);
  CHECK(facts.has_accounting);
  CHECK(facts.ended_jobs_stay.count() == 300);
  CHECK(parse_config("MaxArraySize = 0\n")->largest_array == 1);
  CHECK(parse_config("MaxArraySize = 900\nSchedulerParameters = a,max_array_tasks=50\n")->largest_array ==
        50);
  CHECK(!parse_config("Maintenance today\n"));
}

TEST_CASE("a partition's default memory is its own, or else the site's") {
  const Cluster cluster =
      parse_cluster({"PartitionName=a DefMemPerNode=UNLIMITED\nPartitionName=b DefMemPerNode=900\n"},
                    parse_config("MaxArraySize = 9\nDefMemPerCPU = 512\n").value());
  CHECK(cluster.partitions.at(0).default_mem.per_cpu == Mebibytes(512));
  CHECK(cluster.partitions.at(1).default_mem.per_node == Mebibytes(900));
  CHECK(!cluster.partitions.at(1).default_mem.per_cpu);
}

TEST_CASE("a real cluster's machines") {
  const Cluster cluster = parse_cluster({fixture("partitions"), fixture("sinfo")}, {});
  REQUIRE(cluster.partitions.size() == 3);
  CHECK(cluster.partitions[0].is_default);
  CHECK(cluster.partitions[1].max_time->count() == 2880);
  CHECK(!cluster.partitions[1].max_nodes);
  REQUIRE(cluster.nodes.size() == 4);
  CHECK(cluster.nodes[1].name == "gpu1");
  CHECK(cluster.nodes[1].gpus == std::vector<GpuSet>{{"a100", 2}});
  CHECK(cluster.nodes[1].mem == Mebibytes(64000));
}

TEST_CASE("a large cluster with closed partitions") {
  const ClusterTexts texts = {
      "PartitionName=all State=UP AllowGroups=lab\nPartitionName=vip State=UP AllowGroups=vip\n"
      "PartitionName=paid State=UP AllowAccounts=rich\nPartitionName=old State=DOWN\n",
      "all|idle|64|256000|gpu:a100:2(S:0,1),gpu:4,x:1|n[00001-10999]|ib,avx\nall|drained*|64|1|(null)|n11000|"
      "(null)\n"
      "vip|idle|64|256000|(null)|n[00001-00010]|ib\n",
      "uid=7(ada) gid=7(ada) groups=7(ada),9(lab)\n", "poor|here|poor|\nrich|there|rich|\n"};
  const Cluster cluster = parse_cluster(texts, {.cluster_name = "here", .enforces_associations = true});
  std::string usable;
  for (const Partition& partition : cluster.partitions) usable += partition.usable ? partition.name : "";
  CHECK(usable == "all");
  CHECK(cluster.default_account == "poor");
  REQUIRE(cluster.nodes.size() == 11000);
  CHECK(cluster.nodes[0].partitions.size() == 2);
  CHECK(cluster.nodes[0].gpus == std::vector<GpuSet>{{"a100", 2}, {"", 4}});
  CHECK(!cluster.nodes.back().up);
}

TEST_CASE("only Slurm's own words blame memory") {
  CHECK(log_blames_memory("slurmstepd-n1: error: Exceeded job memory limit\n"));
  CHECK(log_blames_memory("Detected 1 oom_kill event in StepId=4.batch"));
  CHECK(!log_blames_memory("line 1: 77 Killed ./render"));
}

}  // namespace
}  // namespace stint::slurm
