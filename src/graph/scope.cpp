#include "scope.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "file_functions.hpp"
#include "glob.hpp"
#include "output_index.hpp"
#include "paths.hpp"
#include "project_paths.hpp"
#include "stint/base/text.hpp"
#include "value_cache.hpp"

namespace stint::graph {
namespace {

using expr::ExprError;
using expr::Value;
using workflow::Meaning;

constexpr std::size_t most_values_noted = 32;

/// `task`, whose fields are known at different times.
class OwnTask final : public expr::Object {
 public:
  OwnTask(Tasks& tasks, Trace& trace, Evaluator& evaluator, TaskIndex task, Grant grant, Span use)
      : tasks_(tasks), trace_(trace), evaluator_(evaluator), task_(task), grant_(grant), use_(use) {}

  Value field(std::string_view name) const override {
    const workflow::Step& step = tasks_.step_of(task_);
    const bool is_unset = (name == "mem" || name == "time") && !step.amount(name);
    if (!is_unset && (trace_.is_probe || (grant_.is_stand_in && name != "id" && name != "result")))
      throw expr::Pending{};
    if (name == "id") return Value::text(tasks_[task_].id);
    if (name == "result") {
      const Descent descent(trace_, use_);
      return Value::text(evaluator_.result_path(task_));
    }
    if (grant_.request == nullptr ||
        (name != "attempt" && workflow::amount_position(name) >= grant_.amounts_known)) {
      throw ExprError(use_, fmt::format("`task.{}` is not known yet here", printable(name)),
                      "`run` and `env` see all of `task`, and a resource key sees those before it: cpus, "
                      "gpus, mem, time");
    }
    const Request& request = *grant_.request;
    if (name == "attempt") return Value::number(grant_.attempt);
    if (name == "cpus") return Value::number(request.cpus.value_or(1));
    if (name == "gpus") return Value::number(request.gpus);
    if (name == "mem" && request.mem) return Value::size(request.mem->bytes());
    if (name == "time" && request.time) return Value::duration(Duration(*request.time).count());
    return Value::missing(fmt::format("step `{}` does not set `{}`", step.name, printable(name)),
                          "set it, or give a fallback with `??`");
  }

  std::string identity() const override { return "task"; }

  Value contents() const override {
    expr::Table fields;
    for (const char* name : {"id", "result", "attempt", "cpus", "gpus", "mem", "time"})
      fields.set(name, field(name));
    return Value::table(std::move(fields));
  }

 private:
  Tasks& tasks_;
  Trace& trace_;
  Evaluator& evaluator_;
  TaskIndex task_;
  Grant grant_;
  Span use_;
};

Value learn(const expr::Arguments& arguments, Learner* learner) {
  if (learner == nullptr) {
    throw ExprError(arguments.call().span, "`learn` works only in `mem`, `time` and `gpu_mem`",
                    "what was granted is in `task.mem` and `task.time`");
  }
  const Value guess = arguments.quantity(0);
  if (guess.is(Value::Kind::number) || !(guess.amount() > 0 && guess.amount() < 1e18)) {
    arguments.refuse(0, "a positive size or duration as its guess, such as `8G`");
  }
  std::vector<double> features;
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    features.push_back(arguments[i].is(Value::Kind::boolean) ? static_cast<double>(arguments[i].as_boolean())
                                                             : arguments.quantity(i).amount());
  }
  return learner->learn(guess, features);
}

}  // namespace

TaskScope::TaskScope(Evaluator& evaluator, TaskIndex task, Grant grant)
    : evaluator_(evaluator),
      workflow_(evaluator.workflow_),
      tasks_(evaluator.tasks_),
      trace_(evaluator.trace_),
      task_(task),
      grant_(grant) {}

void TaskScope::require_task(const expr::Node& name, bool is_known) const {
  if (trace_.is_probe) throw expr::Pending{};
  if (is_known) return;
  throw ExprError(name.span, fmt::format("`{}` is not known yet where this is used", name.name),
                  "`foreach` sees only the loops before it, and `max_parallel` sees none");
}

Value TaskScope::lookup(const expr::Node& name) {
  const std::uint32_t index = name.binding.index;
  const bool is_task = task_ != nobody && tasks_[task_].kind == Task::Kind::task;
  switch (workflow::meaning_of(name)) {
    case Meaning::unbound:
    case Meaning::params: return workflow_.params;
    case Meaning::task:
      if (!trace_.is_probe) require_task(name, is_task);
      return this_task(name.span);
    case Meaning::inputs:
      require_task(name, is_task);
      return all_paths(tasks_.step_of(task_).inputs, name.span);
    case Meaning::outputs:
      require_task(name, is_task);
      return all_paths(tasks_.step_of(task_).outputs, name.span);
    case Meaning::cluster: return evaluator_.cluster();
    case Meaning::variable:
      require_task(name, index < depth());
      return tasks_[tasks_.binder(task_, index)].value;
    case Meaning::step_let: return let(index, name.span);
    case Meaning::reference: return value_of(workflow_.references[index], {});
    case Meaning::global_let: break;
  }
  return global_let(index, name.span);
}

bool TaskScope::can_share(const KnownValue& known) const {
  // A step with `after` must look at the disk itself, once those steps are done.
  return !known.uses.looked_at_disk || user() == nobody || tasks_.step_of(user()).after.empty();
}

Value TaskScope::global_let(std::uint32_t index, Span use) {
  std::optional<KnownValue>& shared = evaluator_.cache_.global_let(index);
  std::optional<KnownValue> own;
  if (!shared || !can_share(*shared)) {
    const Descent descent(trace_, use);
    TaskScope global(evaluator_, nobody);
    global.on_behalf_of_ = user();
    own = trace_.record([&] { return expr::evaluate(workflow_.lets[index].expression, global); });
    if (can_share(*own)) shared = own;
  }
  return trace_.recall(own ? *own : *shared);
}

Value TaskScope::let(std::uint32_t index, Span use) {
  const workflow::Step& step = tasks_.step_of(task_);
  if (const auto known = lets_.find(index); known != lets_.end()) return known->second;
  const Descent descent(trace_, use);
  return lets_[index] = expr::evaluate(step.lets[index].expression, *this);
}

Value TaskScope::paths(const workflow::Paths& key, const workflow::Paths::Entry& entry, Span use) {
  const Descent descent(trace_, use);
  std::optional<NamingOutputs> naming;
  if (&key == &tasks_.step_of(task_).outputs) naming.emplace(trace_);
  // Paths must not change with the attempt, so they see no grant.
  TaskScope plain(evaluator_, task_);
  if (!entry.is_list) return render_paths(entry.templates.front(), plain);
  expr::List items;
  for (const expr::Template& text : entry.templates) {
    Value rendered = render_paths(text, plain);
    if (rendered.is(Value::Kind::list)) {
      items.insert(items.end(), rendered.as_list().begin(), rendered.as_list().end());
    } else {
      items.push_back(std::move(rendered));
    }
  }
  return Value::list(std::move(items));
}

Value TaskScope::all_paths(const workflow::Paths& key, Span use) {
  if (key.entries.empty()) return Value::list({});
  if (key.entries.front().name.empty()) return paths(key, key.entries.front(), use);
  // Worked out on demand, so that one entry may build on another.
  class Named final : public expr::Object {
   public:
    Named(TaskScope scope, const workflow::Paths& paths, Span place)
        : scope_(std::move(scope)), key_(paths), use_(place) {}
    Value field(std::string_view name) const override {
      for (const workflow::Paths::Entry& entry : key_.entries) {
        if (entry.name == name) return scope_.paths(key_, entry, use_);
      }
      return Value::missing(fmt::format("there is no path named `{}`", printable(name)));
    }
    std::string identity() const override { return std::string(scope_.workflow_.sources.text(use_)); }
    Value contents() const override {
      expr::Table fields;
      for (const workflow::Paths::Entry& entry : key_.entries)
        fields.set(entry.name, scope_.paths(key_, entry, use_));
      return Value::table(std::move(fields));
    }

   private:
    mutable TaskScope scope_;
    const workflow::Paths& key_;
    Span use_;
  };
  return Value::object(std::make_shared<Named>(TaskScope(evaluator_, task_), key, use));
}

Value TaskScope::this_task(Span use) {
  return Value::object(std::make_shared<OwnTask>(tasks_, trace_, evaluator_, task_, grant_, use));
}

expr::Memo* TaskScope::memo() { return &evaluator_.cache_.memo(); }

Value TaskScope::call(expr::HostFunction function, const expr::Arguments& arguments) {
  ++trace_.effects;
  if (function == expr::HostFunction::learn) return learn(arguments, grant_.learner);
  if (trace_.looks_ahead && !can_read_ahead(function, arguments)) throw expr::Pending{};
  if (!trace_.looks_ahead) await_after();
  if (function >= expr::HostFunction::json_file)
    return evaluator_.file_functions_.call(user(), function, arguments);

  trace_.uses.looked_at_disk = true;
  expr::List values{expand_home(arguments[0], arguments.node(0).span)};
  for (std::size_t i = 1; i < arguments.size(); ++i) values.push_back(arguments[i]);
  try {
    return evaluator_.file_functions_.call(user(), function, {arguments.call(), values});
  } catch (const SystemError& error) {
    throw ExprError(arguments.call().span, error.what());
  } catch (const PathError& error) {
    throw ExprError(arguments.call().span, error.what(), error.hint());
  }
}

void TaskScope::note(const expr::Node& path, const Value& value) {
  if (value.is(Value::Kind::list)) trace_.items_seen += value.as_list().size();
  auto& values = trace_.values;
  if (values.size() < most_values_noted && !value.is(Value::Kind::object)) values.emplace_back(&path, value);
}

bool TaskScope::can_read_ahead(expr::HostFunction function, const expr::Arguments& arguments) {
  if (trace_.reads_ahead_of == nullptr || function != expr::HostFunction::read) return false;
  const std::vector<std::string> paths = arguments.texts(0);
  return std::all_of(paths.begin(), paths.end(), [&](const std::string& path) {
    return try_stamp_of(evaluator_.project_.absolute(path)) &&
           !trace_.reads_ahead_of->owner_of(evaluator_.project_.key_of(path));
  });
}

std::string render_argument(Trace& trace, const expr::Template& text, TaskScope& scope) {
  trace.begin_expression();
  std::string value = expr::render(text, scope);
  if (value.find('\0') != std::string::npos) throw ExprError(text.span, "this holds a NUL byte");
  return value;
}

}  // namespace stint::graph
