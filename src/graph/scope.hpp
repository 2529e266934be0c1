#pragma once

#include "engine.hpp"

namespace stint::graph {

/// What `task` stands for, and who answers `learn`.
struct Grant {
  const Request* request = nullptr;
  /// The amounts before this one are in `request`.
  std::size_t amounts_known = workflow::amount_keys().size();
  int attempt = 1;
  Learner* learner = nullptr;
  /// The request is not known yet.
  bool is_stand_in = false;
};

/// The names that one task or branch sees. With `nobody`, those that [let] sees.
class TaskScope final : public expr::Scope {
 public:
  TaskScope(Engine& engine, TaskIndex task, Grant grant = {}) : engine_(engine), task_(task), grant_(grant) {}

  expr::Value lookup(const expr::Node& name) override;
  expr::Value select(const expr::Node& selector, std::span<const expr::Value> values) override;
  expr::Value call(expr::HostFunction function, const expr::Arguments& arguments) override;
  void note(const expr::Node& path, const expr::Value& value) override;
  std::optional<expr::Value> shared(const expr::Node& part, bool is_in_comprehension,
                                    expr::Effort& effort) override;

  /// The tasks that a reference stands for here, settled or not. Evaluates a selector's values.
  Match resolve(const workflow::Reference& reference);
  expr::Value let(std::uint32_t index, Span use);
  /// Throws Pending unless the steps in `after` are done.
  void await_after();
  /// One entry of `inputs` or `outputs`: a path, or a list of them.
  expr::Value paths(const workflow::Paths& key, const workflow::Paths::Entry& entry, Span use);

 private:
  std::size_t depth() const { return task_ == nobody ? 0 : engine_.tasks[task_].depth; }
  /// The task that the value is for, also within [let].
  TaskIndex user() const { return task_ == nobody ? on_behalf_of_ : task_; }
  bool holds_for_all(const KnownValue& known) const;
  /// What one key of a reference is matched against: the selector's value, or this task's own.
  const expr::Value& key_value(const workflow::Reference& reference, std::span<const expr::Value> values,
                               std::size_t key) const;
  Match match(const workflow::Reference& reference, std::span<const expr::Value> values);
  expr::Value value_of(const workflow::Reference& reference, std::span<const expr::Value> values);
  /// A missing value, if one of a selector's literal values is that of no task of its step.
  std::optional<expr::Value> unknown_literal(const workflow::Reference& selector,
                                             std::span<const expr::Value> values);
  /// Throws if the named step has a task for this task's own value, under another variable's name.
  void refuse_unmatched_loops(const workflow::Reference& reference);
  expr::Value no_such_task(const workflow::Reference& reference, std::span<const expr::Value> values);
  expr::Value all_paths(const workflow::Paths& key, Span use);
  expr::Value this_task(Span use);
  expr::Value cluster();
  expr::Value global_let(std::uint32_t index, Span use);
  void require_task(const expr::Node& name, bool is_known) const;

  Engine& engine_;
  TaskIndex task_;
  TaskIndex on_behalf_of_ = nobody;  ///< Who is using [let].
  Grant grant_;
  std::vector<std::optional<expr::Value>> lets_;
  const expr::Node* being_shared_ = nullptr;
};

/// Text that becomes an argument or a variable, and so cannot hold a NUL byte.
std::string render_argument(Engine& engine, const expr::Template& text, TaskScope& scope);

/// glob, size, exists, read, json_file and list_file.
expr::Value call_file_function(Engine& engine, TaskIndex user, expr::HostFunction function,
                               const expr::Arguments& arguments);

}  // namespace stint::graph
