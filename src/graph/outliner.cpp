#include "outliner.hpp"

#include <algorithm>
#include <map>

#include "evaluator.hpp"
#include "needs.hpp"
#include "paths.hpp"
#include "scope.hpp"
#include "stint/base/text.hpp"
#include "stint/expr/memo.hpp"
#include "surroundings.hpp"
#include "trace.hpp"

namespace stint::graph {
namespace {

using expr::Node;
using workflow::Meaning;

/// Whether digesting it leaves nothing in the trace or in the syntax.
bool is_plain(const expr::Value& value) {
  if (!value.is(expr::Value::Kind::list)) return !value.is_raw() && !value.is(expr::Value::Kind::object);
  return std::all_of(value.as_list().begin(), value.as_list().end(), is_plain);
}

/// Digests templates with their values, except for what changes from one attempt to the next.
class ScriptHasher {
 public:
  /// `found` gets the values that it comes across, and the syntax.
  ScriptHasher(const workflow::Workflow& workflow, const Options& options, Tasks& tasks, Trace& trace,
               NeedsTable& needs, Surroundings& surroundings, Evaluator& evaluator, OutlineCache& cache,
               TaskIndex task, Outline& found)
      : workflow_(workflow),
        options_(options),
        tasks_(tasks),
        trace_(trace),
        needs_(needs),
        surroundings_(surroundings),
        evaluator_(evaluator),
        cache_(cache),
        found_(found),
        step_(tasks_.step_of(task)),
        scope_(evaluator_, task) {}

  /// Returns the values of the holes. One that varies is missing.
  expr::List add(const expr::Template& text) {
    expr::List values;
    for (const std::string& literal : text.literals) hasher.add(literal);
    for (const Node& hole : text.holes) {
      trace_.begin_expression();
      const bool is_steady = !varies(hole);
      values.push_back(is_steady ? expr::evaluate_present(hole, scope_) : expr::Value());
      hasher.add(is_steady ? digest_of_part(hole, values.back()) : shape_of(hole, {}));
    }
    return values;
  }

  Hasher hasher;

 private:
  const Node* let_of(const Node& node) const {
    if (node.kind != Node::Kind::name) return nullptr;
    if (workflow::meaning_of(node) == Meaning::step_let) return &step_.lets[node.binding.index].expression;
    return workflow::meaning_of(node) == Meaning::global_let ? &workflow_.lets[node.binding.index].expression
                                                             : nullptr;
  }

  /// Whether it uses `task`, `cluster` or a path in the state folder.
  bool varies(const Node& node) {
    if (const Node* let = let_of(node)) {
      if (!let_varies_.contains(let)) let_varies_[let] = varies(*let);
      return let_varies_[let];
    }
    if (node.kind == Node::Kind::name) {
      return workflow::meaning_of(node) == Meaning::task || workflow::meaning_of(node) == Meaning::cluster;
    }
    if (node.function != nullptr && node.function->host >= expr::HostFunction::json_file) return true;
    return std::any_of(node.children.begin(), node.children.end(),
                       [&](const Node& child) { return varies(child); });
  }

  /// The shape of an expression that varies, with the values of its parts that do not.
  /// `loops` are the comprehensions whose variables it sees.
  Digest shape_of(const Node& node, const std::vector<const Node*>& loops, bool is_operand = false) {
    if (!varies(node)) {
      if (loops.empty() || !needs_.of(node, &step_).has_local) return steady_part(node, is_operand);
      if (std::none_of(loops.begin(), loops.end(),
                       [&](const Node* loop) { return varies(loop->children[0]); }))
        return steady_part(for_every_item(node, loops));
    }
    if (const Node* let = let_of(node)) {
      if (!let_shapes_.contains(let)) let_shapes_[let] = shape_of(*let, {});
      return let_shapes_[let];
    }
    note_syntax(static_cast<std::uint64_t>(node.kind));
    if (node.kind == Node::Kind::comprehension) note_syntax(node.op == expr::Operator::add ? 1 : 0);
    Hasher shape;
    shape.add(node.kind == Node::Kind::binary ? expr::symbol_of(node.op) : "").add(node.name);
    shape.add(node.function == nullptr ? "" : node.function->name).add(join(node.keys, ","));
    std::vector<const Node*> inner = loops;
    for (const Node& child : node.children) {
      shape.add(shape_of(child, inner, node.kind == Node::Kind::binary));
      if (node.kind == Node::Kind::comprehension && &child == &node.children.front()) inner.push_back(&node);
    }
    return shape.digest();
  }

  /// `[part ?? 0 for ...]`, over the same items as `loops`.
  const Node& for_every_item(const Node& part, const std::vector<const Node*>& loops) {
    const auto [found, is_new] = cache_.item_lists.try_emplace(&part);
    Node& whole = found->second;
    if (!is_new) return whole;
    whole = {.kind = Node::Kind::coalesce,
             .span = part.span,
             .children = {part, expr::literal(expr::Value::number(0), part.span)}};
    for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) {
      Node around = **loop;
      if (varies(around.children[1]))
        around.children[1] = expr::literal(expr::Value::boolean(true), part.span);
      around.children[2] = std::move(whole);
      around.op = expr::Operator::equal;
      whole = std::move(around);
    }
    return whole;
  }

  void note_syntax(std::uint64_t detail) {
    Digest& syntax = found_.fingerprint.syntax;
    syntax += Hasher().add(hasher.digest()).add(++details_).add(detail).digest();
  }

  Digest steady_part(const Node& node, bool is_operand = false) {
    try {
      const expr::Value value = expr::evaluate(node, scope_);
      // Arithmetic gives the same result for `2.0` as for `2`.
      const bool is_number =
          value.is(expr::Value::Kind::number) || value.form() == expr::Value::Form::local_number;
      return is_operand && is_number ? expr::digest_by_amount(value) : digest_of_part(node, value);
    } catch (const expr::ExprError&) {
      return 0;  // It may stand in a branch that is not taken. If not, rendering reports it.
    } catch (const expr::Skipped&) {
      return 0;
    }
  }

  /// As `deep_digest`, but a list or table that many tasks share is gone through once.
  Digest digest_of_part(const Node& part, const expr::Value& value) {
    if (!value.is(expr::Value::Kind::list) && !value.is(expr::Value::Kind::table)) return deep_digest(value);
    auto& [last, digest] = cache_.digests[&part];
    if (!expr::is_copy_of(last, value)) {
      if (!is_plain(value)) return deep_digest(value);
      const std::size_t values_before = found_.values.size();
      digest = deep_digest(value);
      last = value;
      found_.values.resize(values_before);
    }
    found_.values.push_back(value);
    return digest;
  }

  /// json_file() writes an object's contents, so those count and not just its name.
  Digest deep_digest(const expr::Value& value) {
    if (value.is_raw()) note_syntax(expr::digest_of(value));
    if (value.is(expr::Value::Kind::text) || value.is(expr::Value::Kind::table))
      found_.values.push_back(value);
    if (value.is(expr::Value::Kind::text) && !options_.first_folder.empty()) {
      const std::string_view text = value.as_text();
      std::string before =
          step_.here_files.empty() ? surroundings_.portable(text) : surroundings_.portable_throughout(text);
      if (text.starts_with('/') || before != text)
        return expr::digest_of(expr::Value::text(std::move(before)));
    }
    if (value.is(expr::Value::Kind::object)) return deep_digest(value.as_object().contents());
    if (!value.is(expr::Value::Kind::list)) return expr::digest_of(value);
    Hasher items;
    for (const expr::Value& item : value.as_list()) items.add(deep_digest(item));
    return items.digest();
  }

  const workflow::Workflow& workflow_;
  const Options& options_;
  Tasks& tasks_;
  Trace& trace_;
  NeedsTable& needs_;
  Surroundings& surroundings_;
  Evaluator& evaluator_;
  OutlineCache& cache_;
  Outline& found_;
  std::uint64_t details_ = 0;
  const workflow::Step& step_;
  TaskScope scope_;
  std::map<const Node*, bool> let_varies_;
  std::map<const Node*, Digest> let_shapes_;
};

/// Empty if it changes with the attempt.
std::string text_of(const expr::Template& text, const expr::List& values) {
  if (text.literals.empty()) return {};
  std::string whole = text.literals.front();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto value = expr::scalar_text(values[i]);
    if (!value) return {};
    whole += *value + text.literals[i + 1];
  }
  return expand_home(std::move(whole), text.span);
}

}  // namespace

Outliner::Outliner(const workflow::Workflow& workflow, const Options& options, Tasks& tasks, Trace& trace,
                   NeedsTable& needs, Surroundings& surroundings, Evaluator& evaluator)
    : workflow_(workflow),
      options_(options),
      tasks_(tasks),
      trace_(trace),
      needs_(needs),
      surroundings_(surroundings),
      evaluator_(evaluator) {}

Digest Outliner::sum_of(const std::vector<DeclaredPath>& paths) const {
  Digest sum = 0;
  for (const DeclaredPath& declared : paths)
    sum += digest_of(declared.path.starts_with('/') ? surroundings_.portable(declared.path) : declared.path);
  return sum;
}

Outline Outliner::of(TaskIndex task) {
  const workflow::Step& step = tasks_.step_of(task);
  trace_.uses = {};
  Outline outline{{.upstream = evaluator_.await_upstream(task)}};
  trace_.uses.versions = 0;

  ScriptHasher script(workflow_, options_, tasks_, trace_, needs_, surroundings_, evaluator_, cache_, task,
                      outline);
  outline.holes = script.add(*step.run);
  Digest environment = 0;  // A sum, since the order of `env` does not count.
  for (const auto& variable : step.env) {
    ScriptHasher one(workflow_, options_, tasks_, trace_, needs_, surroundings_, evaluator_, cache_, task,
                     outline);
    outline.values.push_back(expr::Value::text(text_of(variable.second, one.add(variable.second))));
    environment += one.hasher.add(variable.first).digest();
  }
  script.hasher.add(environment);
  for (const expr::Template& module : step.modules) script.add(module);
  outline.conda = text_of(step.conda, script.add(step.conda));
  outline.container = text_of(step.container, script.add(step.container));
  outline.outputs = evaluator_.outputs_of(task);
  outline.fingerprint.script = script.hasher.add(sum_of(outline.outputs)).digest();

  outline.inputs = evaluator_.inputs_of(task);
  for (const auto& list : outline.inputs) {
    if (!list->digest) list->digest = sum_of(list->paths);
    outline.fingerprint.declared += *list->digest;
  }
  outline.fingerprint.upstream += trace_.uses.versions;
  return outline;
}

}  // namespace stint::graph
