// A finished task as later steps see it.
#include <fmt/core.h>

#include <algorithm>

#include "evaluator.hpp"
#include "project_paths.hpp"
#include "results.hpp"
#include "scope.hpp"
#include "stint/base/text.hpp"
#include "stint/expr/unordered.hpp"
#include "temp_files.hpp"
#include "trace.hpp"
#include "value_cache.hpp"

namespace stint::graph {
namespace {

using expr::Value;

class FinishedTask final : public expr::Object {
 public:
  FinishedTask(const workflow::Workflow& workflow, const ProjectPaths& project, Tasks& tasks, Trace& trace,
               ValueCache& cache, TempFiles& temps, Results& results, Evaluator& evaluator, TaskIndex task)
      : workflow_(workflow),
        project_(project),
        tasks_(tasks),
        trace_(trace),
        cache_(cache),
        temps_(temps),
        results_(results),
        evaluator_(evaluator),
        task_(task) {}

  Value field(std::string_view name) const override {
    const workflow::Step& step = tasks_.step_of(task_);
    const auto own = own_field(step, name);
    if (!own) return result_field(step, name);
    if (const Value* other = results_.namesake(task_, name); other != nullptr && !agree(*own, *other)) {
      throw expr::ExprError(
          own->place,
          fmt::format(
              "`{}` of `{}` has two meanings: this one, which is {}, and a field of its result, which is {}",
              name, identity(), expr::describe(own->value), expr::describe(*other)),
          fmt::format("rename one of them, or write `{}.value.{}` for the result's", step.name, name));
    }
    return own->value;
  }

  std::string identity() const override { return tasks_[task_].id; }

  Value contents() const override {
    const Value& result = results_.of(task_);
    expr::Table fields = result.is(Value::Kind::table) ? result.as_table() : expr::Table();
    if (!result.is(Value::Kind::table) && !result.is(Value::Kind::missing)) fields.set("value", result);
    for (const std::string& name : tasks_.step_of(task_).own_fields())
      fields.set(name, own_field(tasks_.step_of(task_), name)->value);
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
      const TaskIndex binder = tasks_.binder(task_, i);
      return OwnField{tasks_[binder].value, step.loops[i].variable_span, binder};
    }
    for (std::uint32_t i = 0; i < step.lets.size(); ++i) {
      if (step.lets[i].name == name) return OwnField{let(step, i), step.lets[i].name_span};
    }
    for (const workflow::Paths::Entry& output : step.outputs.entries) {
      if (name != (output.name.empty() ? std::string_view("outputs") : output.name)) continue;
      // However its path is reached, a file is new once its maker has run again.
      FileUses& uses = trace_.uses;
      ++trace_.effects;
      uses.versions += tasks_[task_].version;
      if (temps_.can_remake(tasks_[task_].step))
        (output.is_temp ? uses.temp_makers : uses.other_makers).push_back(task_);
      Value paths = TaskScope(evaluator_, task_).paths(step.outputs, output, output.name_span);
      if (trace_.new_files && tasks_[task_].has_run)
        expr::append_texts(paths, output.name_span, *trace_.new_files);
      return OwnField{std::move(paths), output.name_span};
    }
    return std::nullopt;
  }

  /// Programs often repeat their arguments in their results, each in its own way.
  bool agree(const OwnField& own, const Value& other) const {
    const Digest digest = expr::digest_of(other);
    if (other.is(Value::Kind::missing) || digest == expr::digest_of(own.value)) return true;
    if (own.binder != nobody && digest == tasks_.label_digest(own.binder)) return true;
    const auto amount = expr::as_quantity(own.value);
    const auto other_amount = expr::as_quantity(other);
    if (amount && other_amount) return amount->amount() == other_amount->amount();

    return own.value.is(Value::Kind::text) && other.is(Value::Kind::text) &&
           project_.key_of(own.value.as_text()) == project_.key_of(other.as_text());
  }

  Value let(const workflow::Step& step, std::uint32_t index) const {
    const auto evaluate = [&] { return TaskScope(evaluator_, task_).let(index, step.lets[index].name_span); };
    // A step that selects from itself would otherwise work back to its first task each time.
    const bool is_recurrent =
        std::any_of(step.dependencies.begin(), step.dependencies.end(), [&](const auto& dependency) {
          return workflow_.references[dependency.reference].target == tasks_[task_].step;
        });
    if (!is_recurrent) return evaluate();
    const KnownValue* known = cache_.step_let(task_, index);
    if (known == nullptr) known = &cache_.keep_step_let(task_, index, trace_.record(evaluate));
    return trace_.recall(*known);
  }

  void note_in(std::vector<TaskIndex>& results) const {
    if (results.size() < most_results_noted) results.push_back(task_);
  }

  Value result_field(const workflow::Step& step, std::string_view name) const {
    const Value& result = results_.of(task_);
    if (result.is_unreadable()) return result;
    const bool is_table = result.is(Value::Kind::table);
    if (!result.is(Value::Kind::missing)) {
      note_in(trace_.results_read);
      const Value* found = is_table ? result.as_table().find_in_any_case(name) : nullptr;
      if (found != nullptr && found->is(Value::Kind::missing) && found->why_missing().empty()) {
        return Value::missing(fmt::format("`{}` is null in the result of `{}`", printable(name), identity()));
      }
      if (expr::is_unordered(found != nullptr ? *found : result)) note_in(trace_.results_unordered);
      if (found != nullptr) return *found;
      if (name == "value") return result;
    }
    std::vector<std::string> known = step.own_fields();
    if (!step.run || (result.is(Value::Kind::missing) && !nearest(name, known).empty())) {
      return Value::missing(fmt::format("`{}` has no field `{}`", identity(), printable(name)),
                            suggest(name, known, "its fields are"));
    }
    if (result.is(Value::Kind::missing)) {
      ++trace_.effects;
      trace_.results_absent.push_back(task_);
      const bool is_empty = results_.has_file(task_);
      return Value::missing(
          fmt::format("`{}` has no field `{}`, since its result file `{}` {}", identity(), printable(name),
                      results_.shown_path(task_), is_empty ? "is empty" : "is missing"),
          fmt::format("the script of `{}` should write it, as in `... > {{{{ task.result }}}}`", step.name));
    }
    for (const std::string& field : is_table ? result.as_table().names() : std::vector<std::string>{"value"})
      known.push_back(field);
    return Value::missing(fmt::format("the result of `{}` has no field `{}`: it is {}", identity(),
                                      printable(name), expr::describe(result)),
                          suggest(name, known, "its fields are"));
  }

  const workflow::Workflow& workflow_;
  const ProjectPaths& project_;
  Tasks& tasks_;
  Trace& trace_;
  ValueCache& cache_;
  TempFiles& temps_;
  Results& results_;
  Evaluator& evaluator_;
  TaskIndex task_;
};

}  // namespace

Value Evaluator::value_of(TaskIndex task) {
  return Value::object(std::make_shared<FinishedTask>(workflow_, project_, tasks_, trace_, cache_, temps_,
                                                      results_, *this, task));
}

}  // namespace stint::graph
