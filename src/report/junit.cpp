#include "stint/report/junit.hpp"

#include <fmt/core.h>

#include "escape.hpp"

namespace stint::report {
namespace {

struct Tally {
  std::size_t tests = 0;
  std::size_t failures = 0;
  std::size_t errors = 0;
  std::size_t skipped = 0;
  double seconds = 0;

  void add(TaskState state, double wall) {
    ++tests;
    seconds += wall;
    if (state == TaskState::failed) {
      ++failures;
    } else if (state == TaskState::cancelled) {
      ++errors;
    } else if (state != TaskState::done) {
      ++skipped;
    }
  }

  std::string attributes() const {
    return fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3f}")", tests, failures,
                       errors, skipped, seconds);
  }
};

double seconds_of(const store::TaskRecord& task) {
  const bool has_run = task.state == TaskState::done || task.state == TaskState::failed;
  return has_run && !task.attempts.empty() ? task.attempts.back().measurement.wall.count() : 0;
}

std::string verdict_of(const store::TaskRecord& task, const LogEnd& log_end) {
  const std::string reason = escape_xml(task.reason);
  if (task.state == TaskState::failed) {
    // GitLab shows only the text, so the cause is there too.
    std::string text = task.reason;
    for (const std::string& part : {task.detail, log_end(task)}) text += part.empty() ? "" : "\n" + part;
    return fmt::format(R"(<failure message="{}">{}</failure>)", reason, escape_xml(text));
  }
  return fmt::format(R"(<{} message="{}{}{}"/>)", task.state == TaskState::cancelled ? "error" : "skipped",
                     name_of(task.state), reason.empty() ? "" : ": ", reason);
}

}  // namespace

std::string to_junit(std::string_view title, store::Archive& archive, const LogEnd& log_end) {
  Tally total;
  std::string suites;
  for (const store::StepRecord& step : archive.steps()) {
    const std::string name = escape_xml(step.name);
    Tally tally;
    std::string cases;
    archive.for_each_task(step.name, std::nullopt, [&](const store::TaskRecord& task) {
      const double seconds = seconds_of(task);
      tally.add(task.state, seconds);
      total.add(task.state, seconds);
      cases += fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.3f}")", name,
                           escape_xml(task.id), seconds);
      cases += task.state == TaskState::done ? "/>\n" : ">" + verdict_of(task, log_end) + "</testcase>\n";
    });
    suites +=
        fmt::format("  <testsuite name=\"{}\" {}>\n{}  </testsuite>\n", name, tally.attributes(), cases);
  }
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"{}\" {}>\n{}</testsuites>\n",
      escape_xml(title), total.attributes(), suites);
}

}  // namespace stint::report
