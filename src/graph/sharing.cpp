// A costly part of an expression that is the same for many tasks, such as the total in
// `x / sum(prepare[].rows)`, is worked out once. Otherwise the time would go with the square of their number.
#include <utility>

#include "scope.hpp"

namespace stint::graph {
namespace {

using expr::Value;

constexpr std::size_t fewest_items_worth_keeping = 32;
constexpr std::size_t fewest_steps_worth_keeping = 1000;
constexpr std::size_t most_items_kept = 2'000'000;

std::size_t items_in(const Value& value) { return value.is(Value::Kind::list) ? value.as_list().size() : 1; }

void keep(SharedParts& parts, Digest key, const KnownValue& known) {
  if (parts.items > most_items_kept) parts = {};
  parts.items += items_in(known.value) + known.uses.temp_makers.size() + known.uses.other_makers.size();
  parts.values[key] = known;
}

}  // namespace

std::optional<Value> TaskScope::shared(const expr::Node& part, bool is_in_comprehension,
                                       expr::Effort& effort) {
  Trace& trace = engine_.trace;
  if (&part == being_shared_ || trace.is_probe) return std::nullopt;
  const Needs& needs = engine_.needs.of(part, task_ == nobody ? nullptr : &engine_.step_of(task_));
  const bool repeats = is_in_comprehension ? !needs.has_local : needs.variables.count() < depth();
  // A step's `let` has its own parts shared.
  if (!repeats || needs.is_personal || needs.has_step_let) return std::nullopt;

  Hasher hasher;
  hasher.add(reinterpret_cast<std::uintptr_t>(&part));
  for (std::uint32_t variable = 0; variable < depth(); ++variable) {
    if (needs.variables[variable]) hasher.add(engine_.tasks.identity(engine_.tasks.binder(task_, variable)));
  }
  if (const auto found = engine_.shared_parts.values.find(hasher.digest());
      found != engine_.shared_parts.values.end()) {
    const KnownValue& known = found->second;
    // A job is told of each new file that its script names, which takes going through them.
    const bool may_name_files = known.uses.versions != 0 && known.value.kind() >= Value::Kind::text;
    if (!holds_for_all(known) || (trace.new_files && may_name_files)) return std::nullopt;
    trace.items_seen += fewest_items_worth_keeping;
    if (part.kind != expr::Node::Kind::field) note(part, known.value);
    return trace.recall(known);
  }

  const std::size_t items_before = trace.items_seen;
  const std::size_t steps_before = effort.steps;
  const std::size_t absent_before = trace.results_absent.size();
  const KnownValue known = trace.record([&] {
    TaskScope inner(engine_, task_);
    inner.on_behalf_of_ = on_behalf_of_;
    inner.being_shared_ = &part;
    return expr::evaluate(part, inner, effort);
  });
  const bool was_costly = trace.items_seen - items_before >= fewest_items_worth_keeping ||
                          effort.steps - steps_before >= fewest_steps_worth_keeping;
  if (was_costly && holds_for_all(known) && trace.results_absent.size() == absent_before)
    keep(engine_.shared_parts, hasher.digest(), known);
  return trace.recall(known);
}

}  // namespace stint::graph
