#include "probe.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <cmath>
#include <set>

#include "failures.hpp"
#include "stint/base/text.hpp"
#include "stint/data/read.hpp"
#include "stint/runner/session.hpp"

namespace stint::cli {
namespace {

using slurm::Finding;

// The job makes `ping` and counts tenths of a second until the controller's `pong` shows. That times a
// file's way there and back on one clock.
constexpr std::string_view probe_step = R"toml(
[steps.doctor]
mem = "100M"
time = "params.file_wait * 2s + 2min"
outputs = { tenths = "tenths" }
run = """
touch ping
tenths=0
until [ -e pong ] || [ "$tenths" -gt {{ ceil(params.file_wait * 20) }} ]; do
  sleep 0.1
  tenths=$((tenths + 1))
done
echo "$tenths" > {{ outputs.tenths }}
"""
)toml";

/// The probe goes where the user's jobs would, but asks for no more than it needs.
std::string probe_workflow(const workflow::Settings& settings) {
  const std::set<std::string_view> placing{"account", "partition", "qos", "constraint", "sbatch_args"};
  std::string text = fmt::format("[params]\nfile_wait = {0}\n[slurm]\nfile_wait = {0}\n[defaults]\n",
                                 format_number(settings.file_wait.count()));
  for (const workflow::Settings::Entry& entry : settings.entries) {
    if (entry.section != "defaults" || !placing.contains(entry.key)) continue;
    const std::string value = data::to_json(entry.value);
    if (value != "null" && !contains(value, "{{")) text += fmt::format("{} = {}\n", entry.key, value);
  }
  return text.append(probe_step);
}

class ScratchFolder {
 public:
  explicit ScratchFolder(std::string_view parent)
      : path_(join_path(parent, ".stint-doctor-" + to_hex(random_bits()))) {
    // A job runs what is put here.
    if (::mkdir(path_.c_str(), S_IRWXU) != 0) throw_system_error("create the folder", path_);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { try_remove_tree(path_); }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// Where the project keeps its state, or the nearest folder above that exists.
std::string home_of_state(const Project& project) {
  std::string folder(parent_of(project.layout().root()));
  while (!stamp_of(folder) && folder != parent_of(folder)) folder = std::string(parent_of(folder));
  return folder;
}

class Probe final : runner::Display {
 public:
  Probe(const Project& project, const workflow::Settings& settings)
      : settings_(settings),
        folder_(project.folder()),
        state_(home_of_state(project)),
        layout_(state_.path()),
        workflow_(
            workflow::load({.path = folder_.path() + "/doctor.toml", .text = probe_workflow(settings)})),
        session_(runner::Session::open(layout_, folder_.path(), settings, {})) {
    if (!session_) throw Error("the lock of a new state folder cannot be taken");
  }

  Finding check_lock() const {
    if (!protocol::Lock::try_acquire(layout_, Duration(1), {}))
      return {Finding::Level::ok, "locks", "a second controller is kept out of the state folder"};
    return {Finding::Level::problem, "locks", "a second controller is not kept out of the state folder",
            "keep state on another filesystem, with `--state-dir`"};
  }

  ProbeResult run(bool is_slurm, Duration patience) {
    const bool has_ended = control(is_slurm, patience);
    store::TaskRecord task;
    store::Archive(session_->store())
        .for_each_task("doctor", std::nullopt, [&](const store::TaskRecord& found) { task = found; });
    if (task.state == TaskState::done && ended_)
      return {{describe_success(*ended_), check_delay()}, false, stop_signal_};

    std::vector<Finding> findings{has_ended ? describe_failure(task) : describe_wait(task)};
    runner::RealEnvironment environment(*session_);
    const std::string trouble =
        runner::cancel(session_->store(), environment, folder_.path(), Duration(0), {});
    if (!trouble.empty())
      findings.push_back({Finding::Level::warning, "job", trouble, "cancel the job by hand"});
    return {findings, !has_ended, stop_signal_};
  }

 private:
  void started() override {}
  void submitted(const controller::Submission&) override {}
  void attempt_ended(const controller::Attempt& attempt) override { ended_ = attempt; }
  void task_failed(graph::TaskIndex, const controller::Attempt*) override {}
  void notice(const std::string& text) override { last_notice_ = text; }

  std::optional<Duration> refresh(const controller::Controller& /*controller*/, Instant now) override {
    if (!has_answered_ && fresh_stamp_of(folder_.path() + "/ping")) {
      publish_file(folder_.path() + "/pong", "", Durability::cached);
      has_answered_ = true;
    }
    waited_ = now - began_;
    has_failed_ = ended_ && ended_->outcome != Outcome::ok;
    return has_failed_ || waited_ >= patience_ ? std::nullopt : std::optional(Duration(0.1));
  }

  /// Returns whether the task, or its first attempt, has come to an end.
  bool control(bool is_slurm, Duration patience) {
    patience_ = patience;
    runner::RealEnvironment environment(*session_);
    const auto executor = is_slurm ? workflow::ExecutorKind::slurm : workflow::ExecutorKind::local;
    session_->store().begin_run({.started_at = wall_now(), .executor = executor}, false);
    graph::Graph graph(*workflow_, session_->files(), session_->store(), {.layout = layout_});
    const runner::Ending ending = runner::run(session_->store(), graph, environment, *this,
                                              session_->run_options(*workflow_, executor));
    stop_signal_ = environment.stop_signal();
    return ending != runner::Ending::stopped_by_signal || has_failed_;
  }

  Finding describe_success(const controller::Attempt& attempt) const {
    return {Finding::Level::ok, "job",
            fmt::format("{} ran on {}, which sees stint, the workflow's folder and the state folder",
                        attempt.job_id.empty() ? "a local job" : "job " + attempt.job_id, attempt.host),
            "start a workflow with `stint run`"};
  }

  Finding describe_failure(const store::TaskRecord& task) const {
    const std::string log = ended_ ? end_of_log(layout_, *ended_, 6) : "";
    const std::string cause = ended_ ? ended_->cause : task.reason;
    const bool was_refused = !ended_ || ended_->outcome == Outcome::rejected;
    return {Finding::Level::problem, "job",
            std::string(trim(fmt::format("the test job failed: {}\n{}{}", cause,
                                         task.detail.empty() ? "" : task.detail + "\n", log))),
            was_refused
                ? "set `account`, `partition` or `qos` under [defaults]; `stint offers` lists the partitions"
                : "keep the workflow and its state (`--state-dir`) on a filesystem that the nodes share"};
  }

  Finding describe_wait(const store::TaskRecord& task) const {
    const std::string why = task.reason.empty() ? last_notice_ : task.reason;
    return {Finding::Level::warning, "job",
            fmt::format("the test job had not ended after {}{}, so the nodes are unchecked",
                        format_duration(waited_), why.empty() ? "" : " (" + why + ")"),
            "try again with a longer `--wait`, or with a `--partition` that is less busy"};
  }

  Finding check_delay() const {
    const Duration delay(parse_number(trim(read_file(folder_.path() + "/tenths").value_or(""))).value_or(0) /
                         10);
    const std::string text =
        fmt::format("new files go from the job to here and back in {}; `file_wait` is {}",
                    delay < Duration(1) ? "under a second" : format_duration(delay),
                    format_duration(settings_.file_wait));
    if (delay <= std::max(settings_.file_wait, Duration(1))) return {Finding::Level::ok, "files", text};
    return {Finding::Level::warning, "files", text,
            fmt::format("set `file_wait = {}` or more under [slurm]", std::ceil(2 * delay.count()))};
  }

  const workflow::Settings& settings_;
  ScratchFolder folder_;
  ScratchFolder state_;
  protocol::Layout layout_;
  std::unique_ptr<const workflow::Workflow> workflow_;
  std::unique_ptr<runner::Session> session_;
  std::optional<controller::Attempt> ended_;
  std::string last_notice_;
  Instant began_ = steady_now();
  Duration patience_{0};
  Duration waited_{0};
  bool has_answered_ = false;
  bool has_failed_ = false;
  int stop_signal_ = 0;
};

}  // namespace

ProbeResult probe_site(const Project& project, const workflow::Settings& settings, bool is_slurm,
                       Duration patience) {
  std::vector<Finding> findings;
  try {
    Probe probe(project, settings);
    findings.push_back(probe.check_lock());
    ProbeResult result = probe.run(is_slurm, patience);
    result.findings.insert(result.findings.begin(), findings.front());
    return result;
  } catch (const DiagnosticError& error) {
    findings.push_back({Finding::Level::problem, "job", error.diagnostics().front().message,
                        "correct the setting; `stint config` shows where it comes from"});
  } catch (const Error& error) {
    findings.push_back({Finding::Level::problem, "state", error.what(),
                        error.hint().empty()
                            ? "work in a folder that you can write to, or move state with `--state-dir`"
                            : error.hint()});
  }
  return {findings};
}

}  // namespace stint::cli
