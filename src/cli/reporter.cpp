#include "reporter.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "failures.hpp"
#include "stint/base/text.hpp"
#include "stint/graph/ids.hpp"

namespace stint::cli {
namespace {

using Level = Console::Level;

constexpr Duration redraw_interval{0.25};
constexpr Duration repeat_notices_after{600};

}  // namespace

Reporter::Reporter(Console& console, const graph::Graph& graph, runner::Session& session,
                   std::function<void()> greet, std::function<void()> on_start)
    : console_(console),
      graph_(graph),
      session_(session),
      greet_(std::move(greet)),
      on_start_(std::move(on_start)) {}

void Reporter::started() {
  greet_();
  if (console_.shows(Level::warning)) warn(graph_.warnings());
  on_start_();
  is_live_ = is_live_terminal() && console_.shows(Level::news);
  next_refresh_ = steady_now() + (is_live_ ? Duration(0) : Duration(5));
  for (const workflow::Step& step : graph_.workflow().steps) {
    const auto past = session_.store().observations(step.name, sizing::Resource::time);
    if (!past.empty()) times_[step.name] = {Duration(past.back().amount), 1};
  }
}

void Reporter::say(Level level, const std::string& text) {
  greet_();
  if (is_live_ && console_.shows(level)) {
    block_.erase();
    next_refresh_ = {};
  }
  console_.say(level, text);
}

Level Reporter::rationed(Level level, const std::string& kind, int allowed) {
  return ++said_[kind] <= allowed ? level : Level::detail;
}

std::vector<store::StepRecord> Reporter::steps(const controller::Controller& controller) const {
  std::map<std::string_view, std::string_view> reasons;
  for (const controller::Submission* submission : controller.submissions()) {
    if (!submission->pending_reason.empty()) reasons[submission->step] = submission->pending_reason;
  }
  std::vector<store::StepRecord> records;
  for (graph::StepIndex step = 0; step < graph_.workflow().steps.size(); ++step) {
    const workflow::Step& model = graph_.workflow().steps[step];
    store::StepRecord& record = records.emplace_back(
        store::StepRecord{model.name, graph_.counts(step), std::string(reasons[model.name])});
    if (const auto times = times_.find(model.name); times != times_.end())
      record.typical_time = times->second.sum / times->second.count;
    if (!model.run) record.typical_time = Duration(0);
  }
  return records;
}

std::optional<Duration> Reporter::refresh(const controller::Controller& controller, Instant now) {
  if (now < next_refresh_) return next_refresh_ - now;
  const std::vector<store::StepRecord> records = steps(controller);
  const std::string counts = describe(total_of(records));
  const auto left = time_left(records);
  const std::string outlook =
      left && *left > Duration(1) ? fmt::format("; about {} left", format_duration(*left)) : "";
  if (is_live_) {
    const std::string elapsed = format_duration(std::chrono::floor<std::chrono::seconds>(now - began_));
    block_.draw(draw_steps(records, std::max<std::size_t>(terminal_size().rows, 6) - 3) +
                paint(Style::dim, fmt::format("{} so far{}", elapsed, outlook)) + "\n");
    next_refresh_ = now + redraw_interval;
    return Duration(1);
  }
  std::string line = counts;
  const auto pending = std::find_if(records.begin(), records.end(), [](const store::StepRecord& step) {
    return !step.pending_reason.empty();
  });
  if (pending != records.end())
    line += fmt::format("; `{}` is pending ({})", pending->name, printable(pending->pending_reason, 80));
  if (line != last_line_) say(Level::news, line + outlook);
  last_line_ = std::move(line);
  // Ever less often, so that a week's run still makes a short log.
  next_refresh_ = now + std::clamp((now - began_) / 3, Duration(5), Duration(3600));
  return next_refresh_ - now;
}

void Reporter::submitted(const controller::Submission& submission) {
  const std::string request = describe(submission.request);
  std::string what = submission.jobs == 1
                         ? fmt::format("submitted job {}", submission.job_id)
                         : fmt::format("submitted array {} of {} jobs", submission.job_id, submission.jobs);
  if (submission.throttle > 0) what += fmt::format(", {} at a time", submission.throttle);
  say(rationed(Level::news, "submitted " + submission.step, 5),
      fmt::format("{}: {}{}", submission.step, what, request.empty() ? "" : fmt::format(" ({})", request)));
}

void Reporter::attempt_ended(const controller::Attempt& attempt) {
  const std::string step(graph::step_of(attempt.task));
  if (attempt.outcome == Outcome::ok && attempt.is_restored) {
    ++tasks_run_;
    ++tasks_restored_;
    say(Level::detail, attempt.task + " is restored from the cache");
  } else if (attempt.outcome == Outcome::ok) {
    ++tasks_run_;
    times_[step].sum += attempt.measurement.wall;
    times_[step].count += 1;
    // A line for each of a million tasks is written only for those who ask.
    if (console_.shows(Level::detail))
      say(Level::detail,
          fmt::format("{} is done, after {}", attempt.task, format_duration(attempt.measurement.wall)));
  } else if (attempt.outcome == Outcome::error || attempt.outcome == Outcome::cancelled ||
             attempt.outcome == Outcome::rejected) {
    say(Level::detail, fmt::format("{}: {}", attempt.task, attempt.cause));
  } else {
    say(rationed(Level::warning, step + std::string(name_of(*attempt.outcome)), 3),
        fmt::format("{}: {}", attempt.task, attempt.cause));
  }
}

void Reporter::task_failed(graph::TaskIndex task, const controller::Attempt* last) {
  session_.store().require_sound();  // A damaged record can look like a failure.
  const std::string& id = graph_.id(task);
  const graph::Failure* failure = graph_.failure(task);
  std::string line =
      failure == nullptr ? id + " was cancelled" : fmt::format("{} failed: {}", id, failure->cause);
  const Level level = rationed(Level::failure, "failed " + std::string(graph::step_of(id)), 3);
  if (level == Level::failure && failure != nullptr && last != nullptr &&
      try_stamp_of(last->log_path(session_.layout()))) {
    line += fmt::format(" (log: {})", display_path(last->log_path(session_.layout())));
  }
  say(level, line);
}

void Reporter::notice(const std::string& text) {
  const auto [last, is_new] = noticed_.try_emplace(text, steady_now());
  const bool is_due = is_new || steady_now() - last->second > repeat_notices_after;
  if (is_due) last->second = steady_now();
  say(is_due ? Level::warning : Level::detail, text);
}

}  // namespace stint::cli
