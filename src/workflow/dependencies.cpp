#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "stages.hpp"
#include "stint/base/text.hpp"

namespace stint::workflow {
namespace {

using expr::Node;

constexpr std::size_t longest_let_chain = 50;

/// Finds the steps that one step names, following `let`s, `inputs` and `outputs`.
class Collector {
 public:
  Collector(const Workflow& workflow, const Step* step, Findings& findings)
      : workflow_(workflow), step_(step), findings_(findings) {}

  void walk(const Node& node, Role role, bool is_global) {
    for (const Node& child : node.children) walk(child, role == Role::after ? Role::other : role, is_global);
    if (node.kind != Node::Kind::name && node.kind != Node::Kind::select) return;
    const Meaning meaning = meaning_of(node);
    if (meaning == Meaning::reference) note(node.binding.index, role, is_global);
    if (meaning == Meaning::global_let) follow(workflow_.lets[node.binding.index], node, role, true);
    if (meaning == Meaning::step_let) follow(step_->lets[node.binding.index], node, role, false);
  }

  void follow(const Let& let, const Node& use, Role role, bool is_global) {
    if (std::find(trail_.begin(), trail_.end(), &let) != trail_.end()) {
      return findings_.error(use.span, fmt::format("`{}` is defined in terms of itself", let.name),
                             "a `let` may use others, but not in a circle");
    }
    if (trail_.size() >= longest_let_chain) {
      return findings_.error(use.span,
                             fmt::format("`let`s use one another more than {} deep", longest_let_chain),
                             "merge some of them");
    }
    if (!followed_.emplace(&let, role).second) return;
    trail_.push_back(&let);
    walk(let.expression, role, is_global);
    trail_.pop_back();
  }

  std::vector<Dependency> dependencies() const {
    std::vector<Dependency> all;
    for (const auto& entry : found_) all.push_back(entry.second);
    return all;
  }

 private:
  void note(std::uint32_t reference, Role role, bool is_global) {
    Dependency& dependency = found_[reference];
    dependency.reference = reference;
    dependency.is_global = is_global;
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
  std::set<std::pair<const Let*, Role>> followed_;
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
  for (const Let& let : workflow.lets) globals.follow(let, let.expression, Role::other, true);
  for (Step& step : workflow.steps) {
    Collector collector(workflow, &step, findings);
    for_each_expression(step,
                        [&](const Node& node, Role role, std::size_t) { collector.walk(node, role, false); });
    step.dependencies = collector.dependencies();
  }
  order_steps(workflow, findings);
  return findings.reported() == reported;
}

}  // namespace stint::workflow
