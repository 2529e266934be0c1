#pragma once

#include "errors.hpp"

namespace stint::graph {

class OutputIndex;

/// The finished tasks whose files an evaluation has come across.
struct FileUses {
  Digest versions = 0;  ///< A sum over them, and over those that dynamic selectors found.
  // These hold only tasks of steps with `temp` outputs, since no other task can run again while it is being
  // read.
  std::vector<TaskIndex> temp_makers;
  std::vector<TaskIndex> other_makers;  ///< One of their kept outputs was named.
  /// The same as `temp_makers`, for the tasks in `after`. Many tasks can share such a group.
  std::vector<const Group*> temp_groups;
  bool looked_at_disk = false;

  void add(const FileUses& more);
};

/// A cached value, with the files that evaluating it came across. Those count again each time that it is
/// used.
struct KnownValue {
  expr::Value value;
  FileUses uses;
  bool used_upstream = false;
};

inline constexpr std::size_t most_results_noted = 3;

/// What one evaluation has come across.
struct Trace {
  TaskIndex waiter = nobody;  ///< The task that is made to wait if a value is not known yet.
  /// The evaluation is for no particular task, so whatever depends on one counts as not known yet.
  bool is_probe = false;
  /// Other tasks will run before this one, so what is on disk counts as not known yet.
  bool looks_ahead = false;
  /// With `looks_ahead`, `read` still answers for a file that is there and is not among these outputs.
  const OutputIndex* reads_ahead_of = nullptr;
  bool used_upstream = false;
  std::size_t depth = 0;       ///< Of `let`s within `let`s.
  std::size_t items_seen = 0;  ///< In the lists that were named: a measure of the work done.
  FileUses uses;
  std::size_t effects = 0;  ///< See expr::Scope::effects.
  /// If set, it collects the named outputs of tasks that have just run.
  std::optional<std::vector<std::string>> new_files;
  TaskIndex rerun_upstream = nobody;  ///< A task that it names, and that has just run.

  // For messages, since the last expression began.
  std::vector<std::pair<const expr::Node*, expr::Value>> values;
  std::vector<TaskIndex> results_read;
  std::vector<TaskIndex> results_unordered;  ///< The field that was read is NaN, or the like.
  std::vector<TaskIndex> results_absent;

  void begin_expression();
  /// Evaluates, and returns what that came across instead of adding it to this trace. `recall` adds it.
  KnownValue record(const std::function<expr::Value()>& evaluate);
  const expr::Value& recall(const KnownValue& known);
};

/// Evaluates on no task's behalf, so nothing waits or fails. Returns nothing if the value is not known.
template <class Evaluate>
auto if_known(Trace& trace, Evaluate evaluate) -> std::optional<decltype(evaluate())> {
  trace = {};
  try {
    return evaluate();
  } catch (const Error&) {
  } catch (const BadResult&) {
  } catch (const expr::Pending&) {
  } catch (const expr::Skipped&) {
  }
  return std::nullopt;
}

/// One level of a value that is defined in terms of others. Throws if there are too many.
class Descent {
 public:
  Descent(Trace& trace, Span use);
  Descent(const Descent&) = delete;
  ~Descent() { --depth_; }

 private:
  std::size_t& depth_;
};

/// While it exists, files that are named do not count as used. Naming an output after a file does not read
/// that file.
class NamingOutputs {
 public:
  explicit NamingOutputs(Trace& trace);
  NamingOutputs(const NamingOutputs&) = delete;
  ~NamingOutputs();

 private:
  FileUses& uses_;
  FileUses before_;
};

}  // namespace stint::graph
