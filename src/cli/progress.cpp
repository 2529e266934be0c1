#include "progress.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "stint/base/text.hpp"

namespace stint::cli {
namespace {

using graph::StepCounts;
using store::StepRecord;

std::size_t all_in(const StepCounts& counts) {
  return std::accumulate(counts.tasks.begin(), counts.tasks.end(), std::size_t{0});
}

bool has_unicode() {
  const std::string locale = to_lower(environment_variable("LC_ALL").value_or(
      environment_variable("LC_CTYPE").value_or(environment_variable("LANG").value_or(""))));
  return is_live_terminal() && (contains(locale, "utf-8") || contains(locale, "utf8"));
}

std::string bar_of(const StepCounts& counts) {
  constexpr std::size_t width = 20;
  struct Part {
    std::size_t tasks;
    Style style;
    std::string_view block;
    std::string_view letter;
  };
  const std::array parts{
      Part{count_in(counts, TaskState::done) + count_in(counts, TaskState::skipped), Style::good, "█", "#"},
      Part{count_in(counts, TaskState::failed) + count_in(counts, TaskState::cancelled), Style::bad, "▚",
           "x"},
      Part{count_in(counts, TaskState::running), Style::active, "▒", ">"},
      Part{count_in(counts, TaskState::queued) + count_in(counts, TaskState::waiting), Style::dim, "·", "."}};
  const std::size_t total = all_in(counts);
  std::array<std::size_t, parts.size()> cells{};
  // Even one task in a million gets a cell, at the cost of the widest part.
  for (std::size_t i = 0; i < parts.size(); ++i)
    cells[i] = parts[i].tasks == 0 ? 0 : std::max<std::size_t>(1, parts[i].tasks * width / total);
  std::size_t& widest =
      total == 0 ? cells[counts.open_loops > 0 ? 3 : 0] : *std::max_element(cells.begin(), cells.end());
  widest += width - std::accumulate(cells.begin(), cells.end(), std::size_t{0});

  std::string bar;
  const bool unicode = has_unicode();
  for (std::size_t i = 0; i < parts.size(); ++i) {
    std::string run;
    for (std::size_t cell = 0; cell < cells[i]; ++cell) run += unicode ? parts[i].block : parts[i].letter;
    bar += paint(parts[i].style, run);
  }
  return bar;
}

std::optional<Duration> time_left_in(const StepRecord& step) {
  const std::size_t running = count_in(step.counts, TaskState::running);
  if (unfinished_in(step.counts) == 0) return Duration(0);
  if (!step.typical_time) return std::nullopt;
  // Those that run are half done, on average. A step that has not begun is taken to run all at once.
  const auto behind = static_cast<double>(unfinished_in(step.counts) - running);
  return *step.typical_time * (running == 0 ? 1 : 0.5 + behind / static_cast<double>(running));
}

std::vector<std::string> row_of(const StepRecord& step) {
  const StepCounts& counts = step.counts;
  std::vector<std::string> notes;
  for (const TaskState state : {TaskState::running, TaskState::queued, TaskState::waiting, TaskState::failed,
                                TaskState::cancelled, TaskState::skipped}) {
    if (count_in(counts, state) == 0) continue;
    std::string note = fmt::format("{} {}", count_in(counts, state), name_of(state));
    if (state == TaskState::queued && !step.pending_reason.empty())
      note += fmt::format(" ({})", printable(step.pending_reason, 60));
    notes.push_back(
        paint(state == TaskState::failed || state == TaskState::cancelled ? Style::bad : Style::plain, note));
  }
  if (counts.open_loops > 0) notes.emplace_back(all_in(counts) == 0 ? "not known yet" : "more to come");
  const auto left = time_left_in(step);
  if (left && count_in(counts, TaskState::running) > 0 && *left >= Duration(1))
    notes.push_back(paint(
        Style::dim, "about " + format_duration(std::chrono::round<std::chrono::seconds>(*left)) + " left"));
  const std::size_t longest_name = is_live_terminal() ? terminal_size().columns / 3 : step.name.size();
  return {printable(step.name, longest_name), bar_of(counts),
          fmt::format("{}/{}{}", count_in(counts, TaskState::done), all_in(counts),
                      counts.open_loops > 0 ? "+" : ""),
          join(notes, ", ")};
}

}  // namespace

std::size_t count_in(const StepCounts& counts, TaskState state) {
  return counts.tasks.at(static_cast<std::size_t>(state));
}

std::size_t unfinished_in(const StepCounts& counts) {
  return count_in(counts, TaskState::waiting) + count_in(counts, TaskState::queued) +
         count_in(counts, TaskState::running);
}

StepCounts total_of(const std::vector<StepRecord>& steps) {
  StepCounts total;
  for (const StepRecord& step : steps) {
    for (std::size_t i = 0; i < total.tasks.size(); ++i) total.tasks[i] += step.counts.tasks[i];
    total.open_loops += step.counts.open_loops;
    total.tolerated += step.counts.tolerated;
  }
  return total;
}

std::string describe(const StepCounts& counts) {
  std::vector<std::string> parts;
  for (const TaskState state : {TaskState::done, TaskState::skipped, TaskState::failed, TaskState::cancelled,
                                TaskState::running, TaskState::queued, TaskState::waiting}) {
    if (count_in(counts, state) > 0)
      parts.push_back(fmt::format("{} {}", count_in(counts, state), name_of(state)));
  }
  return parts.empty() ? "no tasks" : join(parts, ", ");
}

std::string draw_steps(const std::vector<StepRecord>& steps, std::size_t most_rows) {
  const auto urgency = [&](std::size_t step) {
    const StepCounts& counts = steps[step].counts;
    if (count_in(counts, TaskState::running) + count_in(counts, TaskState::queued) > 0) return 0;
    return count_in(counts, TaskState::failed) > 0         ? 1
           : unfinished_in(counts) + counts.open_loops > 0 ? 2
                                                           : 3;
  };
  std::vector<std::size_t> shown(steps.size());
  std::iota(shown.begin(), shown.end(), 0);
  if (shown.size() > most_rows) {
    std::stable_sort(shown.begin(), shown.end(),
                     [&](std::size_t a, std::size_t b) { return urgency(a) < urgency(b); });
    shown.resize(std::max<std::size_t>(most_rows, 2) - 1);
    std::sort(shown.begin(), shown.end());
  }
  std::vector<std::vector<std::string>> rows;
  for (const std::size_t step : shown) rows.push_back(row_of(steps[step]));
  const std::size_t hidden = steps.size() - shown.size();
  return tabulate(rows, {2}) +
         (hidden == 0 ? "" : paint(Style::dim, "and " + count_of(hidden, "more step")) + "\n");
}

std::optional<Duration> time_left(const std::vector<StepRecord>& steps) {
  Duration under_way{0};
  Duration to_come{0};
  for (const StepRecord& step : steps) {
    const auto left = time_left_in(step);
    if (!left || step.counts.open_loops > 0) return std::nullopt;
    if (count_in(step.counts, TaskState::running) > 0) {
      under_way = std::max(under_way, *left);
    } else {
      to_come += *left;
    }
  }
  return std::chrono::ceil<std::chrono::seconds>(under_way + to_come);
}

std::string describe_limit(const LimitId& limit, std::int64_t amount) {
  return fmt::format("`{}` is {}{}", printable(limit.words()), amount,
                     limit.kind == LimitId::Kind::mem ? "M" : "");
}

std::string describe(const protocol::CallCounts& calls) {
  protocol::CallCounts rest = calls;
  std::vector<std::string> parts;
  for (const char* command : {"sbatch", "squeue", "sacct"}) {
    parts.push_back(fmt::format("{} {}", rest[command], command));
    rest.erase(command);
  }
  for (const auto& [command, count] : rest) parts.push_back(fmt::format("{} {}", count, command));
  return join(parts, ", ");
}

}  // namespace stint::cli
