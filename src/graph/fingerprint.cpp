// Whether a finished task must run again.
#include <fmt/core.h>

#include <algorithm>

#include "scope.hpp"
#include "stint/base/text.hpp"
#include "stint/graph/ids.hpp"

namespace stint::graph {
namespace {

using expr::Node;
using workflow::Meaning;

constexpr std::int64_t largest_compared_by_content = 1 << 20;
constexpr std::size_t most_inputs_marked = 64;
constexpr std::size_t most_contents_cached = 4096;

/// Digests templates with their values, except for what changes from one attempt to the next.
class ScriptHasher {
 public:
  ScriptHasher(Engine& engine, TaskIndex task)
      : engine_(engine), task_(task), step_(engine.step_of(task)), scope_(engine, task) {}

  void add(const expr::Template& text) {
    for (const std::string& literal : text.literals) hasher.add(literal);
    for (const Node& hole : text.holes) {
      engine_.trace.begin_expression();
      hasher.add(varies(hole) ? outline(hole, {}) : deep_digest(expr::evaluate_present(hole, scope_)));
    }
  }

  Hasher hasher;

 private:
  const Node* let_of(const Node& node) const {
    if (node.kind != Node::Kind::name) return nullptr;
    if (workflow::meaning_of(node) == Meaning::step_let) return &step_.lets[node.binding.index].expression;
    return workflow::meaning_of(node) == Meaning::global_let
               ? &engine_.workflow.lets[node.binding.index].expression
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
  Digest outline(const Node& node, const std::vector<const Node*>& loops, bool is_operand = false) {
    if (!varies(node)) {
      if (loops.empty() || !engine_.needs.of(node, &step_).has_local) return steady_part(node, is_operand);
      if (std::none_of(loops.begin(), loops.end(),
                       [&](const Node* loop) { return varies(loop->children[0]); }))
        return steady_part(for_every_item(node, loops));
    }
    if (const Node* let = let_of(node)) {
      if (!let_outlines_.contains(let)) let_outlines_[let] = outline(*let, {});
      return let_outlines_[let];
    }
    Hasher shape;
    shape.add(node.kind == Node::Kind::binary ? expr::symbol_of(node.op) : "").add(node.name);
    shape.add(node.function == nullptr ? "" : node.function->name).add(join(node.keys, ","));
    std::vector<const Node*> inner = loops;
    for (const Node& child : node.children) {
      shape.add(outline(child, inner, node.kind == Node::Kind::binary));
      if (node.kind == Node::Kind::comprehension && &child == &node.children.front()) inner.push_back(&node);
    }
    return shape.digest();
  }

  /// `[part ?? 0 for ...]`, over the same items as `loops`.
  const Node& for_every_item(const Node& part, const std::vector<const Node*>& loops) {
    const auto [found, is_new] = engine_.for_every_item.try_emplace(&part);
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

  Digest steady_part(const Node& node, bool is_operand = false) {
    try {
      const expr::Value value = expr::evaluate(node, scope_);
      // Arithmetic gives the same result for `2.0` as for `2`.
      const bool is_number =
          value.is(expr::Value::Kind::number) || value.form() == expr::Value::Form::local_number;
      return is_operand && is_number ? expr::digest_by_amount(value) : deep_digest(value);
    } catch (const expr::ExprError&) {
      return 0;  // It may stand in a branch that is not taken. If not, rendering reports it.
    } catch (const expr::Skipped&) {
      return 0;
    }
  }

  /// json_file() writes an object's contents, so those count and not just its name.
  Digest deep_digest(const expr::Value& value) {
    if (value.is(expr::Value::Kind::text)) note_path(engine_, task_, value.as_text());
    if (value.is(expr::Value::Kind::object)) return deep_digest(value.as_object().contents());
    if (!value.is(expr::Value::Kind::list)) return expr::digest_of(value);
    Hasher items;
    for (const expr::Value& item : value.as_list()) items.add(deep_digest(item));
    return items.digest();
  }

  Engine& engine_;
  TaskIndex task_;
  const workflow::Step& step_;
  TaskScope scope_;
  std::map<const Node*, bool> let_varies_;
  std::map<const Node*, Digest> let_outlines_;
};

Digest digest_of_file(Engine& engine, const std::string& path, const FileStamp& stamp) {
  if (stamp.size > largest_compared_by_content) {
    return Hasher()
        .add(static_cast<std::uint64_t>(stamp.size))
        .add(static_cast<std::uint64_t>(stamp.modified_ns))
        .digest();
  }
  if (const auto seen = engine.contents_seen.find(path);
      seen != engine.contents_seen.end() && seen->second.first == stamp) {
    return seen->second.second;
  }
  // A device or a pipe has no size, and must not be read.
  const Digest digest =
      digest_of(stamp.size == 0 ? "" : engine.files.read(path, protocol::largest_result).value_or(""));
  if (engine.contents_seen.size() >= most_contents_cached) engine.contents_seen.clear();
  engine.contents_seen[path] = {stamp, digest};
  return digest;
}

/// Digests the inputs of a task. What a remake would write anew is known by its maker's version, which a
/// remake keeps, and all else by what is in it.
class InputHasher {
 public:
  /// With `as_before_temp`, it does as it would have done before `temp` was added to a step.
  InputHasher(Engine& engine, TaskIndex task, bool as_before_temp)
      : engine_(engine), task_(task), as_before_temp_(as_before_temp) {}

  void add_to(Fingerprint& fingerprint) {
    const std::vector<DeclaredPath> inputs = inputs_of(engine_, task_);
    for (const DeclaredPath& input : inputs) {
      const Digest digest = Hasher().add(input.path).add(digest_of_input(input)).digest();
      fingerprint.inputs += digest;
      if (inputs.size() <= most_inputs_marked)
        fingerprint.input_marks += {static_cast<char>(digest), static_cast<char>(digest >> 8U)};
    }
  }

 private:
  bool can_be_remade(OutputOwner owner) {
    return owner.task != nobody && engine_.tasks[owner.task].settled &&
           engine_.step_of(owner.task).has_temp &&
           (!as_before_temp_ || has_deleted_temp(engine_, owner.task));
  }

  bool is_as_made(std::string_view path, const FileStamp& stamp) {
    const auto made = engine_.history.made(path_key(engine_.workflow.folder, path));
    return made && made->is(stamp);
  }

  Digest digest_of_input(const DeclaredPath& input) {
    const OutputOwner owner = owner_of(engine_, input.path);
    if (owner.task == nobody && engine_.trace.waiter != nobody) note_source(engine_, task_, input.path);
    note_path(engine_, task_, input.path);
    const bool is_remakable = can_be_remade(owner);
    if (is_remakable && owner.is_temp) return engine_.tasks[owner.task].version;
    const std::string path = engine_.absolute(input.path);
    const auto stamp = engine_.files.stamp(path);
    if (!stamp) return 0;
    if (is_remakable && is_as_made(input.path, *stamp)) return engine_.tasks[owner.task].version;
    try {
      return stamp->is_folder ? digest_of_folder(path) : digest_of_file(engine_, path, *stamp);
    } catch (const Error& error) {
      throw expr::ExprError(input.span, error.what());
    }
  }

  Digest digest_of_folder(const std::string& folder) {
    Hasher files;
    for (const auto& [path, stamp] : engine_.files.walk(folder)) {
      const OutputOwner owner = owner_of(engine_, path);
      const bool is_remakable = can_be_remade(owner);
      // A `temp` output comes and goes.
      if (owner.task == task_ || (is_remakable && owner.is_temp)) continue;
      files.add(std::string_view(path).substr(folder.size()));
      files.add(is_remakable && is_as_made(path, stamp) ? engine_.tasks[owner.task].version
                                                        : digest_of_file(engine_, path, stamp));
    }
    return files.digest();
  }

  Engine& engine_;
  TaskIndex task_;
  bool as_before_temp_;
};

bool have_inputs_changed(Engine& engine, TaskIndex task, const Fingerprint& before, const Fingerprint& now) {
  if (before.inputs == now.inputs || !engine.has_temp) return before.inputs != now.inputs;
  Fingerprint without_temp;
  InputHasher(engine, task, true).add_to(without_temp);
  return before.inputs != without_temp.inputs;
}

bool is_anothers(Engine& engine, TaskIndex task, const DeclaredPath& output) {
  const auto made = engine.history.made(path_key(engine.workflow.folder, output.path));
  return made && made->task != engine.tasks[task].id;
}

std::string name_changed_upstream(Engine& engine, TaskIndex task) {
  if (const TaskIndex rerun = engine.trace.rerun_upstream; rerun != nobody)
    return fmt::format("`{}` has run since", engine.tasks[rerun].id);
  std::vector<std::string> steps;
  for (const workflow::Dependency& dependency : engine.step_of(task).dependencies) {
    std::string name = fmt::format(
        "`{}`", engine.workflow.steps[engine.workflow.references[dependency.reference].target].name);
    if (dependency.causes_rerun && std::find(steps.begin(), steps.end(), name) == steps.end())
      steps.push_back(std::move(name));
  }
  if (steps.empty()) return "it no longer names the steps that it did";
  return fmt::format("a task of {} has run since, or was added or removed", join(steps, " or "));
}

std::string name_changed_input(Engine& engine, TaskIndex task, const std::string& before,
                               const std::string& now) {
  if (before.size() != now.size()) return "its list of inputs changed";
  const auto difference = std::mismatch(before.begin(), before.end(), now.begin()).first;
  if (difference == before.end()) return "an input changed";
  const auto position = static_cast<std::size_t>(difference - before.begin()) / 2;
  return fmt::format("its input `{}` changed", printable(inputs_of(engine, task).at(position).path));
}

}  // namespace

Fingerprint fingerprint_of(Engine& engine, TaskIndex task) {
  const workflow::Step& step = engine.step_of(task);
  engine.trace.uses = {};
  Fingerprint result{.upstream = await_upstream(engine, task)};
  engine.trace.uses.versions = 0;

  ScriptHasher script(engine, task);
  script.add(*step.run);
  Digest environment = 0;  // A sum, since the order of `env` does not count.
  for (const auto& variable : step.env) {
    ScriptHasher one(engine, task);
    one.add(variable.second);
    environment += one.hasher.add(variable.first).digest();
  }
  script.hasher.add(environment);
  for (const expr::Template& module : step.modules) script.add(module);
  script.add(step.conda);
  script.add(step.container);
  Digest outputs = 0;
  for (const DeclaredPath& output : outputs_of(engine, task)) outputs += digest_of(output.path);
  result.script = script.hasher.add(outputs).digest();

  InputHasher(engine, task, false).add_to(result);
  result.upstream += engine.trace.uses.versions;
  return result;
}

std::string why_stale(Engine& engine, TaskIndex task, const Completion& completion, const Fingerprint& now) {
  const Fingerprint& before = completion.fingerprint;
  if (!completion.spoiled.empty()) return completion.spoiled;
  if (before.upstream != now.upstream) return name_changed_upstream(engine, task);
  if (before.script != now.script) return "its script, or a value in it, changed";
  if (have_inputs_changed(engine, task, before, now))
    return name_changed_input(engine, task, before.input_marks, now.input_marks);
  for (const DeclaredPath& output : outputs_of(engine, task)) {
    if (!output.is_temp && !engine.files.stamp(engine.absolute(output.path))) {
      return fmt::format("its output `{}` is missing", printable(output.path));
    }
    if (completion.was_overwritten && is_anothers(engine, task, output))
      return fmt::format("another task has written over its output `{}`", printable(output.path));
  }
  return {};
}

}  // namespace stint::graph
