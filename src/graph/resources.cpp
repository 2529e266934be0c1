#include "resources.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "evaluator.hpp"
#include "scope.hpp"
#include "stint/base/text.hpp"
#include "stint/expr/units.hpp"
#include "trace.hpp"

namespace stint::graph {
namespace {

using expr::ExprError;
using expr::Value;

double largest(Value::Kind kind) {
  if (kind == Value::Kind::size) return 1e18;
  return kind == Value::Kind::duration ? 1e10 : 1e9;
}

/// Whether a plain number is clearly not in MiB or minutes: it was read under a name such as `mem_gb` or
/// `hours`, or it is a size such as 1.5.
bool has_another_unit(const Trace& trace, const Value& given, double number, Value::Kind kind) {
  constexpr double least_fractional_mib = 64;
  const bool is_size = kind == Value::Kind::size;
  if (is_size && number < least_fractional_mib && number != std::floor(number)) return true;
  const std::string_view units =
      is_size ? " bytes kb kib g gb gib tb tib " : " ms s sec secs seconds h hr hrs hours days ";
  return std::any_of(trace.values.begin(), trace.values.end(), [&](const auto& read) {
    const std::string name = to_lower(read.first->name);
    return contains(units, fmt::format(" {} ", name.substr(name.rfind('_') + 1))) && name.size() > 1 &&
           expr::scalar_text(read.second) == expr::scalar_text(given);
  });
}

/// Moves `gpu[:TYPE][:COUNT]` from `gres` to the request's own fields, where limits and offers count it.
void take_gpus_from_gres(Request& request, Span span) {
  constexpr double most_gpus = 1e6;
  std::vector<std::string> others;
  for (const std::string_view entry : split(request.gres, ',')) {
    std::vector<std::string_view> parts =
        split(trim(entry.substr(entry.starts_with("gres/") || entry.starts_with("gres:") ? 5 : 0)), ':');
    const auto count = parts.size() > 1 ? parse_number(parts.back()) : std::nullopt;
    if (count) parts.pop_back();
    const double gpus = count.value_or(1);
    if (parts[0] != "gpu" || parts.size() > 2 ||
        !(gpus >= 0 && gpus < most_gpus && gpus == std::floor(gpus))) {
      others.emplace_back(entry);
      continue;
    }
    if (request.gpus > 0) {
      throw ExprError(span,
                      fmt::format("`gres` holds `{}`, but the step asks for GPUs already", printable(entry)),
                      "ask once, with `gpus` and `gpu_type`; for GPUs of several types, use `sbatch_args`");
    }
    request.gpus = static_cast<int>(gpus);
    if (parts.size() == 2) request.gpu_type = parts[1];
  }
  request.gres = join(others, ",");
}

}  // namespace

ResourceKeys::ResourceKeys(const workflow::Workflow& workflow, const Options& options, Tasks& tasks,
                           Trace& trace, Evaluator& evaluator)
    : workflow_(workflow), options_(options), tasks_(tasks), trace_(trace), evaluator_(evaluator) {}

double ResourceKeys::amount_of(TaskIndex task, const expr::Node& node, TaskScope& scope, std::string_view key,
                               expr::Value::Kind kind, bool may_be_zero) {
  trace_.begin_expression();
  const workflow::Step& step = tasks_.step_of(task);
  const Value given = expr::evaluate_present(node, scope);
  const auto refuse = [&](std::string_view trouble, std::string hint) {
    throw ExprError(
        node.span, fmt::format("`{}` of step `{}` is {}, {}", key, step.name, expr::describe(given), trouble),
        std::move(hint));
  };
  const bool is_size = kind == Value::Kind::size;
  const auto plain = expr::read_literal(given, Value::Kind::number);
  if (plain && kind != Value::Kind::number && !workflow::is_bare(node, workflow_, step) &&
      plain->amount() > 0) {
    refuse("a computed number with no unit",
           fmt::format("multiply by {}, as in `... * {}`", expr::describe(kind), is_size ? "1M" : "1min"));
  }
  if (plain && kind != Value::Kind::number && plain->amount() > 0 &&
      has_another_unit(trace_, given, plain->amount(), kind)) {
    refuse(fmt::format("a number with no unit, which would count as {}", is_size ? "MiB" : "minutes"),
           fmt::format("multiply by its unit, as in `... * {}`", is_size ? "1G" : "1h"));
  }
  const auto value = expr::read_literal(given, kind);
  if (value && value->amount() == 0 && (key == "mem" || key == "time")) {
    refuse(
        "but must be more than zero",
        fmt::format("set a floor with `max`; for {}, leave `{}` out and write `sbatch_args = [\"--{}=0\"]`",
                    is_size ? "all of a node's memory" : "no time limit", key, key));
  }
  if (!value)
    refuse(fmt::format("which is not {}", expr::describe(kind)), kind == Value::Kind::number ? ""
                                                                 : is_size
                                                                     ? "write it as in `4G`"
                                                                     : "write it as in `90min` or `1:30:00`");
  const double amount = value->amount();
  if (std::isnan(amount)) refuse("which is not a number", "");
  if (amount < 0 || (amount == 0 && !may_be_zero)) {
    refuse(may_be_zero ? "but must not be negative" : "but must be more than zero",
           kind == Value::Kind::number ? "set a floor with `max(..., 1)`" : "set a floor with `max`");
  }
  if (amount > largest(kind)) refuse("which is more than any machine has", "");
  return amount;
}

std::string ResourceKeys::filled_in(const expr::Node& node, std::string_view key,
                                    const std::string& result) const {
  const workflow::Sources& sources = workflow_.sources;
  std::string filled;
  std::size_t done = node.span.begin;
  auto values = trace_.values;
  std::stable_sort(values.begin(), values.end(),
                   [](const auto& a, const auto& b) { return a.first->span.begin < b.first->span.begin; });
  for (const auto& [path, value] : values) {
    if (path->span.begin < done || path->span.end > node.span.end) continue;
    filled += std::string(sources.text({done, path->span.begin})) + expr::describe(value);
    done = path->span.end;
  }
  std::string line = fmt::format("{} = {}", key, printable(sources.text(node.span), 400));
  if (!filled.empty()) filled += sources.text({done, node.span.end});
  if (!filled.empty() && filled != result) line += " = " + printable(filled, 400);
  return fmt::format("{} = {}\n", line, result);
}

std::string ResourceKeys::evaluate_amount(TaskIndex task, std::size_t position, int attempt, Learner& learner,
                                          ResourceNeeds& ask) {
  const auto& node = tasks_.step_of(task).amounts[position];
  if (!node) return {};
  const workflow::AmountKey& key = workflow::amount_keys()[position];
  const bool learns = key.name == "mem" || key.name == "time" || key.name == "gpu_mem";
  if (learns) learner.begin_key(key.name);
  TaskScope scope(evaluator_, task, {&ask.request, position, attempt, learns ? &learner : nullptr});
  const double amount = amount_of(task, *node, scope, key.name, key.kind, key.name == "gpus");
  key.store(ask, amount);
  if (node->kind == expr::Node::Kind::literal) return {};
  return filled_in(*node, key.name,
                   key.kind == Value::Kind::size ? fmt::format("{}M", Mebibytes::at_least(amount).count())
                   : key.kind == Value::Kind::duration ? format_duration(minutes_at_least(Duration(amount)))
                   : key.name == "gpus" && amount < 1  ? format_number(amount)
                                                       : std::to_string(static_cast<int>(round_up(amount))));
}

std::string ResourceKeys::sbatch_argument(const expr::Template& text, TaskScope& scope) {
  std::string argument = render_argument(trace_, text, scope);
  if (argument.empty() || !options_.refuse_argument) return argument;
  if (const auto why = options_.refuse_argument(argument))
    throw ExprError(text.span, fmt::format("`sbatch_args` cannot hold `{}`", printable(argument)), *why);
  return argument;
}

ResourceNeeds ResourceKeys::size(TaskIndex task, int attempt, Learner& learner) {
  const workflow::Step& step = tasks_.step_of(task);
  last_sizing_.clear();
  ResourceNeeds ask;
  for (std::size_t key = 0; key < step.amounts.size(); ++key) {
    last_sizing_ += evaluate_amount(task, key, attempt, learner, ask);
  }
  Request& request = ask.request;
  TaskScope scope(evaluator_, task, {.request = &request, .attempt = attempt});
  for (std::size_t key = 0; key < step.choices.size(); ++key)
    request.*workflow::choice_keys()[key].field = trim(render_argument(trace_, step.choices[key], scope));
  take_gpus_from_gres(request, step.choice("gres").span);
  if (request.gpus == 0 && !step.amount("gpus") &&
      (ask.gpu_mem || step.share_gpu || !request.gpu_type.empty()))
    request.gpus = 1;
  if (request.gpus == 0) {
    request.gpu_type.clear();
    ask.gpu_mem.reset();
  }
  for (const expr::Template& argument : step.sbatch_args) {
    if (std::string text = sbatch_argument(argument, scope); !text.empty())
      request.sbatch_args.push_back(std::move(text));
  }
  for (const workflow::Let& use : step.uses) {
    const double amount =
        amount_of(task, use.expression, scope, "uses." + use.name, Value::Kind::number, true);
    if (amount > 0) ask.uses.emplace_back(use.name, static_cast<std::int64_t>(round_up(amount)));
  }
  return ask;
}

double ResourceKeys::priority(TaskIndex task) {
  const workflow::Step& step = tasks_.step_of(task);
  TaskScope scope(evaluator_, task);
  trace_.begin_expression();
  const Value given = expr::evaluate_present(*step.priority, scope);
  // A size or a duration orders tasks as well as a plain number does.
  const bool has_unit = given.is(Value::Kind::size) || given.is(Value::Kind::duration);
  const auto value = has_unit ? given : expr::read_literal(given, Value::Kind::number);
  if (value && !std::isnan(value->amount())) return value->amount();
  throw ExprError(
      step.priority->span,
      fmt::format("`priority` of step `{}` is {}, which is not a number", step.name, expr::describe(given)),
      "");
}

std::int64_t ResourceKeys::max_parallel(StepIndex step) {
  const auto& node = workflow_.steps[step].max_parallel;

  const TaskIndex root = step;
  TaskScope scope(evaluator_, root);
  return std::max<std::int64_t>(1, static_cast<std::int64_t>(amount_of(root, *node, scope, "max_parallel",
                                                                       Value::Kind::number, false)));
}

LimitUsage usage_of(const Request& request, LimitUsage uses) {
  uses.insert(uses.end(), {{"cpus", request.total_cpus()},
                           {"mem", request.mem.value_or(Mebibytes()).count() * request.node_count()},
                           {"gpus", std::int64_t{request.gpus} * request.node_count()}});
  return uses;
}

std::string describe_excess(std::string_view limit, std::int64_t drawn, std::int64_t most) {
  const char* unit = limit == "mem" ? "M" : "";
  return fmt::format("it needs {}{} of `{}`, but the limit is {}{}, so it can never run", drawn, unit, limit,
                     most, unit);
}

}  // namespace stint::graph
