#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "stages.hpp"
#include "stint/base/text.hpp"
#include "stint/expr/evaluate.hpp"

namespace stint::workflow {
namespace {

using expr::Node;

constexpr std::size_t longest_let_chain = 50;

/// The circumstances in which an expression is evaluated.
struct Use {
  Role role = Role::other;
  bool is_global = false;
  bool is_passed_on = false;
  bool has_fallback = false;

  auto operator<=>(const Use&) const = default;
};

/// The names that any expression might read as a field of a task.
class FieldsRead {
 public:
  explicit FieldsRead(const Workflow& workflow) {
    for (const Let& let : workflow.lets) collect(let.expression);
    for (const Step& step : workflow.steps)
      for_each_expression(step, [this](const Node& node, Role, std::size_t) { collect(node); });
  }

  /// Whether the value of this expression of the step can reach a later step.
  bool reach(const Step& step, const Node& expression, Role role) const {
    // A loop's value may be in any later variable, or in any `let`.
    const auto is_let_read = [&](const Let& let) {
      return (role == Role::loop || &let.expression == &expression) && has(let.name);
    };
    const auto is_variable_read = [&](const expr::Loop& loop) {
      return role == Role::loop && has(loop.variable);
    };
    return std::any_of(step.lets.begin(), step.lets.end(), is_let_read) ||
           std::any_of(step.loops.begin(), step.loops.end(), is_variable_read);
  }

 private:
  bool has(const std::string& name) const { return has_all_ || names_.contains(name); }

  void collect(const Node& node) {
    if (node.kind == Node::Kind::field) names_.insert(node.name);
    if (node.value.is(expr::Value::Kind::text)) names_.insert(node.value.as_text());
    has_all_ |= node.function != nullptr && node.function->host == expr::HostFunction::json_file;
    for (const Node& child : node.children) collect(child);
  }

  std::set<std::string> names_;
  bool has_all_ = false;
};

/// Finds the steps that one step names, following `let`s, `inputs` and `outputs`.
class Collector {
 public:
  Collector(const Workflow& workflow, const Step* step, Findings& findings)
      : workflow_(workflow), step_(step), findings_(findings) {}

  void walk(const Node& node, Use use) {
    for (const Node& child : node.children) {
      Use inner = use;
      if (use.role == Role::after) inner.role = Role::other;
      inner.has_fallback |= node.kind == Node::Kind::coalesce && &child == &node.children.front();
      walk(child, inner);
    }
    if (node.kind != Node::Kind::name && node.kind != Node::Kind::select) return;
    const Meaning meaning = meaning_of(node);
    if (meaning == Meaning::reference) note(node.binding.index, use);
    if (meaning == Meaning::step_let) follow(step_->lets[node.binding.index], node.span, use);
    use.is_global = true;
    if (meaning == Meaning::global_let) follow(workflow_.lets[node.binding.index], node.span, use);
  }

  void follow(const Let& let, Span place, Use use) {
    if (std::find(trail_.begin(), trail_.end(), &let) != trail_.end()) {
      return findings_.error(place, fmt::format("`{}` is defined in terms of itself", let.name),
                             "a `let` may use others, but not in a circle");
    }
    if (trail_.size() >= longest_let_chain) {
      return findings_.error(place,
                             fmt::format("`let`s use one another more than {} deep", longest_let_chain),
                             "merge some of them");
    }
    if (!followed_.emplace(&let, use).second) return;
    trail_.push_back(&let);
    walk(let.expression, use);
    trail_.pop_back();
  }

  std::vector<Dependency> dependencies() const {
    std::vector<Dependency> all;
    for (const auto& entry : found_) all.push_back(entry.second);
    return all;
  }

 private:
  void note(std::uint32_t reference, Use use) {
    const Role role = use.role;
    Dependency& dependency = found_[reference];
    dependency.reference = reference;
    dependency.is_global = use.is_global;
    dependency.is_passed_on |= use.is_passed_on;
    dependency.spreads_skips |= role != Role::after && !use.has_fallback;
    (role == Role::loop || role == Role::label ? dependency.in_loop : dependency.in_task) = true;
    dependency.in_let |= role == Role::let;
    dependency.in_after |= role == Role::after;
    // A step with no script passes changes on to the steps that use its values.
    dependency.causes_rerun |=
        role == Role::script || role == Role::after || (role == Role::let && !step_->run);
  }

  const Workflow& workflow_;
  const Step* step_;
  Findings& findings_;
  std::map<std::uint32_t, Dependency> found_;
  std::vector<const Let*> trail_;
  std::set<std::pair<const Let*, Use>> followed_;
};

void refuse_cycle(const Workflow& workflow, const std::vector<StepIndex>& path, const Reference& closing,
                  Findings& findings) {
  std::vector<std::string> names;
  for (auto step = std::find(path.begin(), path.end(), closing.target); step != path.end(); ++step) {
    names.push_back(workflow.steps[*step].name);
  }
  names.push_back(names.front());
  findings.error(closing.node->span, "these steps form a cycle: " + printable(join(names, " -> ")),
                 names.size() == 2
                     ? fmt::format("a step may name itself only with a selector, as in `{}[i = i - 1]`; "
                                   "its own files are `outputs.NAME`",
                                   names.front())
                     : "each waits for the next, so none can start; remove one of the references");
}

/// Depth first, with a stack of its own, since a generated workflow can chain thousands of steps.
void order_steps(Workflow& workflow, Findings& findings) {
  enum class Mark : char { unseen, on_path, placed };
  std::vector<Mark> marks(workflow.steps.size(), Mark::unseen);
  std::vector<std::size_t> next(workflow.steps.size(), 0);
  for (StepIndex first = 0; first < workflow.steps.size(); ++first) {
    std::vector<StepIndex> path;
    if (marks[first] == Mark::unseen) path.push_back(first);
    while (!path.empty()) {
      const StepIndex step = path.back();
      marks[step] = Mark::on_path;
      const std::vector<Dependency>& dependencies = workflow.steps[step].dependencies;
      if (next[step] == dependencies.size()) {
        marks[step] = Mark::placed;
        workflow.order.push_back(step);
        path.pop_back();
        continue;
      }
      const Reference& reference = workflow.references[dependencies[next[step]++].reference];
      if (reference.target == step && !reference.node->keys.empty()) continue;
      if (marks[reference.target] == Mark::on_path) refuse_cycle(workflow, path, reference, findings);
      if (marks[reference.target] == Mark::unseen) path.push_back(reference.target);
    }
  }
}

}  // namespace

bool link_steps(Workflow& workflow, Findings& findings) {
  const std::size_t reported = findings.reported();
  Collector globals(workflow, nullptr, findings);
  for (const Let& let : workflow.lets) globals.follow(let, let.expression.span, {.is_global = true});
  const FieldsRead fields_read(workflow);
  for (Step& step : workflow.steps) {
    Collector collector(workflow, &step, findings);
    for_each_expression(step, [&](const Node& node, Role role, std::size_t) {
      collector.walk(node, {.role = role, .is_passed_on = fields_read.reach(step, node, role)});
    });
    step.dependencies = collector.dependencies();
  }
  order_steps(workflow, findings);
  return findings.reported() == reported;
}

}  // namespace stint::workflow
