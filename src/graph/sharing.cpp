// A costly part of an expression that is the same for many tasks, such as the total in
// `x / sum(prepare[].rows)`, is worked out once. Otherwise the time would go with the square of their number.
#include "needs.hpp"
#include "scope.hpp"
#include "value_cache.hpp"

namespace stint::graph {
namespace {

using expr::Value;

constexpr std::size_t fewest_items_worth_keeping = 32;
constexpr std::size_t fewest_steps_worth_keeping = 1000;

}  // namespace

std::optional<Value> TaskScope::shared(const expr::Node& part, bool is_in_comprehension,
                                       expr::Effort& effort) {
  if (&part == being_shared_ || trace_.is_probe) return std::nullopt;
  const Needs& needs = evaluator_.needs_.of(part, task_ == nobody ? nullptr : &tasks_.step_of(task_));
  const bool repeats = is_in_comprehension ? !needs.has_local : needs.variables.count() < depth();
  // A step's `let` has its own parts shared.
  if (!repeats || needs.is_per_task || needs.has_step_let) return std::nullopt;

  Hasher hasher;
  hasher.add(reinterpret_cast<std::uintptr_t>(&part));
  for (std::uint32_t variable = 0; variable < depth(); ++variable) {
    if (needs.variables[variable]) hasher.add(tasks_.identity(tasks_.binder(task_, variable)));
  }
  if (const KnownValue* found = evaluator_.cache_.part(hasher.digest())) {
    const KnownValue& known = *found;
    // A job must be told of each new file that its script names, and only evaluating again lists them.
    const bool may_name_files = known.uses.versions != 0 && known.value.kind() >= Value::Kind::text;
    if (!can_share(known) || (trace_.new_files && may_name_files)) return std::nullopt;
    trace_.items_seen += fewest_items_worth_keeping;
    if (part.kind != expr::Node::Kind::field) note(part, known.value);
    return trace_.recall(known);
  }

  const std::size_t items_before = trace_.items_seen;
  const std::size_t steps_before = effort.steps;
  const std::size_t absent_before = trace_.results_absent.size();
  const KnownValue known = trace_.record([&] {
    TaskScope inner(evaluator_, task_);
    inner.on_behalf_of_ = on_behalf_of_;
    inner.being_shared_ = &part;
    return expr::evaluate(part, inner, effort);
  });
  const bool was_costly = trace_.items_seen - items_before >= fewest_items_worth_keeping ||
                          effort.steps - steps_before >= fewest_steps_worth_keeping;
  if (was_costly && can_share(known) && trace_.results_absent.size() == absent_before)
    evaluator_.cache_.keep_part(hasher.digest(), known);
  return trace_.recall(known);
}

}  // namespace stint::graph
