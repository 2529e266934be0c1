// ReadyQueue, Placement and the ways of placing tasks, as the controller joins them to a real graph.
#include "bench.hpp"
#include "stint/base/text.hpp"

namespace stint::controller {
namespace {

using protocol::JobKey;
using protocol::Order;

struct Run : Bench, Observer {
  std::unique_ptr<const workflow::Workflow> workflow;
  std::optional<graph::Graph> graph;
  std::unique_ptr<Controller> controller;
  Options options{.machine = {2, Mebibytes(1000)}};

  void start(const std::string& text) {
    workflow = workflow::load({.path = scratch / "stint.toml", .text = text});
    store->begin_run({}, false);
    graph.emplace(*workflow, disk, *store, graph::Options{.layout = layout});
    controller = Controller::start(*graph, ports, *this, options, now);
    turn();
  }

  void turn(Duration later = Duration(0.1)) {
    now += later;
    for (int round = 0; round < 2; ++round) controller->turn(now, true);
    controller->check_invariants();
  }

  JobKey start_worker(std::size_t submission, int element, std::optional<protocol::Resources> capacity = {}) {
    const protocol::Submission& asked = scheduler.submitted.at(submission);
    const JobKey key{asked.token, element};
    claim(key);
    post(protocol::WorkerStarted{key, "812", "node", ports.wall_clock(), asked.request.time, capacity});
    turn();
    return key;
  }

  void end(JobKey key, int member, Duration wall = Duration(0.1)) {
    post(protocol::Ended{
        .job = key, .member = member, .job_id = "812", .measurement = {ports.wall_clock(), wall}});
    turn();
  }

  std::vector<std::string> tasks_sent(JobKey key) const {
    std::vector<std::string> ids;
    for (const Order& order : orders(key)) {
      if (order.kind == Order::Kind::run) ids.push_back(order.task.id);
    }
    return ids;
  }

  void submitted(const Submission& /*submission*/) override {}
  void attempt_ended(const Attempt& /*attempt*/) override {}
  void task_failed(graph::TaskIndex /*task*/, const Attempt* /*last*/) override {}
  void notice(const std::string& /*text*/) override {}
};

TEST_CASE_FIXTURE(Run, "a pack asks for its largest memory and its summed time, and small tasks go apart") {
  start(
      "[steps.a]\nforeach = 'm in [900, 1000, 950, 100]'\nmem = 'm * 1M'\ntime = 10\npack = 3\nrun = 'true'");
  REQUIRE(scheduler.submitted.size() == 2);
  CHECK(describe(scheduler.submitted[0].request) == "1000M, 30m");
  CHECK(describe(scheduler.submitted[1].request) == "100M, 10m");
}

TEST_CASE_FIXTURE(Run, "a job with `reuse` gets the next task only while that has the time") {
  start("[steps.a]\nforeach = 'i in range(3)'\nafter = 'a[i = i - 1]'\ntime = 1\nreuse = true\nrun = 'true'");
  const JobKey job = start_worker(0, 0);
  end(job, 0);
  CHECK(tasks_sent(job) == std::vector<std::string>{"a/1"});
  now += Duration(200);
  end(job, 1);
  CHECK(scheduler.submitted.size() == 2);
}

TEST_CASE_FIXTURE(Run, "on a shared GPU the large tasks go first, and small ones fill the gap") {
  options.venue = Venue::machine;
  options.machine = {8, Mebibytes(1000), 1};
  options.machine_gpus = {"0"};
  start(
      "[defaults]\nshare_gpu = true\nrun = 'true'\n[steps.small]\nforeach = 'i in range(9)'\ngpu_mem = '4G'\n"
      "[steps.large]\nforeach = 'i in range(9)'\ngpu_mem = '14G'");
  const JobKey key{machine.submitted.at(0).token};
  CHECK(tasks_sent(key).size() == 1);
  post(protocol::WorkerStarted{.job = key, .gpus = {{Mebibytes(39 * 1024)}}});
  turn();
  CHECK(join(tasks_sent(key), " ") == "large/0 large/1 small/0 small/1");
}

TEST_CASE_FIXTURE(Run, "a task that a crowded worker holds back goes to one that has room") {
  options.venue = Venue::machine;
  options.allocation_nodes = 2;
  start("[steps.a]\nforeach = 'i in range(2)'\nmem = 'learn(100M)'\nrun = 'true'");
  const JobKey crowded{machine.submitted.at(0).token, 0};
  const JobKey idle{crowded.token, 1};
  for (const JobKey key : {crowded, idle}) {
    post(protocol::WorkerStarted{
        .job = key, .started_at = ports.wall_clock(), .capacity = {{2, Mebibytes(500)}}});
    turn();
  }
  post(protocol::Started{.job = crowded, .member = 0, .started_at = ports.wall_clock()});
  turn(Duration(16));
  REQUIRE(orders(crowded).back().kind == Order::Kind::withdraw);
  post(protocol::Ended{crowded, 1, protocol::Ended::Kind::not_started});
  turn();
  CHECK(tasks_sent(idle) == std::vector<std::string>{"a/1"});
}

TEST_CASE_FIXTURE(Run, "short tasks are sent ahead, and taken back for a worker that has run dry") {
  start("[limits]\njobs = 2\n[steps.a]\nforeach = 'i in range(40)'\npack = 'auto'\nrun = 'true'");
  const JobKey slow = start_worker(0, 0);
  CHECK(tasks_sent(slow).size() == 1);
  end(slow, 0);
  const std::size_t held = tasks_sent(slow).size();
  CHECK(held > 5);
  const JobKey fast = start_worker(0, 1);
  for (int member = 0; static_cast<std::size_t>(member) < 40 - held; ++member) end(fast, member);
  CHECK(orders(slow).back().kind == Order::Kind::withdraw);
  post(protocol::Ended{slow, orders(slow).back().task.member, protocol::Ended::Kind::not_started});
  turn();
  CHECK(tasks_sent(fast).back() == tasks_sent(slow).back());
}

TEST_CASE_FIXTURE(Run,
                  "a worker is asked for once, large enough for each waiting task and for the step to come") {
  scheduler.machines = {.partitions = {{.name = "main", .is_default = true}},
                        .nodes = {{"n1", 16, Mebibytes(200'000), {}, {}, {0}}}};
  start(
      "[defaults]\nworkers = 'auto'\ntime = 10\n[workers.auto]\nmax = 1\n"
      "[steps.a]\nforeach = 'g in [1, 100]'\nmem = 'g * 1G'\nrun = 'true'\n"
      "[steps.b]\nforeach = 'i in range(3)'\nafter = 'a'\ncpus = 2\nmem = 100\nrun = 'true'");
  turn(Duration(10));
  REQUIRE(scheduler.submitted.size() == 1);
  CHECK(scheduler.submitted[0].request.cpus == 6);
  CHECK(scheduler.submitted[0].request.mem > Mebibytes(102'400));
  CHECK(scheduler.cancelled.empty());
}

TEST_CASE_FIXTURE(Run,
                  "a worker has the memory to keep its CPUs busy with large tasks, unless those are few") {
  scheduler.machines = {.partitions = {{.name = "main", .is_default = true}},
                        .nodes = {{"n1", 16, Mebibytes(200'000), {}, {}, {0}}}};
  int small = 0;
  std::int64_t large_at_once = 0;
  SUBCASE("few small tasks") { small = 20, large_at_once = 4; }
  SUBCASE("many small tasks") { small = 2000, large_at_once = 1; }
  start(
      fmt::format("[limits]\ncpus = 4\n[defaults]\nworkers = 'auto'\ntime = 10\n"
                  "[steps.large]\nforeach = 'i in range(6)'\nmem = 10000\nrun = 'true'\n"
                  "[steps.small]\nforeach = 'i in range({})'\nmem = 100\nrun = 'true'",
                  small));
  REQUIRE(scheduler.submitted.size() == 1);
  CHECK(scheduler.submitted[0].request.mem->count() / 10'000 == large_at_once);
}

TEST_CASE_FIXTURE(Run, "tasks fail if the limits leave no room for any worker of their table") {
  start("[limits]\ncpus = 4\n[workers.w]\nnodes = 2\n[steps.a]\nworkers = 'w'\ncpus = 4\nrun = 'true'");
  CHECK(scheduler.submitted.empty());
  CHECK(controller->is_finished());
}

TEST_CASE_FIXTURE(Run, "one worker serves this machine, and steps that wait for a pool go in turn") {
  options.venue = Venue::machine;
  start(
      "[limits]\nseat = 1\n[defaults]\nuses = { seat = 1 }\n[steps]\na.run = 'true'\nb.run = 'true'\nc.run = "
      "'true'");
  const JobKey worker{machine.submitted.at(0).token, 0};
  for (int member = 0; member < 3; ++member) {
    CHECK(std::ssize(tasks_sent(worker)) == member + 1);
    end(worker, member);
  }
  CHECK(machine.submitted.size() == 1);
  CHECK(controller->is_finished());
  CHECK(spool.open_tokens().empty());
}

}  // namespace
}  // namespace stint::controller
