#pragma once

#include <unordered_map>
#include <utility>

#include "stint/graph/graph.hpp"

namespace stint::graph {

/// Collects what the user must be told: failures, mistakes, warnings and notices.
class Problems {
 public:
  /// Only so many errors, and so many clashes, are kept. One mistake can cause a million.
  static constexpr std::size_t most_kept = 20;

  void add_failure(TaskIndex task, Failure failure) { failures_[task] = std::move(failure); }
  void remove_failure(TaskIndex task) { failures_.erase(task); }
  /// Null unless the task has failed.
  const Failure* failure(TaskIndex task) const {
    const auto found = failures_.find(task);
    return found == failures_.end() ? nullptr : &found->second;
  }

  /// A mistake that has failed a task. `check` reports these.
  void add_error(Diagnostic error) { keep(errors_, std::move(error)); }
  const std::vector<Diagnostic>& errors() const { return errors_; }
  /// A mistake that stops a run before it starts.
  void add_clash(Diagnostic clash) { keep(clashes_, std::move(clash)); }
  const std::vector<Diagnostic>& clashes() const { return clashes_; }

  void warn(Diagnostic warning) {
    warnings_.emplace_back(std::move(warning)).severity = Diagnostic::Severity::warning;
  }
  const std::vector<Diagnostic>& warnings() const { return warnings_; }

  void notify(std::string notice) { notices_.push_back(std::move(notice)); }
  std::vector<std::string> take_notices() { return std::exchange(notices_, {}); }

 private:
  static void keep(std::vector<Diagnostic>& kept, Diagnostic diagnostic) {
    if (kept.size() < most_kept) kept.push_back(std::move(diagnostic));
  }

  std::unordered_map<TaskIndex, Failure> failures_;
  std::vector<Diagnostic> errors_;
  std::vector<Diagnostic> clashes_;
  std::vector<Diagnostic> warnings_;
  std::vector<std::string> notices_;
};

}  // namespace stint::graph
