#include "stint/local/executor.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <set>

#include "stint/base/error.hpp"
#include "stint/job/process.hpp"
#include "stint/protocol/environment.hpp"
#include "stint/protocol/job_files.hpp"
#include "stint/protocol/shared_files.hpp"

namespace stint::local {
namespace {

using namespace protocol;
using Liveness = ProcessIdentity::Liveness;
using Phase = JobStatus::Phase;

constexpr const char* local_name = "local";
constexpr Duration view_interval{1};
constexpr Duration back_off{1};
constexpr Duration shortest_silence{2};

JobStatus running(JobKey job) { return {job, local_name, Phase::running}; }

JobStatus ended(JobKey job, Outcome outcome, std::string words, bool reports_visible = true) {
  return {job, local_name, Phase::ended, outcome, std::move(words), reports_visible};
}

JobStatus ended_with(JobKey job, int status) {
  if (WIFSIGNALED(status)) {
    const int signal = WTERMSIG(status);
    return ended(job, signal == SIGTERM ? Outcome::cancelled : Outcome::lost,
                 fmt::format("killed by signal {}", signal));
  }
  const int code = WEXITSTATUS(status);
  const bool was_stopped = code == 128 + SIGTERM || code == 128 + SIGINT || code == 128 + SIGHUP;
  const Outcome failure = was_stopped ? Outcome::cancelled : Outcome::error;
  return ended(job, code == 0 ? Outcome::ok : failure, fmt::format("exited with status {}", code));
}

class LocalExecutor final : public Executor {
 public:
  LocalExecutor(Layout layout, std::string binary, std::string batch_script)
      : layout_(std::move(layout)), binary_(std::move(binary)), batch_script_(std::move(batch_script)) {}

  /// A worker that has been let go tidies up first, and the run should not end before that.
  ~LocalExecutor() override {
    const auto is_leaving = [&](const auto& child) { return !watched_.contains(child.first); };
    for (const Instant end = steady_now() + Duration(2);
         std::ranges::any_of(children_, is_leaving) && steady_now() < end; ::usleep(500))
      reap();
  }

  bool ready(Instant now) override { return now >= ready_at_; }
  int largest_submission() const override { return 1; }

  void submit(const Submission& submission, Instant now) override {
    Reply reply{submission.token, Reply::Kind::accepted, local_name};
    try {
      start({submission.token, 0}, submission.is_on_each_node);
    } catch (const SystemError& error) {
      const int code = error.code();
      const bool may_pass = code == EAGAIN || code == ENOMEM || code == EMFILE || code == ENFILE;
      if (may_pass) ready_at_ = now + back_off;
      reply = {.token = submission.token,
               .kind = may_pass ? Reply::Kind::deferred : Reply::Kind::rejected,
               .words = fmt::format("this machine did not start a worker: {}", error.what()),
               .hint = error.hint()};
    }
    events_.emplace_back(std::move(reply));
  }

  void cancel(std::vector<Cancellation> jobs, Instant /*now*/) override {
    for (const Cancellation& cancellation : jobs) {
      const Token token = cancellation.token;
      for (const int element :
           cancellation.elements.empty() ? JobFiles::claimed_elements(layout_, token) : cancellation.elements)
        stop({token, element});
    }
    events_.emplace_back(Cancelled{});
  }

  void watch(std::vector<Watch> submissions, bool urgent, Instant now) override {
    watched_.clear();
    for (const Watch& submission : submissions) {
      for (const int element : submission.unfinished) watched_.insert({submission.token, element});
    }
    std::erase_if(finished_, [&](const auto& entry) { return !watched_.contains(entry.first); });
    std::erase_if(pulses_, [&](const auto& entry) { return !watched_.contains(entry.first); });
    std::erase_if(seen_alive_, [&](JobKey job) { return !watched_.contains(job); });
    if (urgent) next_view_ = now;
  }

  std::vector<ExecutorEvent> advance(Instant now) override {
    // While every watched job is a live child, a view would say nothing new.
    const auto is_child = [&](JobKey job) { return children_.contains(job); };
    if (reap() || (now >= next_view_ && !std::all_of(watched_.begin(), watched_.end(), is_child))) {
      events_.emplace_back(view(now));
      next_view_ = now + view_interval;
    }
    return std::exchange(events_, {});
  }

  bool busy() const override { return !events_.empty(); }

  const Cluster* cluster(Instant /*now*/, const std::string& /*name*/) override {
    if (cluster_.nodes.empty()) {
      const Resources machine = this_machine();
      cluster_.partitions.push_back({.name = local_name, .is_default = true});
      cluster_.nodes.push_back(
          {.name = host_name(), .cpus = machine.cpus, .mem = machine.mem, .partitions = {0}});
    }
    return &cluster_;
  }

  bool blames_memory(std::string_view /*log_tail*/) const override { return false; }
  CallCounts take_call_counts() override { return {}; }

 private:
  struct Child {
    int pid = 0;
    std::uint64_t started = 0;
  };

  /// What we last saw of the heartbeat of a job on another host.
  struct Pulse {
    std::string value;
    Instant since;
    Duration longest_silence;
    bool has_beaten = false;
  };

  void start(JobKey job, bool is_on_each_node) {
    make_folders(layout_.logs(job.token));
    const Descriptor log = open_file(layout_.log(job), O_WRONLY | O_CREAT | O_APPEND);
    // The state folder may be mounted with noexec, and a local job can just as well be this very program.
    const bool may_not_run = ::access(binary_.c_str(), X_OK) != 0 && errno == EACCES;
    const std::string binary = may_not_run ? "/proc/self/exe" : binary_;
    job::Command command{{binary, "__job", layout_.root(), job.token.text(), std::to_string(job.element)},
                         environment_};
    if (is_on_each_node) {
      command = {{find_program("bash").value_or("/bin/bash"), batch_script_, binary, layout_.root(),
                  job.token.text(), "each-node"},
                 {}};
      for (char** entry = environ; *entry != nullptr; ++entry) command.environment.emplace_back(*entry);
    }
    const int pid = job::spawn(command, log.get(), job::Tie::detached);
    children_.insert({job, Child{pid, job::status_of(pid).value_or(job::ProcessStatus{}).started}});
  }

  /// A worker on another host has its orders.
  void stop(JobKey job) {
    const auto claim = JobFiles(layout_, job).claim();
    const Liveness liveness = claim ? claim->process.liveness() : Liveness::elsewhere;
    if (liveness == Liveness::alive) ::kill(claim->process.pid, SIGTERM);
    if (liveness == Liveness::dead) job::kill_orphans(claim->process.pid, claim->process.started, false);
  }

  /// Whether any child has ended.
  bool reap() {
    return 0 < std::erase_if(children_, [&](const auto& entry) {
             const Child& child = entry.second;
             int status = 0;
             const int reaped = ::waitpid(child.pid, &status, WNOHANG);
             if (reaped == 0) return false;
             // If SIGCHLD is ignored, the kernel has thrown the status away.
             if (reaped < 0 || WIFSIGNALED(status)) job::kill_orphans(child.pid, child.started, reaped > 0);
             finished_.insert_or_assign(entry.first, ended_with(entry.first, status));
             return true;
           });
  }

  QueueView view(Instant now) {
    std::set<JobKey> jobs = watched_;
    for (const auto& [job, child] : children_) jobs.insert(job);
    for (const auto& [job, status] : finished_) jobs.insert(job);
    QueueView view{.not_before = now};
    for (const JobKey job : jobs) {
      if (children_.contains(job)) {
        view.jobs.push_back(running(job));
      } else if (const auto found = finished_.find(job); found != finished_.end()) {
        view.jobs.push_back(found->second);
      } else if (auto status = judge_by_claim(job, now)) {
        view.jobs.push_back(std::move(*status));
      }
    }
    return view;
  }

  std::optional<JobStatus> judge_by_claim(JobKey job, Instant now) {
    const JobFiles files(layout_, job);
    const auto claim = files.claim();
    if (!claim) return std::nullopt;
    const ProcessIdentity& process = claim->process;
    const Liveness liveness = process.liveness();
    const bool was_alive = seen_alive_.erase(job) > 0;
    if (liveness == Liveness::alive) {
      seen_alive_.insert(job);
      return running(job);
    }
    if (liveness == Liveness::dead) {
      job::kill_orphans(process.pid, process.started, was_alive);
      return finished_[job] = ended(job, Outcome::lost, fmt::format("process {} has ended", process.pid));
    }
    const std::string value = read_beat(files.heartbeat_path());
    auto pulse = pulses_.find(job);
    if (pulse == pulses_.end()) {
      const Duration file_wait = files.settings().value_or(WorkerSettings{}).file_wait;
      pulse = pulses_.emplace(job, Pulse{value, now, std::max(2 * file_wait, shortest_silence)}).first;
    }
    Pulse& known = pulse->second;
    if (known.value != value) known = {value, now, known.longest_silence, true};
    if (now - known.since >= known.longest_silence)
      return ended(job, Outcome::lost, fmt::format("no sign of life from {}", process.host), false);
    JobStatus status = running(job);
    status.is_presumed = !known.has_beaten;
    return status;
  }

  Layout layout_;
  std::string binary_;
  std::string batch_script_;
  std::vector<std::string> environment_ = task_environment();
  std::map<JobKey, Child> children_;
  std::map<JobKey, JobStatus> finished_;
  std::map<JobKey, Pulse> pulses_;
  std::set<JobKey> watched_;
  std::set<JobKey> seen_alive_;  ///< Adopted jobs, as of the last view.
  std::vector<ExecutorEvent> events_;
  Instant ready_at_ = Instant::min();
  Instant next_view_ = Instant::min();
  Cluster cluster_;
};

}  // namespace

std::unique_ptr<Executor> make_executor(Layout layout, std::string binary, std::string batch_script) {
  return std::make_unique<LocalExecutor>(std::move(layout), std::move(binary), std::move(batch_script));
}

}  // namespace stint::local
