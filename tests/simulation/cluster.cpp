#include "cluster.hpp"

#include "slurm/ranges.hpp"
#include "slurm/words.hpp"

namespace stint::simulation {
namespace {

using slurm::CommandResult;

constexpr const char* timed_out = "Socket timed out on send/recv operation";

std::string option(const std::vector<std::string>& argv, std::string_view name) {
  for (const std::string& argument : argv) {
    if (slurm::before(argument, '=') == name) return std::string(slurm::after(argument, '='));
  }
  return {};
}

int number(std::string_view text, int otherwise) { return slurm::parse_digits(text).value_or(otherwise); }

int array_size(const std::vector<std::string>& argv) {
  return 1 + number(slurm::before(slurm::after(option(argv, "--array"), '-'), '%'), 0);
}

CommandResult refusal(std::string_view words, std::string_view preface = "") {
  return {.status = 1,
          .err = fmt::format("{}sbatch: error: Batch job submission failed: {}\n", preface, words)};
}

std::string row(const Allocation& job, std::string_view state, std::string_view name) {
  return fmt::format("{}|{}|0|{}|None|{}\n", job.job_id, state, state == "PENDING" ? "" : "node", name);
}

}  // namespace

slurm::CommandId ModelCluster::start(const Argv& argv) {
  stage_.audit.command_starts(argv.front());
  const bool is_write = argv.front() == "sbatch" || argv.front() == "scancel";
  world_.controller_step("starting " + argv.front(), is_write);
  const slurm::CommandId id{++commands_};
  awaited_.insert(id);
  // A command may hang before Slurm acts on it, or after.
  const auto delay = [this] {
    return world_.strikes(&Faults::command_hangs) ? world_.dice.seconds(1, 300)
                                                  : world_.dice.seconds(0.01, 0.2);
  };
  world_.after(delay(), [this, argv, id, delay] {
    CommandResult result = execute(argv);
    result.id = id;
    world_.log("{} {}{}: {}", argv.front(), option(argv, "--array"),
               argv.front() == "scancel" ? argv.back() : "", printable(result.out + result.err, 2000));
    world_.after(delay(), [this, result] {
      if (awaited_.erase(result.id) > 0) results_.push_back(result);
    });
  });
  world_.controller_step("having started " + argv.front(), false);
  return id;
}

void ModelCluster::orphan_commands() {
  awaited_.clear();
  results_.clear();
}

CommandResult ModelCluster::execute(const Argv& argv) {
  const std::string& program = argv.front();
  if (program == "sbatch") return sbatch(argv);
  if (world_.strikes(&Faults::command_fails)) return {.status = 1, .err = timed_out};
  if (program == "squeue") return {.out = squeue()};
  if (program == "sacct") return sacct(argv);
  if (program == "scancel") scancel(argv);
  if (program == "sinfo") return {.out = "main|idle|64|256000|(null)|node|(null)\n"};
  if (program != "scontrol") return {};
  if (argv.back() == "partition")
    return {.out = "PartitionName=main Default=YES MaxTime=1-00:00:00 State=UP\n"};
  return {.out = fmt::format(
              "MaxArraySize = {}\nMinJobAge = {} sec\nAccountingStorageType = accounting_storage/{}\n",
              site_.largest_array, site_.min_job_age, site_.has_accounting ? "slurmdbd" : "none")};
}

CommandResult ModelCluster::sbatch(const Argv& argv) {
  const auto is_over_limit = [this, size = array_size(argv)] {
    const auto queued =
        std::count_if(jobs_.begin(), jobs_.end(), [](const Job& job) { return !job.ended_at; });
    return queued + size > site_.submit_limit;
  };
  if (array_size(argv) > site_.largest_array) return refusal("Invalid job array specification");
  if (world_.strikes(&Faults::sbatch_is_refused))
    return refusal("Unable to contact slurm controller (connect failure)");
  if (world_.strikes(&Faults::sbatch_times_out)) {
    // The job comes to exist at once, much later, or never.
    if (const double longest = world_.dice.one_of({0.01, 6.0, 400.0, 0.0}); longest > 0) {
      world_.after(world_.dice.seconds(0, longest), [this, argv, is_over_limit] {
        if (!is_over_limit()) enqueue(argv, false);
      });
    }
    return refusal(timed_out);
  }
  if (is_over_limit())
    return refusal("Job violates accounting/QOS policy", "sbatch: error: QOSMaxSubmitJobPerUserLimit\n");
  if (world_.strikes(&Faults::duplicate_job)) enqueue(argv, true);
  enqueue(argv, false);
  return {.out = arrays_.back().id + "\n"};
}

void ModelCluster::enqueue(const Argv& argv, bool is_duplicate) {
  Array& array = arrays_.emplace_back(Array{.id = std::to_string(100 + arrays_.size()),
                                            .name = option(argv, "--job-name"),
                                            .size = array_size(argv)});
  array.throttle = number(slurm::after(option(argv, "--array"), '%'), array.size);
  if (const int minutes = number(option(argv, "--time"), 0)) array.time_limit = std::chrono::minutes(minutes);
  world_.log("job {} ({}) is queued for {:.4}{}", array.id, array.name, argv.back(),
             is_duplicate ? ", as a duplicate" : "");
  const Duration wait = site_.queue_wait * world_.dice.fraction();
  for (int element = 0; element < array.size; ++element) {
    jobs_.push_back({&array,
                     {.job_id = array.size > 1 ? fmt::format("{}_{}", array.id, element) : array.id,
                      .key = {Token::parse(argv.back()).value(), element},
                      .mem_mib = number(slurm::before(option(argv, "--mem"), 'M'), 0),
                      .cpus = number(option(argv, "--cpus-per-task"), 1),
                      .is_duplicate = is_duplicate},
                     world_.now() + wait});
  }
  world_.after(wait, [this] { schedule(); });
}

void ModelCluster::scancel(const Argv& argv) {
  for (Job& job : jobs_) {
    for (const std::string& target : argv) {
      const auto elements = slurm::parse_elements(slurm::before(slurm::after(target, '['), ']'), 1000);
      const bool is_whole = target == job.array->id || target == "--name=" + job.array->name;
      const bool is_named = slurm::before(target, '_') == job.array->id && elements &&
                            std::count(elements->begin(), elements->end(), job.allocation.key.element) > 0;
      if (job.ended_at || (!is_whole && !is_named)) continue;
      job.leaves_no_trace = !is_whole && job.process == nullptr;
      kill_job(job, "CANCELLED", false);
    }
  }
}

std::string ModelCluster::squeue() const {
  std::string rows;
  for (const Job& job : jobs_) {
    const bool is_purged = world_.now() - job.ended_at.value_or(world_.now()) > Duration(site_.min_job_age);
    if (!is_purged && !job.leaves_no_trace) rows += row(job.allocation, job.state, job.array->name);
  }
  return rows;
}

CommandResult ModelCluster::sacct(const Argv& argv) const {
  if (!site_.has_accounting) return {.status = 1, .err = "Slurm accounting storage is disabled\n"};
  const std::string ids = "," + option(argv, "--jobs") + ",";
  std::string rows;
  for (const Job& job : jobs_) {
    if (job.leaves_no_trace || !contains(ids, "," + job.array->id + ",")) continue;
    const bool is_behind = job.ended_at && world_.now() - *job.ended_at < site_.accounting_lag;
    rows += row(job.allocation, is_behind ? "RUNNING" : job.state, job.array->name);
  }
  return {.out = rows};
}

void ModelCluster::schedule() {
  for (Job& job : jobs_) {
    if (running_ == site_.slots) return;
    const bool waits = job.process == nullptr && !job.ended_at && job.eligible_at <= world_.now();
    if (waits && job.array->running < job.array->throttle) run(job);
  }
}

void ModelCluster::while_running(Job& job, Duration delay, std::function<void()> event) {
  world_.after(delay, [&job, process = job.process, event = std::move(event)] {
    if (job.process == process) event();
  });
}

void ModelCluster::run(Job& job) {
  ++running_;
  ++job.array->running;
  job.state = "RUNNING";
  const std::size_t run = processes_.size();
  job.process = &processes_.emplace_back(stage_, job.allocation, [this, &job, run](const char* state) {
    if (job.process == &processes_[run]) end(job, state, false);
  });
  if (job.array->time_limit)
    while_running(job, *job.array->time_limit, [this, &job] { kill_job(job, "TIMEOUT", true); });

  const Duration some_time = world_.dice.seconds(0, world_.dice.one_of({2.0, 10.0, 60.0}));
  if (world_.strikes(&Faults::preemption)) {
    while_running(job, some_time, [this, &job] { kill_job(job, "PREEMPTED", true); });
  } else if (world_.strikes(&Faults::dead_node)) {
    while_running(job, some_time, [this, &job] {
      world_.log("the node of job {} dies", job.allocation.job_id);
      job.process->kill(ModelWorker::Kill::with_node, true);
      while_running(job, world_.dice.seconds(1, 300), [this, &job] { end(job, "NODE_FAIL", true); });
    });
  }
}

void ModelCluster::kill_job(Job& job, const char* state, bool is_fault) {
  if (job.process != nullptr)
    job.process->kill(world_.dice.chance(0.7) ? ModelWorker::Kill::with_warning : ModelWorker::Kill::outright,
                      is_fault);
  end(job, state, is_fault);
}

void ModelCluster::end(Job& job, const char* state, bool may_requeue) {
  if (std::exchange(job.process, nullptr) != nullptr) {
    --running_;
    --job.array->running;
  }
  // An admin or a site's policy can overrule `--no-requeue`.
  const bool is_requeued = may_requeue && world_.strikes(&Faults::duplicate_job);
  world_.log("job {} is {}{}", job.allocation.job_id, state, is_requeued ? ", and is requeued" : "");
  job.state = is_requeued ? "PENDING" : state;
  if (!is_requeued) job.ended_at = world_.now();
  world_.after(world_.dice.seconds(0, 1), [this] { schedule(); });
}

}  // namespace stint::simulation
