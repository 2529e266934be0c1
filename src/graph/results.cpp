// A finished task as later steps see it.
#include <fmt/core.h>

#include <algorithm>

#include "paths.hpp"
#include "scope.hpp"
#include "stint/base/text.hpp"
#include "stint/data/read.hpp"
#include "stint/expr/unordered.hpp"
#include "stint/graph/ids.hpp"

namespace stint::graph {
namespace {

using expr::Value;

std::string shown_path(Engine& engine, TaskIndex task) {
  return display_path(engine.absolute(result_path(engine, task)));
}

const Value& result_of(Engine& engine, TaskIndex task) {
  if (const auto known = engine.results.find(task); known != engine.results.end()) return known->second;
  const auto bytes = engine.step_of(task).run ? engine.history.result(engine.tasks[task].id) : std::nullopt;
  try {
    return engine.results[task] = bytes ? data::parse(*bytes, result_path(engine, task)) : Value();
  } catch (const DiagnosticError& error) {
    Diagnostic diagnostic = error.diagnostics().front();
    diagnostic.file = shown_path(engine, task);
    throw BadResult{task, std::move(diagnostic)};
  }
}

class FinishedTask final : public expr::Object {
 public:
  FinishedTask(Engine& engine, TaskIndex task) : engine_(engine), task_(task) {}

  Value field(std::string_view name) const override {
    const workflow::Step& step = engine_.step_of(task_);
    const auto own = own_field(step, name);
    if (!own) return result_field(step, name);
    if (const Value* other = namesake_in_result(step, name); other != nullptr && !agree(*own, *other)) {
      throw expr::ExprError(
          own->place,
          fmt::format(
              "`{}` of `{}` has two meanings: this one, which is {}, and a field of its result, which is {}",
              name, identity(), expr::describe(own->value), expr::describe(*other)),
          fmt::format("rename one of them, or write `{}.value.{}` for the result's", step.name, name));
    }
    return own->value;
  }

  std::string identity() const override { return engine_.tasks[task_].id; }

  Value contents() const override {
    const Value& result = result_of(engine_, task_);
    expr::Table fields = result.is(Value::Kind::table) ? result.as_table() : expr::Table();
    if (!result.is(Value::Kind::table) && !result.is(Value::Kind::missing)) fields.set("value", result);
    for (const std::string& name : engine_.step_of(task_).own_fields())
      fields.set(name, own_field(engine_.step_of(task_), name)->value);
    return Value::table(std::move(fields));
  }

 private:
  /// A loop variable, `let` or output.
  struct OwnField {
    Value value;
    Span place;
    TaskIndex binder = nobody;
  };

  std::optional<OwnField> own_field(const workflow::Step& step, std::string_view name) const {
    for (std::uint32_t i = 0; i < step.loops.size(); ++i) {
      if (step.loops[i].variable != name) continue;
      const TaskIndex binder = engine_.tasks.binder(task_, i);
      return OwnField{engine_.tasks[binder].value, step.loops[i].variable_span, binder};
    }
    for (std::uint32_t i = 0; i < step.lets.size(); ++i) {
      if (step.lets[i].name == name) return OwnField{let(step, i), step.lets[i].name_span};
    }
    for (const workflow::Paths::Entry& output : step.outputs.entries) {
      if (name != (output.name.empty() ? std::string_view("outputs") : output.name)) continue;
      // However its path is reached, a file is new once its maker has run again.
      FileUses& uses = engine_.trace.uses;
      uses.versions += engine_.tasks[task_].version;
      if (engine_.temps.can_remake(engine_.tasks[task_].step))
        (output.is_temp ? uses.temp_makers : uses.other_makers).push_back(task_);
      Value paths = TaskScope(engine_, task_).paths(step.outputs, output, output.name_span);
      if (engine_.trace.new_files && engine_.tasks[task_].has_run)
        expr::append_texts(paths, output.name_span, *engine_.trace.new_files);
      return OwnField{std::move(paths), output.name_span};
    }
    return std::nullopt;
  }

  const Value* namesake_in_result(const workflow::Step& step, std::string_view name) const {
    Task& task = engine_.tasks[task_];
    if (task.has_distinct_fields || !step.run) return nullptr;
    if (!engine_.results.contains(task_)) {
      // Most results need not be parsed, and kept, to tell.
      const std::string bytes = engine_.history.result(task.id).value_or("");
      const std::vector<std::string> names = step.own_fields();
      task.has_distinct_fields = std::none_of(names.begin(), names.end(),
                                              [&](const std::string& own) { return contains(bytes, own); });
      if (task.has_distinct_fields) return nullptr;
    }
    try {
      const Value& result = result_of(engine_, task_);
      return result.is(Value::Kind::table) ? result.as_table().find(name) : nullptr;
    } catch (const BadResult&) {
      task.has_distinct_fields = true;  // It fails only those who read it.
      return nullptr;
    }
  }

  /// Programs often repeat their arguments in their results, each in its own way.
  bool agree(const OwnField& own, const Value& other) const {
    const Digest digest = expr::digest_of(other);
    if (other.is(Value::Kind::missing) || digest == expr::digest_of(own.value)) return true;
    if (own.binder != nobody && digest == engine_.tasks.label_digest(own.binder)) return true;
    const auto amount = expr::as_quantity(own.value);
    const auto other_amount = expr::as_quantity(other);
    if (amount && other_amount) return amount->amount() == other_amount->amount();
    const std::string& folder = engine_.workflow.folder;
    return own.value.is(Value::Kind::text) && other.is(Value::Kind::text) &&
           path_key(folder, own.value.as_text()) == path_key(folder, other.as_text());
  }

  Value let(const workflow::Step& step, std::uint32_t index) const {
    const auto evaluate = [&] { return TaskScope(engine_, task_).let(index, step.lets[index].name_span); };
    // A step that selects from itself would otherwise work back to its first task each time.
    const bool is_recurrent =
        std::any_of(step.dependencies.begin(), step.dependencies.end(), [&](const auto& dependency) {
          return engine_.workflow.references[dependency.reference].target == engine_.tasks[task_].step;
        });
    if (!is_recurrent) return evaluate();
    auto known = engine_.recurrent_lets.find({task_, index});
    if (known == engine_.recurrent_lets.end()) {
      known = engine_.recurrent_lets.emplace(std::pair(task_, index), engine_.trace.record(evaluate)).first;
    }
    return engine_.trace.recall(known->second);
  }

  void note_in(std::vector<TaskIndex>& results) const {
    if (results.size() < most_results_noted) results.push_back(task_);
  }

  Value result_field(const workflow::Step& step, std::string_view name) const {
    const Value& result = result_of(engine_, task_);
    if (result.is_unreadable()) return result;
    const bool is_table = result.is(Value::Kind::table);
    if (!result.is(Value::Kind::missing)) {
      note_in(engine_.trace.results_read);
      const Value* found = is_table ? result.as_table().find_in_any_case(name) : nullptr;
      if (found != nullptr && found->is(Value::Kind::missing) && found->why_missing().empty()) {
        return Value::missing(fmt::format("`{}` is null in the result of `{}`", printable(name), identity()));
      }
      if (expr::is_unordered(found != nullptr ? *found : result)) note_in(engine_.trace.results_unordered);
      if (found != nullptr) return *found;
      if (name == "value") return result;
    }
    std::vector<std::string> known = step.own_fields();
    if (!step.run || (result.is(Value::Kind::missing) && !nearest(name, known).empty())) {
      return Value::missing(fmt::format("`{}` has no field `{}`", identity(), printable(name)),
                            suggest(name, known, "its fields are"));
    }
    if (result.is(Value::Kind::missing)) {
      engine_.trace.results_absent.push_back(task_);
      const bool is_empty = engine_.history.result(identity()).has_value();
      return Value::missing(
          fmt::format("`{}` has no field `{}`, since its result file `{}` {}", identity(), printable(name),
                      shown_path(engine_, task_), is_empty ? "is empty" : "is missing"),
          fmt::format("the script of `{}` should write it, as in `... > {{{{ task.result }}}}`", step.name));
    }
    for (const std::string& field : is_table ? result.as_table().names() : std::vector<std::string>{"value"})
      known.push_back(field);
    return Value::missing(fmt::format("the result of `{}` has no field `{}`: it is {}", identity(),
                                      printable(name), expr::describe(result)),
                          suggest(name, known, "its fields are"));
  }

  Engine& engine_;
  TaskIndex task_;
};

}  // namespace

Value task_value(Engine& engine, TaskIndex task) {
  return Value::object(std::make_shared<FinishedTask>(engine, task));
}

std::string result_path(Engine& engine, TaskIndex task) {
  const workflow::Step& step = engine.step_of(task);
  if (step.result) {
    const NamingOutputs naming(engine.trace);
    TaskScope scope(engine, task);
    return expand_home(expr::render(*step.result, scope), step.result->span);
  }
  const std::string suffix = step.loops.empty() ? "" : "-" + to_hex(digest_of(engine.tasks[task].id));
  return fmt::format("{}/{}{}", engine.options.layout.results(), step.name, suffix);
}

std::string show_result(Engine& engine, TaskIndex task) {
  if (!engine.step_of(task).result) {
    if (const auto bytes = engine.history.result(engine.tasks[task].id))
      engine.files.write(result_path(engine, task), *bytes);
  }
  return shown_path(engine, task);
}

void blame_malformed_results(Engine& engine, TaskIndex writer) {
  const auto blame = [&](TaskIndex task) {
    engine.bad_results.emplace_back(engine.tasks[task].id, "its result was malformed");
  };
  blame(writer);
  // A gather stops at the first, and it should not take a run for each of the others to be redone.
  if (!engine.searched_for_bad_results.insert(engine.tasks[writer].step).second) return;
  for (const TaskIndex task : engine.tasks.of_step(engine.tasks[writer].step)) {
    if (task == writer || engine.tasks[task].kind != Task::Kind::task ||
        engine.tasks[task].state != TaskState::done)
      continue;
    try {
      result_of(engine, task);
    } catch (const BadResult&) {
      blame(task);
    }
  }
}

}  // namespace stint::graph
