#pragma once

#include "tasks.hpp"

namespace stint::graph {

struct Engine;

/// The finished tasks whose files an evaluation has come across.
struct FileUses {
  Digest versions = 0;  ///< A sum over them, and over those that dynamic selectors found.
  // Only those of steps that have `temp` outputs, since only they can run again under a reader.
  std::vector<TaskIndex> temp_makers;
  std::vector<TaskIndex> other_makers;  ///< One of their kept outputs was named.
  bool looked_at_disk = false;

  void add(const FileUses& more);
};

/// A value that is kept, with what evaluating it came across, which counts again at each use.
struct KnownValue {
  expr::Value value;
  FileUses uses;
  bool used_upstream = false;
};

inline constexpr std::size_t most_results_noted = 3;

/// What one evaluation has come across.
struct Trace {
  TaskIndex waiter = nobody;  ///< Who waits for what is not known yet, if anyone.
  /// No task is meant, so whatever depends on one counts as not known yet.
  bool is_probe = false;
  /// Other tasks will run before this one, so what is on disk counts as not known yet.
  bool looks_ahead = false;
  /// With `looks_ahead`, `read` still answers for a file that is there and that no task of this graph makes.
  const Engine* reads_ahead_of = nullptr;
  bool used_upstream = false;
  std::size_t depth = 0;       ///< Of `let`s within `let`s.
  std::size_t items_seen = 0;  ///< In the lists that were named: a measure of the work done.
  FileUses uses;
  /// If set, it collects the outputs that are named of tasks that have just run.
  std::optional<std::vector<std::string>> new_files;
  TaskIndex rerun_upstream = nobody;  ///< A task that it names, and that has just run.

  // For messages, since the last expression began.
  std::vector<std::pair<const expr::Node*, expr::Value>> values;
  std::vector<TaskIndex> results_read;
  std::vector<TaskIndex> results_unordered;  ///< What was read of them is NaN, or the like.
  std::vector<TaskIndex> results_absent;

  void begin_expression();
  /// Evaluates, and notes what that alone came across. None of it counts until `recall`.
  KnownValue record(const std::function<expr::Value()>& evaluate);
  const expr::Value& recall(const KnownValue& known);
};

/// One level of a value that is defined in terms of others. Throws if there are too many.
class Descent {
 public:
  Descent(Trace& trace, Span use);
  Descent(const Descent&) = delete;
  ~Descent() { --depth_; }

 private:
  std::size_t& depth_;
};

/// While it lives, no file that is named counts as used: an output that is named after a file does not read
/// it.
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
