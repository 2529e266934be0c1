#include "glob_filter.hpp"

#include <fmt/core.h>

#include <set>
#include <unordered_map>

#include "makers.hpp"
#include "output_checker.hpp"
#include "output_index.hpp"
#include "project_paths.hpp"
#include "step_order.hpp"
#include "stint/base/text.hpp"
#include "stint/graph/ids.hpp"
#include "trace.hpp"

namespace stint::graph {
namespace {

/// Goes through the matches of one call.
class Sieve {
 public:
  Sieve(const workflow::Workflow& workflow, History& history, Tasks& tasks, Trace& trace, StepOrder& order,
        OutputIndex& output_index, OutputChecker& output_checker, Makers& makers, TaskIndex user, Span span)
      : workflow_(workflow),
        history_(history),
        tasks_(tasks),
        trace_(trace),
        order_(order),
        output_index_(output_index),
        output_checker_(output_checker),
        makers_(makers),
        user_(user),
        span_(span) {}

  bool takes(const std::string& key) {
    if (const OutputOwner owner = output_index_.owner_of(key)) return takes_output(key, owner.task);
    const auto [folder, is_new] = folders_.try_emplace(std::string(parent_of(key)));
    if (is_new)
      folder->second = {!history_.made_within(folder->first, 1).empty(), makers_.made_around(folder->first)};
    if (folder->second.around)
      return takes_leftover(folder->second.around->first, folder->second.around->second.task);
    if (!folder->second.has_outputs) return true;
    if (const auto made = history_.made(key)) return takes_leftover(key, made->task);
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
    const StepIndex own = tasks_[user_].step;
    if (order_.is_before(step, own)) return true;
    if (step == own || order_.is_before(own, step)) return false;
    throw expr::ExprError(
        span_,
        fmt::format("this matches `{}`, an output of `{}`, which step `{}` does not wait for", printable(key),
                    maker, tasks_.step_of(user_).name),
        fmt::format("add `after = \"{}\"`, or narrow the pattern", workflow_.steps[step].name));
  }

  bool takes_output(const std::string& key, TaskIndex owner) {
    const Task& maker = tasks_[owner];
    if (user_ == nobody) return true;
    if (!comes_before(maker.step, key, maker.id)) return false;
    if (maker.step == tasks_[user_].step && (owner >= user_ || tasks_[user_].kind != Task::Kind::task))
      return false;
    if (!maker.settled) tasks_.wait_for_task(trace_.waiter, owner);
    return !maker.counts_as_skipped();
  }

  /// For an output that no task of this run has claimed so far.
  bool takes_leftover(const std::string& key, const std::string& maker) {
    const auto step = workflow_.find_step(step_of(maker));
    const bool is_own = step && user_ != nobody && *step == tasks_[user_].step;
    if (step && user_ != nobody && !is_own && order_.is_before(*step, tasks_[user_].step)) {
      // A task of that step may still claim it.
      tasks_.wait_for(trace_.waiter, tasks_.match(*step, {}, {}));
    }
    // The user may have put a file of their own in its place, once the step was gone.
    const Condition::Kind found = step ? Condition::Kind::intact : output_checker_.check(key).kind;
    if (found == Condition::Kind::unknown || found == Condition::Kind::changed) return true;
    if (!step) orphan = key;
    if (step && user_ != nobody) comes_before(*step, key, maker);
    return false;
  }

  /// Whether a folder holds nothing but such outputs, as that of a sample that was removed does.
  bool holds_only_leftovers(const std::string& key) {
    if (!output_index_.steps_below(key).empty()) return false;
    std::set<std::string, std::less<>> inside;
    const auto made = history_.made_within(key, std::numeric_limits<std::size_t>::max());
    for (const auto& output : made) inside.insert(output.first);
    auto stamp = made.empty() ? std::nullopt : output_checker_.take_marks(key);
    if (!stamp || stamp->kind != Stamp::Kind::folder) return false;
    drop_entries(*stamp, key,
                 [&](std::string_view part) { return inside.contains(part) || is_aside(part, Aside::kept); });
    return stamp->entries.empty() && !takes_leftover(made.front().first, made.front().second);
  }

  const workflow::Workflow& workflow_;
  History& history_;
  Tasks& tasks_;
  Trace& trace_;
  StepOrder& order_;
  OutputIndex& output_index_;
  OutputChecker& output_checker_;
  Makers& makers_;
  TaskIndex user_;
  Span span_;
  std::unordered_map<std::string, Folder> folders_;
};

}  // namespace

GlobFilter::GlobFilter(const workflow::Workflow& workflow, History& history, const ProjectPaths& project,
                       Tasks& tasks, Trace& trace, StepOrder& order, OutputIndex& output_index,
                       OutputChecker& output_checker, Makers& makers)
    : workflow_(workflow),
      history_(history),
      project_(project),
      tasks_(tasks),
      trace_(trace),
      order_(order),
      output_index_(output_index),
      output_checker_(output_checker),
      makers_(makers) {}

void GlobFilter::drop_unawaited(TaskIndex user, std::vector<std::string>& matches, Span span) {
  Sieve sieve(workflow_, history_, tasks_, trace_, order_, output_index_, output_checker_, makers_, user,
              span);
  std::erase_if(matches, [&](const std::string& path) { return !sieve.takes(project_.key_of(path)); });
  makers_.stop_if_waiting();
  if (!matches.empty() || sieve.orphan.empty()) return;
  throw expr::ExprError(
      span,
      fmt::format("this matches only outputs of a step that has left the workflow, such as `{}`",
                  printable(sieve.orphan)),
      "to use them as data, move them to another folder");
}

}  // namespace stint::graph
