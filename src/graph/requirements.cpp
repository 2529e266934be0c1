// Evaluates `require`, and says which values made a condition false.
#include <fmt/core.h>

#include <algorithm>

#include "evaluator.hpp"
#include "scope.hpp"
#include "stint/base/text.hpp"

namespace stint::graph {
namespace {

using expr::Node;
using expr::Value;

constexpr std::size_t most_values = 6;

/// Collects phrases such as "`len(sheet)` is 4" for a condition that is false.
class Witnesses {
 public:
  Witnesses(const workflow::Sources& sources, TaskScope& scope) : sources_(sources), scope_(scope) {}

  std::string of(const Node& condition) && {
    explain(condition, false);
    return join(phrases_, ", and ");
  }

 private:
  /// The condition came to `truth`.
  void explain(const Node& condition, bool truth) {
    const std::vector<Node>& operands = condition.children;
    if (condition.kind == Node::Kind::logical_not) return explain(operands[0], !truth);
    if (condition.kind == Node::Kind::logical_and || condition.kind == Node::Kind::logical_or) {
      // One operand settles a false `and` or a true `or`, and the second may not be safe to evaluate.
      const bool takes_both = (condition.kind == Node::Kind::logical_and) == truth;
      const bool is_first = expr::evaluate_truth(operands[0], scope_) == truth;
      if (is_first) explain(operands[0], truth);
      if (takes_both || !is_first) explain(operands[1], truth);
    } else if (condition.kind != Node::Kind::binary && condition.kind != Node::Kind::call) {
      show(condition);
    } else if (truth || !show_counterexample(condition)) {
      // A generator is written with its call, so its list would pass for the call's value.
      for (const Node& operand : operands) {
        if (operand.span.begin != condition.span.begin || operand.span.end != condition.span.end)
          show(operand);
      }
    }
  }

  /// For `all(test for item in list)`, the first item that fails the test.
  bool show_counterexample(const Node& call) {
    if (call.function == nullptr || call.function->name != "all") return false;
    const Node& loop = call.children[0];
    if (loop.kind != Node::Kind::comprehension || loop.op == expr::Operator::add) return false;
    Node failing = loop;
    failing.children[1] = {
        .kind = Node::Kind::logical_and,
        .children = {loop.children[1], {.kind = Node::Kind::logical_not, .children = {loop.children[2]}}}};
    failing.children[2] = {.kind = Node::Kind::local};
    // The caches go by the addresses of nodes, and these do not last.
    Uncached scope(scope_);
    const Value items = expr::evaluate(failing, scope);
    if (items.as_list().empty()) return false;
    const std::size_t others = items.as_list().size() - 1;
    add(fmt::format("it is false where `{}` is {}{}", loop.name, expr::describe(items.as_list().front()),
                    others == 0 ? "" : fmt::format(", and for {} more", others)));
    return true;
  }

  void show(const Node& part) {
    if (part.kind == Node::Kind::literal) return;
    add(fmt::format("`{}` is {}", printable(sources_.text(part.span), 80),
                    expr::describe(expr::evaluate(part, scope_))));
  }

  void add(std::string phrase) {
    if (phrases_.size() < most_values &&
        std::find(phrases_.begin(), phrases_.end(), phrase) == phrases_.end())
      phrases_.push_back(std::move(phrase));
  }

  class Uncached final : public expr::Scope {
   public:
    explicit Uncached(expr::Scope& inner) : inner_(inner) {}
    Value lookup(const Node& name) override { return inner_.lookup(name); }
    Value select(const Node& selector, std::span<const Value> values) override {
      return inner_.select(selector, values);
    }
    Value call(expr::HostFunction function, const expr::Arguments& arguments) override {
      return inner_.call(function, arguments);
    }

   private:
    expr::Scope& inner_;
  };

  const workflow::Sources& sources_;
  TaskScope& scope_;
  std::vector<std::string> phrases_;
};

}  // namespace

void Evaluator::require(TaskIndex task, const workflow::Let& requirement) {
  const Node& condition = requirement.expression;
  TaskScope scope(*this, task);
  trace_.begin_expression();
  if (expr::evaluate_truth(condition, scope)) return;
  // The conditions of a [require] are kept as global `let`s.
  const bool is_global =
      condition.kind == Node::Kind::name && workflow::meaning_of(condition) == workflow::Meaning::global_let;
  TaskScope global(*this, nobody);
  const std::string values =
      is_global ? Witnesses(workflow_.sources, global).of(workflow_.lets[condition.binding.index].expression)
                : Witnesses(workflow_.sources, scope).of(condition);
  trace_.values.clear();
  throw Unmet(condition.span, fmt::format("requirement not met: {}{}", printable(requirement.name, 400),
                                          values.empty() ? "" : fmt::format(" ({})", values)));
}

}  // namespace stint::graph
