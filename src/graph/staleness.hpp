#pragma once

#include "fingerprint.hpp"
#include "stint/expr/evaluate.hpp"

namespace stint::graph {

/// Decides whether a task is done: whether this script made these outputs from these inputs.
/// Its methods throw Pending for a task that must first wait for the maker of a path.
class Staleness {
 public:
  explicit Staleness(Engine& engine) : engine_(engine) {}

  /// Why a finished task must run again. Empty if it need not, and then its record is brought up to date.
  /// Throws ExprError if it can neither count as done nor safely run.
  std::string why_stale(TaskIndex task, const Outline& now, Completion completion);
  /// Whether an attempt was at the work that the task is now.
  bool is_same_work(TaskIndex task, const Outline& now, const Fingerprint& attempt);
  /// Why a task cannot go on from the checkpoints of an attempt. Empty if it can. Throws ExprError where only
  /// the user can tell, as after an edit of its program.
  std::string why_start_afresh(TaskIndex task, const Outline& now, const Fingerprint& attempt);
  /// For `--accept`: lets it go on from them despite an edit. False if there has been none.
  bool accept_edit(TaskIndex task, const Outline& now, const Fingerprint& attempt);
  /// The fingerprint that the task would have, had it just run. It reads the inputs here.
  Fingerprint as_it_stands(TaskIndex task, const Outline& now);

 private:
  struct Verdict {
    std::string reason;
    bool is_certain = true;  ///< The workflow declares that the task depends on what changed.
    /// It holds only if there is no reason to run.
    std::optional<expr::ExprError> stop;
  };

  void compare_work(TaskIndex task, const Outline& now, const Fingerprint& before, Verdict& verdict);
  void compare_input(TaskIndex task, const Input& input, Verdict& verdict);
  void compare_source(TaskIndex task, const Input& input, Verdict& verdict);
  bool is_as_made(TaskIndex task, const Input& input);
  /// Returns the marks to save, or 0 if the outputs must be looked into again next time.
  Digest compare_outputs(TaskIndex task, const Outline& now, const Completion& before, Verdict& verdict);
  std::string name_changed_upstream(TaskIndex task) const;
  /// Gives a record from schema 1 its inputs.
  Fingerprint fill_in(TaskIndex task, const Outline& now);

  Engine& engine_;
};

}  // namespace stint::graph
