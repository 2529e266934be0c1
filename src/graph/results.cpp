// A finished task as later steps see it.
#include <fmt/core.h>

#include <algorithm>

#include "scope.hpp"
#include "stint/base/text.hpp"
#include "stint/data/read.hpp"

namespace stint::graph {
namespace {

using expr::Value;

constexpr std::size_t most_results_noted = 3;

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
    for (std::uint32_t i = 0; i < step.loops.size(); ++i) {
      if (step.loops[i].variable == name) return engine_.tasks[engine_.tasks.binder(task_, i)].value;
    }
    for (std::uint32_t i = 0; i < step.lets.size(); ++i) {
      if (step.lets[i].name == name) return let(step, i);
    }
    for (const workflow::Paths::Entry& output : step.outputs.entries) {
      if (name != (output.name.empty() ? std::string_view("outputs") : output.name)) continue;
      // However its path is reached, a file is new once its maker has run again.
      FileUses& uses = engine_.trace.uses;
      uses.versions += engine_.tasks[task_].version;
      if (step.has_temp) (output.is_temp ? uses.temp_makers : uses.other_makers).push_back(task_);
      Value paths = TaskScope(engine_, task_).paths(output, output.name_span);
      if (engine_.trace.new_files && engine_.tasks[task_].has_run)
        expr::append_texts(paths, output.name_span, *engine_.trace.new_files);
      return paths;
    }
    return result_field(step, name);
  }

  std::string identity() const override { return engine_.tasks[task_].id; }

  Value contents() const override {
    const Value& result = result_of(engine_, task_);
    expr::Table fields = result.is(Value::Kind::table) ? result.as_table() : expr::Table();
    if (!result.is(Value::Kind::table) && !result.is(Value::Kind::missing)) fields.set("value", result);
    for (const std::string& name : engine_.step_of(task_).own_fields()) fields.set(name, field(name));
    return Value::table(std::move(fields));
  }

 private:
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
    engine_.trace.uses.add(known->second.uses);
    return known->second.value;
  }

  Value result_field(const workflow::Step& step, std::string_view name) const {
    const Value& result = result_of(engine_, task_);
    const bool is_table = result.is(Value::Kind::table);
    if (!result.is(Value::Kind::missing)) {
      if (engine_.trace.results_read.size() < most_results_noted) engine_.trace.results_read.push_back(task_);
      const Value* found = is_table ? result.as_table().find_in_any_case(name) : nullptr;
      if (found != nullptr && found->is(Value::Kind::missing) && found->why_missing().empty()) {
        return Value::missing(fmt::format("`{}` is null in the result of `{}`", printable(name), identity()));
      }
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
    TaskScope scope(engine, task);
    return expr::render(*step.result, scope);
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
