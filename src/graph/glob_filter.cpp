#include "glob_filter.hpp"

#include <fmt/core.h>

#include <set>

#include "stint/base/text.hpp"

namespace stint::graph {
namespace {

class GlobFilter {
 public:
  GlobFilter(Engine& engine, TaskIndex user, Span span) : engine_(engine), user_(user), span_(span) {}

  bool takes(const std::string& key) {
    if (const OutputOwner owner = engine_.outputs.owner_of(key)) return takes_output(key, owner.task);
    const auto [folder, is_new] = folders_.try_emplace(std::string(parent_of(key)));
    if (is_new)
      folder->second = {!engine_.history.made_within(folder->first, 1).empty(),
                        made_around(engine_, folder->first)};
    if (folder->second.around)
      return takes_leftover(folder->second.around->first, folder->second.around->second.task);
    if (!folder->second.has_outputs) return true;
    if (const auto made = engine_.history.made(key)) return takes_leftover(key, made->task);
    return !holds_only_leftovers(key);
  }

  /// A match that was dropped because its step is gone.
  std::string orphan;

 private:
  struct Folder {
    bool has_outputs = false;
    std::optional<std::pair<std::string, MadeFile>> around;
  };

  /// Whether the step is one that the user waits for. Throws if neither waits for the other.
  bool comes_before(StepIndex step, const std::string& key, const std::string& maker) {
    const StepIndex own = engine_.tasks[user_].step;
    if (engine_.order.is_before(step, own)) return true;
    if (step == own || engine_.order.is_before(own, step)) return false;
    throw expr::ExprError(
        span_,
        fmt::format("this matches `{}`, an output of `{}`, which step `{}` does not wait for", printable(key),
                    maker, engine_.step_of(user_).name),
        fmt::format("add `after = \"{}\"`, or narrow the pattern", engine_.workflow.steps[step].name));
  }

  bool takes_output(const std::string& key, TaskIndex owner) {
    const Task& maker = engine_.tasks[owner];
    if (user_ == nobody) return true;
    if (!comes_before(maker.step, key, maker.id)) return false;
    if (maker.step == engine_.tasks[user_].step &&
        (owner >= user_ || engine_.tasks[user_].kind != Task::Kind::task))
      return false;
    if (!maker.settled && engine_.trace.waiter != nobody)
      engine_.tasks.wait_for_task(engine_.trace.waiter, owner);
    return !maker.counts_as_skipped();
  }

  /// For an output that no task of this run has claimed so far.
  bool takes_leftover(const std::string& key, const std::string& maker) {
    const auto step = engine_.workflow.find_step(step_of(maker));
    const bool is_own = step && user_ != nobody && *step == engine_.tasks[user_].step;
    if (step && user_ != nobody && !is_own && engine_.order.is_before(*step, engine_.tasks[user_].step)) {
      // Its task may yet turn up.
      const Match all = engine_.tasks.match(*step, {}, {});
      if (!all.is_settled() && engine_.trace.waiter != nobody)
        engine_.tasks.wait_for(engine_.trace.waiter, all);
    }
    // The user may have put a file of their own in its place, once the step was gone.
    const Condition::Kind found = step ? Condition::Kind::intact : engine_.made_files.check(key).kind;
    if (found == Condition::Kind::unknown || found == Condition::Kind::changed) return true;
    if (!step) orphan = key;
    if (step && user_ != nobody) comes_before(*step, key, maker);
    return false;
  }

  /// As does the folder of a sample that was taken out.
  bool holds_only_leftovers(const std::string& key) {
    if (!engine_.outputs.steps_below(key).empty()) return false;
    std::set<std::string, std::less<>> inside;
    const auto made = engine_.history.made_within(key, std::numeric_limits<std::size_t>::max());
    for (const auto& output : made) inside.insert(output.first);
    auto stamp = made.empty() ? std::nullopt : engine_.made_files.take_marks(key);
    if (!stamp || stamp->kind != Stamp::Kind::folder) return false;
    drop_entries(*stamp, key,
                 [&](std::string_view part) { return inside.contains(part) || is_aside(part, Aside::kept); });
    return stamp->entries.empty() && !takes_leftover(made.front().first, made.front().second);
  }

  Engine& engine_;
  TaskIndex user_;
  Span span_;
  std::unordered_map<std::string, Folder> folders_;
};

}  // namespace

void drop_unawaited_outputs(Engine& engine, TaskIndex user, std::vector<std::string>& matches, Span span) {
  GlobFilter filter(engine, user, span);
  std::erase_if(matches, [&](const std::string& path) { return !filter.takes(engine.key_of(path)); });
  engine.inputs.stop_if_waiting();
  if (!matches.empty() || filter.orphan.empty()) return;
  throw expr::ExprError(
      span,
      fmt::format("this matches only outputs of a step that has left the workflow, such as `{}`",
                  printable(filter.orphan)),
      "to use them as data, move them to another folder");
}

}  // namespace stint::graph
