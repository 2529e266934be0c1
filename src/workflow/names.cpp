#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "stages.hpp"
#include "stint/base/host.hpp"
#include "stint/base/text.hpp"
#include "stint/expr/selector_key.hpp"

namespace stint::workflow {
namespace {

using expr::Node;

struct Definition {
  Meaning meaning;
  std::uint32_t index = 0;
};
using Names = std::map<std::string, Definition, std::less<>>;

std::string_view describe(Meaning meaning) {
  if (meaning == Meaning::variable) return "a loop variable";
  if (meaning == Meaning::step_let || meaning == Meaning::global_let) return "a `let`";
  return meaning == Meaning::reference ? "a step" : "one of stint's own names";
}

std::vector<std::string> variables_of(const Step& step) {
  std::vector<std::string> names;
  for (const expr::Loop& loop : step.loops) names.push_back(loop.variable);
  return names;
}

std::optional<std::uint32_t> find_variable(const Step& step, std::string_view name) {
  for (std::uint32_t i = 0; i < step.loops.size(); ++i) {
    if (step.loops[i].variable == name) return i;
  }
  return std::nullopt;
}

bool uses_local(const Node& node) {
  return node.kind == Node::Kind::local ||
         std::any_of(node.children.begin(), node.children.end(), uses_local);
}

std::optional<VariablePath> as_variable_path(const Node& node) {
  if (node.kind == Node::Kind::name && meaning_of(node) == Meaning::variable)
    return VariablePath{node.binding.index};
  auto path = node.kind == Node::Kind::field ? as_variable_path(node.children[0]) : std::nullopt;
  if (path) path->fields.push_back(node.name);
  return path;
}

class Binder {
 public:
  Binder(Workflow& workflow, Findings& findings) : workflow_(workflow), findings_(findings) {}

  void bind_all() {
    globals_ = {{"params", {Meaning::params}},
                {"task", {Meaning::task}},
                {"inputs", {Meaning::inputs}},
                {"outputs", {Meaning::outputs}},
                {"cluster", {Meaning::cluster}}};
    for (std::uint32_t i = 0; i < workflow_.steps.size(); ++i) {
      define(globals_, workflow_.steps[i].name, workflow_.steps[i].name_span, {Meaning::reference, i});
    }
    for (std::uint32_t i = 0; i < workflow_.lets.size(); ++i) {
      define(globals_, workflow_.lets[i].name, workflow_.lets[i].name_span, {Meaning::global_let, i});
    }
    for (Let& let : workflow_.lets) bind(let.expression, Role::step_wide, 0);
    for (Step& step : workflow_.steps) bind_step(step);
  }

 private:
  const Definition* find(std::string_view name) const {
    for (const Names* names : {&locals_, &globals_}) {
      if (const auto found = names->find(name); found != names->end()) return &found->second;
    }
    return nullptr;
  }

  void define(Names& names, const std::string& name, Span place, Definition definition) {
    if (const Definition* other = find(name)) {
      findings_.error(place,
                      fmt::format("`{}` cannot name {}, since it is {} already", name,
                                  describe(definition.meaning), describe(other->meaning)),
                      "rename one of them");
    }
    names.emplace(name, definition);
  }

  void bind_step(Step& step) {
    step_ = &step;
    locals_.clear();
    for (std::uint32_t i = 0; i < step.loops.size(); ++i) {
      define(locals_, step.loops[i].variable, step.loops[i].variable_span, {Meaning::variable, i});
    }
    for (std::uint32_t i = 0; i < step.lets.size(); ++i) {
      define(locals_, step.lets[i].name, step.lets[i].name_span, {Meaning::step_let, i});
    }
    for (const Paths::Entry& output : step.outputs.entries) {
      if (const auto other = locals_.find(output.name); other != locals_.end()) {
        findings_.error(
            output.name_span,
            fmt::format("`{}` cannot name an output, since it is {} already", output.name,
                        describe(other->second.meaning)),
            fmt::format("later steps would see both as `{}.{}`; rename one of them", step.name, output.name));
      }
    }
    for_each_expression(step,
                        [this](Node& node, Role role, std::size_t visible) { bind(node, role, visible); });
  }

  void bind(Node& node, Role role, std::size_t visible) {
    const int around = comprehensions_;
    if (node.kind == Node::Kind::comprehension) ++comprehensions_;
    for (Node& child : node.children) bind(child, role == Role::after ? Role::other : role, visible);
    comprehensions_ = around;
    if (node.kind == Node::Kind::field) check_field(node);
    if (node.kind != Node::Kind::name && node.kind != Node::Kind::select) return;

    const bool needs_step = role == Role::after || node.kind == Node::Kind::select;
    const Definition* definition = find(node.name);
    if (definition == nullptr || (needs_step && definition->meaning != Meaning::reference)) {
      return refuse_unknown(node, needs_step);
    }
    node.binding = {static_cast<std::uint32_t>(definition->meaning), definition->index};
    if (definition->meaning == Meaning::reference)
      return add_reference(node, definition->index, role, visible);

    const bool is_of_task = definition->meaning == Meaning::task || definition->meaning == Meaning::inputs ||
                            definition->meaning == Meaning::outputs;
    const bool has_task = role != Role::loop && role != Role::label && role != Role::step_wide;
    if ((is_of_task && !has_task) ||
        (definition->meaning == Meaning::variable && definition->index >= visible)) {
      findings_.error(node.span, fmt::format("`{}` is not known here", node.name),
                      step_ == nullptr
                          ? "[let] holds for all steps; put this in a step's `let`, or in that of [defaults]"
                      : role == Role::step_wide
                          ? "this holds for all tasks at once; for a limit that differs by task, use `uses`"
                          : "a loop sees only the variables of the loops before it");
    }
  }

  void refuse_unknown(const Node& node, bool needs_step) {
    if (needs_step) {
      return findings_.error(node.span, fmt::format("there is no step `{}`", node.name),
                             suggest(node.name, workflow_.step_names(), "the steps are"));
    }
    if (node.name == "None" || node.name == "null") {
      return findings_.error(node.span, fmt::format("there is no `{}`", node.name),
                             "for a value that may be missing, write `value ?? fallback`");
    }
    findings_.error(node.span, fmt::format("there is no step, loop variable or `let` named `{}`", node.name),
                    hint_for_name(node.name));
  }

  std::string hint_for_name(const std::string& name) const {
    if (workflow_.params.as_table().find(name) != nullptr)
      return fmt::format("did you mean `params.{}`?", name);
    if (!counterpart_of(name).empty()) return fmt::format("did you mean `{}`?", counterpart_of(name));
    if (name == "wildcards") return "a variable of `foreach` goes by its bare name";
    if (name == "env" || name == "os" || environment_variable(name.c_str()))
      return "an environment variable is written `$NAME` in the script, or passed in with `--set`";
    std::vector<std::string> known;
    for (const Names* names : {&locals_, &globals_}) {
      for (const auto& entry : *names) known.push_back(entry.first);
    }
    return suggest(name, known, "text needs quotes; the names here are");
  }

  /// The fields of `task`, `cluster`, `inputs` and `outputs` are known in advance.
  void check_field(const Node& node) {
    const Node& target = node.children[0];
    if (target.kind != Node::Kind::name) return;
    std::vector<std::string> known;
    const Meaning meaning = meaning_of(target);
    if (meaning == Meaning::task) {
      known = {"id", "result", "attempt", "cpus", "gpus", "mem", "time"};
    } else if (meaning == Meaning::cluster) {
      known = {"nodes", "partitions", "max_cpus", "max_mem"};
    } else if (step_ != nullptr && (meaning == Meaning::inputs || meaning == Meaning::outputs)) {
      for (const Paths::Entry& entry :
           (meaning == Meaning::inputs ? step_->inputs : step_->outputs).entries) {
        if (!entry.name.empty()) known.push_back(entry.name);
      }
    } else {
      return;
    }
    if (std::find(known.begin(), known.end(), node.name) != known.end()) return;
    findings_.error(node.span, fmt::format("`{}` has no field `{}`", target.name, node.name),
                    known.empty()
                        ? fmt::format("declare it, as in `{} = {{ {} = \"PATH\" }}`", target.name, node.name)
                        : suggest(node.name, known, "its fields are"));
  }

  void add_reference(Node& node, StepIndex target, Role role, std::size_t visible) {
    const Step& upstream = workflow_.steps[target];
    Reference reference{
        .target = target, .node = &node, .is_dynamic = comprehensions_ > 0 && uses_local(node)};
    if (node.kind == Node::Kind::select) {
      read_selector(reference, upstream);
    } else if (step_ != nullptr) {
      share_variables(reference, upstream, role, visible);
    }
    node.binding.index = static_cast<std::uint32_t>(workflow_.references.size());
    workflow_.references.push_back(std::move(reference));
  }

  void read_selector(Reference& reference, const Step& upstream) {
    const Node& node = *reference.node;
    for (std::size_t i = 0; i < node.keys.size(); ++i) {
      const auto parts = expr::parts_of_key(node.keys[i]);
      const auto variable = find_variable(upstream, parts.front());
      if (!variable) {
        findings_.error(
            node.span, fmt::format("step `{}` has no loop variable `{}`", upstream.name, parts.front()),
            upstream.loops.empty() ? "it has no `foreach`, so its name alone stands for its one task"
                                   : suggest(parts.front(), variables_of(upstream), "its variables are"));
        continue;
      }
      reference.keys.push_back({*variable, {parts.begin() + 1, parts.end()}});
      reference.own.push_back(as_variable_path(node.children[i]));
    }
  }

  void share_variables(Reference& reference, const Step& upstream, Role role, std::size_t visible) {
    for (std::uint32_t own = 0; own < visible; ++own) {
      if (const auto theirs = find_variable(upstream, step_->loops[own].variable)) {
        reference.keys.push_back({*theirs});
        reference.own.emplace_back(VariablePath{own});
      }
    }
    if (!reference.keys.empty() || role == Role::loop || role == Role::after) return;
    for (std::size_t own = 0; own < visible; ++own) {
      const expr::Loop& ours = step_->loops[own];
      const std::string_view items = workflow_.sources.text(ours.items.span);
      for (const expr::Loop& theirs : upstream.loops) {
        if (items.empty() || items != workflow_.sources.text(theirs.items.span)) continue;
        const expr::ExprError error = unmatched_loops(reference, *step_, ours, upstream, theirs);
        return findings_.error(error.span, error.what(), error.hint());
      }
    }
  }

  Workflow& workflow_;
  Findings& findings_;
  Names globals_;
  Names locals_;
  const Step* step_ = nullptr;
  int comprehensions_ = 0;  ///< Around the node being bound.
};

}  // namespace

std::vector<std::string> Step::own_fields() const {
  std::vector<std::string> names = variables_of(*this);
  for (const Let& let : lets) names.push_back(let.name);
  for (const Paths::Entry& output : outputs.entries)
    names.push_back(output.name.empty() ? "outputs" : output.name);
  return names;
}

expr::ExprError unmatched_loops(const Reference& reference, const Step& step, const expr::Loop& ours,
                                const Step& upstream, const expr::Loop& theirs) {
  return {reference.node->span,
          fmt::format("steps `{0}` and `{1}` loop over the same values, but share no loop variable, so this "
                      "is every task of `{1}`",
                      step.name, upstream.name),
          fmt::format("to match them, write `{0}[{1} = {2}]`, or give both loops one name; to mean all of "
                      "them, write `{0}[]`",
                      upstream.name, theirs.variable, ours.variable)};
}

void bind_names(Workflow& workflow, Findings& findings) { Binder(workflow, findings).bind_all(); }

}  // namespace stint::workflow
