#include <fmt/core.h>

#include <algorithm>

#include "file_scopes.hpp"
#include "stages.hpp"
#include "stint/base/files.hpp"
#include "stint/base/host.hpp"
#include "stint/base/text.hpp"
#include "stint/expr/evaluate.hpp"
#include "stint/expr/selector_key.hpp"

namespace stint::workflow {
namespace {

using expr::Node;

/// Parameters that name steps are copied to where they are used, and parts may pass them on many times.
constexpr std::size_t most_nodes_copied = 1'000'000;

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

bool calls_here(const Node& node) { return node.function != nullptr && node.function->name == "here"; }

/// Whether its value depends on the task that uses it: it names a step, or calls `learn`.
bool needs_task(const Node& node) {
  return meaning_of(node) == Meaning::reference ||
         (node.function != nullptr && node.function->host == expr::HostFunction::learn) ||
         std::any_of(node.children.begin(), node.children.end(), needs_task);
}

/// Fits an expression into one that has `around` comprehensions around it. Returns its number of nodes.
std::size_t shift_locals(Node& node, std::uint32_t around) {
  if (node.kind == Node::Kind::local) node.binding.index += around;
  std::size_t nodes = 1;
  for (Node& child : node.children) nodes += shift_locals(child, around);
  return nodes;
}

/// The NAME of `params.NAME` or `params['NAME']`.
std::optional<std::string> parameter_in(const Node& node) {
  const bool has_fixed_key = node.kind == Node::Kind::index && node.children[1].kind == Node::Kind::literal &&
                             node.children[1].value.is(expr::Value::Kind::text);
  if (!has_fixed_key && node.kind != Node::Kind::field) return std::nullopt;
  if (node.children[0].kind != Node::Kind::name || node.children[0].name != "params") return std::nullopt;
  return has_fixed_key ? node.children[1].value.as_text() : node.name;
}

/// A name means what it does in the file where it is written, whichever step it ends up in.
class Binder {
 public:
  Binder(Workflow& workflow, const Parts& parts, Findings& findings)
      : workflow_(workflow), findings_(findings), scopes_(workflow, parts, findings) {}

  void bind_all() {
    for (Let& let : workflow_.lets) bind(let.expression, Role::step_wide, 0);
    for (Step& step : workflow_.steps) bind_step(step);
    scopes_.refuse_unknown_params();
    scopes_.refuse_ambiguous_params();
    for (const FileScope& scope : scopes_.all()) place_requirements(workflow_, scope, findings_);
    if (std::ranges::none_of(scopes_.all(), &FileScope::uses_here)) return;
    for (Step& step : workflow_.steps) find_here_files(step);
  }

 private:
  /// A path may reach a step through another's fields, so the files around the step count in any case.
  void find_here_files(Step& step) {
    std::set<std::string> files;
    for (const Part* part = scopes_.at(step.name_span).part; part != nullptr; part = part->user) {
      if (scopes_.at(part->document->place({})).uses_here) files.insert(part->path);
    }
    std::vector<const Node*> expressions;
    for_each_expression(step, [&](Node& node, Role, std::size_t) { expressions.push_back(&node); });
    for_each_node_reached(workflow_, std::move(expressions), [&](const Node& node) {
      if (calls_here(node)) files.insert(scopes_.at(node.span).part->path);
    });
    step.here_files.assign(files.begin(), files.end());
  }

  const Definition* find(const FileScope& scope, std::string_view name) const {
    if (const Definition* found = scope.find(name)) return found;
    const auto found = locals_.find(name);
    return found == locals_.end() ? nullptr : &found->second;
  }

  void bind_step(Step& step) {
    step_ = &step;
    locals_.clear();
    const FileScope& scope = scopes_.at(step.name_span);
    for (std::uint32_t i = 0; i < step.loops.size(); ++i) {
      scopes_.define(scope, locals_, step.loops[i].variable, step.loops[i].variable_span,
                     {Meaning::variable, i});
    }
    for (std::uint32_t i = 0; i < step.lets.size(); ++i) {
      scopes_.define(scope, locals_, step.lets[i].name, step.lets[i].name_span, {Meaning::step_let, i});
    }
    for (const Paths::Entry& output : step.outputs.entries) {
      if (const auto other = locals_.find(output.name); other != locals_.end()) {
        findings_.error(
            output.name_span,
            fmt::format("`{}` cannot name an output, since it is {} already", output.name,
                        other->second.describe()),
            fmt::format("later steps would see both as `{}.{}`; rename one of them", step.name, output.name));
      }
    }
    for_each_expression(step,
                        [this](Node& node, Role role, std::size_t visible) { bind(node, role, visible); });
  }

  /// In a part, replaces `params.NAME` with the `let` that holds its value. One that needs a task is replaced
  /// with its expression, so that tasks are matched as if it were written here. True if the node is bound.
  bool put_parameter(Node& node, FileScope& scope, const std::string& name) {
    auto found = scope.params.find(name);
    if (found == scope.params.end()) {
      found = std::find_if(scope.params.begin(), scope.params.end(), [&](const auto& parameter) {
        return parameter.second.is_known && to_lower(parameter.first) == to_lower(name);
      });
    }
    if (found == scope.params.end()) {
      scope.params_lacked.insert(name);
      node = expr::literal(
          expr::Value::missing(fmt::format("part `{}` is given no parameter `{}`", scope.part->document->part,
                                           printable(name)),
                               "add it to the `params` of its [use], or give it a default in [params]"),
          node.span);
      return true;
    }
    FileScope::Parameter& parameter = found->second;
    parameter.is_known = true;
    const Node& value = workflow_.lets[parameter.let].expression;
    if (parameter.given == nullptr || !needs_task(value)) {
      node = {.kind = Node::Kind::name,
              .span = node.span,
              .name = name,
              .binding = {static_cast<std::uint32_t>(Meaning::global_let), parameter.let}};
      return true;
    }
    node = *parameter.given;
    nodes_copied_ += shift_locals(node, comprehension_variables_);
    if (nodes_copied_ > most_nodes_copied || depth_ + node.height > 2 * expr::deepest_expression) {
      findings_.error(node.span, "this parameter grows too large as it is passed from part to part",
                      "work it out in a `let`, and pass that");
      findings_.stop_on_errors();
    }
    return false;
  }

  /// `params` as a whole, in a part.
  static Node all_parameters(const FileScope& scope, const Node& params) {
    Node table{.kind = Node::Kind::table, .span = params.span};
    for (const auto& parameter : scope.params) {
      table.keys.push_back(parameter.first);
      table.children.push_back(
          {.kind = Node::Kind::field, .span = params.span, .name = parameter.first, .children = {params}});
    }
    return table;
  }

  /// The step of `params.NAME[...]`, in a part. Nothing unless the parameter is just the name of one.
  std::optional<StepIndex> step_in_parameter(FileScope& scope, std::string_view name) {
    constexpr std::string_view start = "params.";
    const auto found =
        name.starts_with(start) ? scope.params.find(name.substr(start.size())) : scope.params.end();
    if (found == scope.params.end()) return std::nullopt;
    found->second.is_known = true;
    const Node& value = workflow_.lets[found->second.let].expression;
    if (value.kind != Node::Kind::name || meaning_of(value) != Meaning::reference) return std::nullopt;
    return workflow_.references[value.binding.index].target;
  }

  void bind(Node& node, Role role, std::size_t visible) {
    FileScope& scope = scopes_.at(node.span);
    if (scope.part->user != nullptr) {
      if (const auto name = parameter_in(node)) {
        if (!put_parameter(node, scope, *name)) return bind(node, role, visible);
        if (role == Role::after) refuse_unknown(scope, node, "params." + *name, true);
        return;
      }
      if (node.kind == Node::Kind::name && node.name == "params") node = all_parameters(scope, node);
    }
    if (node.kind == Node::Kind::field) {
      // `tumour.sort` is one name if `tumour` is a part.
      const Definition* holder = scope.find(expr::dotted_name(node.children[0]).value_or(""));
      if (holder != nullptr && holder->part != nullptr)
        node = {.kind = Node::Kind::name, .span = node.span, .name = *expr::dotted_name(node)};
    }
    if (calls_here(node)) {
      node.value = expr::Value::text(std::string(parent_of(scope.part->path)));
      scope.uses_here = true;
    }
    const bool is_name = node.kind == Node::Kind::name || node.kind == Node::Kind::select;
    if (role == Role::after && !is_name)
      return refuse_unknown(scope, node, workflow_.sources.text(node.span), true);
    bind_children(node, role == Role::after ? Role::other : role, visible);
    if (node.kind == Node::Kind::field) check_field(node);
    if (is_name) bind_name(node, scope, role, visible);
  }

  void bind_children(Node& node, Role role, std::size_t visible) {
    const auto before = std::tuple(comprehensions_, comprehension_variables_, depth_++);
    const bool is_comprehension = node.kind == Node::Kind::comprehension;
    if (is_comprehension) ++comprehensions_;
    for (Node& child : node.children) {
      bind(child, role, visible);
      if (is_comprehension && &child == &node.children.front()) ++comprehension_variables_;
    }
    std::tie(comprehensions_, comprehension_variables_, depth_) = before;
  }

  void bind_name(Node& node, FileScope& scope, Role role, std::size_t visible) {
    const bool needs_step = role == Role::after || node.kind == Node::Kind::select;
    const Definition* definition = find(scope, node.name);
    const auto passed = step_in_parameter(scope, node.name);
    const Definition passed_step{Meaning::reference, passed.value_or(0)};
    if (passed) definition = &passed_step;
    if (definition == nullptr || definition->part != nullptr ||
        (needs_step && definition->meaning != Meaning::reference)) {
      return refuse_unknown(scope, node, node.name, needs_step);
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

  /// The steps of a part and of its parts, by the names that they have in `scope`.
  std::vector<std::string> steps_in(const FileScope& scope, const FileScope& part) const {
    std::vector<std::string> names;
    for (const Step& step : workflow_.steps) {
      if (step.name.starts_with(part.part->prefix))
        names.push_back(step.name.substr(scope.part->prefix.size()));
    }
    return names;
  }

  void refuse_unknown(const FileScope& scope, const Node& node, std::string_view name, bool needs_step) {
    if (const Definition* whole = scope.find(name); whole != nullptr && whole->part != nullptr) {
      return findings_.error(node.span, fmt::format("`{}` is a whole part; name one of its steps", name),
                             suggest("", steps_in(scope, *whole->part), "they are"));
    }
    if (scope.part->user != nullptr && name.starts_with("params.")) {
      return findings_.error(node.span, fmt::format("`{}` must stand for a step here", printable(name)),
                             "in the `params` of its [use], give it just the name of a step");
    }
    if (needs_step || contains(name, ".")) {
      return findings_.error(node.span, fmt::format("there is no step `{}`", printable(name)),
                             suggest(name, steps_in(scope, scope), "the steps are"));
    }
    if (name == "None" || name == "null") {
      return findings_.error(node.span, fmt::format("there is no `{}`", name),
                             "for a value that may be missing, write `value ?? fallback`");
    }
    findings_.error(node.span, fmt::format("there is no step, loop variable or `let` named `{}`", name),
                    hint_for_name(scope, node.name));
  }

  std::string hint_for_name(const FileScope& scope, const std::string& name) {
    const Part* user = scope.part->user;
    if (user != nullptr ? scope.params.contains(name) : workflow_.params.as_table().find(name) != nullptr)
      return fmt::format("did you mean `params.{}`?", name);
    if (user != nullptr && scopes_.at(user->document->place({})).find(name) != nullptr)
      return "a part sees only its parameters, so pass it in the `params` of its [use]";
    if (!counterpart_of(name).empty()) return fmt::format("did you mean `{}`?", counterpart_of(name));
    if (name == "wildcards") return "a variable of `foreach` goes by its bare name";
    if (name == "env" || name == "os" || environment_variable(name.c_str()))
      return "an environment variable is written `$NAME` in the script, or passed in with `--set`";
    std::vector<std::string> known;
    for (const Names* names : std::initializer_list<const Names*>{&locals_, &scope.names}) {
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
      known = {"nodes", "partitions", "max_cpus", "max_mem", "max_time", "time_limits", "gpu_types"};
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
    // In another file, the same words may mean other values.
    if (&scopes_.at(step_->name_span) != &scopes_.at(upstream.name_span)) return;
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
  FileScopes scopes_;
  Names locals_;
  const Step* step_ = nullptr;
  std::size_t nodes_copied_ = 0;
  // Around the node being bound.
  int comprehensions_ = 0;
  std::uint32_t comprehension_variables_ = 0;
  std::size_t depth_ = 0;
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

void bind_names(Workflow& workflow, const Parts& parts, Findings& findings) {
  Binder(workflow, parts, findings).bind_all();
}

}  // namespace stint::workflow
