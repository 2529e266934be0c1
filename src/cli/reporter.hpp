#pragma once

#include <map>
#include <set>

#include "console.hpp"
#include "progress.hpp"
#include "stint/runner/session.hpp"

namespace stint::cli {

/// Tells of a run as it goes: live bars on a terminal, and elsewhere a few plain lines, however large the
/// run.
class Reporter final : public runner::Display {
 public:
  /// `greet` is called before anything is said.
  Reporter(Console& console, const graph::Graph& graph, runner::Session& session, std::function<void()> greet,
           std::function<void()> on_start);
  ~Reporter() override { block_.erase(); }

  /// The tasks that have succeeded under this controller.
  std::size_t tasks_run() const { return tasks_run_; }
  std::size_t tasks_restored() const { return tasks_restored_; }

  void started() override;
  std::optional<Duration> refresh(const controller::Controller& controller, Instant now) override;
  void submitted(const controller::Submission& submission) override;
  void attempt_ended(const controller::Attempt& attempt) override;
  void task_failed(graph::TaskIndex task, const controller::Attempt* last) override;
  void notice(const std::string& text) override;

 private:
  struct Times {
    Duration sum{0};
    double count = 0;
  };

  void say(Console::Level level, const std::string& text);
  /// `level` for the first few of a kind, and after that only for those who ask for detail.
  Console::Level rationed(Console::Level level, const std::string& kind, int allowed);
  std::vector<store::StepRecord> steps(const controller::Controller& controller) const;

  Console& console_;
  const graph::Graph& graph_;
  runner::Session& session_;
  std::function<void()> greet_;
  std::function<void()> on_start_;
  bool is_live_ = false;
  LiveBlock block_;
  Instant began_ = steady_now();
  Instant next_refresh_;
  std::string last_line_;
  std::map<std::string, int> said_;
  std::map<std::string, Instant> noticed_;
  std::map<std::string, Times, std::less<>> times_;
  std::size_t tasks_run_ = 0;
  std::size_t tasks_restored_ = 0;
};

}  // namespace stint::cli
