#pragma once

#include <map>

#include "evaluator.hpp"
#include "trace.hpp"

namespace stint::graph {

/// The resources of an attempt, which `task` stands for in expressions, and the Learner behind `learn`.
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
  TaskScope(Evaluator& evaluator, TaskIndex task, Grant grant = {});

  expr::Value lookup(const expr::Node& name) override;
  expr::Value select(const expr::Node& selector, std::span<const expr::Value> values) override;
  expr::Value call(expr::HostFunction function, const expr::Arguments& arguments) override;
  void note(const expr::Node& path, const expr::Value& value) override;
  std::optional<expr::Value> shared(const expr::Node& part, bool is_in_comprehension,
                                    expr::Effort& effort) override;
  expr::Memo* memo() override;
  std::size_t effects() const override { return trace_.effects; }
  bool is_constant(const expr::Node& name) const override {
    return workflow::meaning_of(name) == workflow::Meaning::params;
  }

  /// The tasks that a reference stands for here, settled or not. Evaluates a selector's values.
  Match resolve(const workflow::Reference& reference);
  expr::Value let(std::uint32_t index, Span use);
  /// Throws Pending unless the steps in `after` are done.
  void await_after();
  /// One entry of `inputs` or `outputs`: a path, or a list of them.
  expr::Value paths(const workflow::Paths& key, const workflow::Paths::Entry& entry, Span use);

 private:
  std::size_t depth() const { return task_ == nobody ? 0 : tasks_[task_].depth; }
  /// The task that the value is for, also within [let].
  TaskIndex user() const { return task_ == nobody ? on_behalf_of_ : task_; }
  bool can_share(const KnownValue& known) const;
  expr::Value value_of(const workflow::Reference& reference, std::span<const expr::Value> values);
  expr::Value list_of(Group& group);
  expr::Value all_paths(const workflow::Paths& key, Span use);
  expr::Value this_task(Span use);
  bool can_read_ahead(expr::HostFunction function, const expr::Arguments& arguments);
  expr::Value global_let(std::uint32_t index, Span use);
  void require_task(const expr::Node& name, bool is_known) const;

  Evaluator& evaluator_;
  const workflow::Workflow& workflow_;
  Tasks& tasks_;
  Trace& trace_;
  TaskIndex task_;
  TaskIndex on_behalf_of_ = nobody;  ///< The task that is using [let].
  Grant grant_;
  std::map<std::uint32_t, expr::Value> lets_;
  const expr::Node* being_shared_ = nullptr;
};

/// Text that becomes an argument or a variable, and so cannot hold a NUL byte.
std::string render_argument(Trace& trace, const expr::Template& text, TaskScope& scope);

}  // namespace stint::graph
