#include "failures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "item_command.hpp"
#include "stint/base/text.hpp"
#include "stint/base/utf8.hpp"
#include "stint/graph/ids.hpp"
#include "terminal.hpp"

namespace stint::cli {
namespace {

constexpr std::size_t log_lines_shown = 12;
constexpr std::size_t others_named = 5;
constexpr std::size_t groups_shown = 10;
/// Past this, failures are told apart by their cause alone, since each log is a trip to a file server.
constexpr std::size_t most_logs_read = 2000;

bool is_alphanumeric(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

/// The user of `stint each` has never seen the workflow that a detail quotes.
std::string detail_of(const store::TaskRecord& task) {
  if (!task.detail.starts_with("stint each:")) return task.detail;
  constexpr std::string_view mark = "\nhint: ";
  const std::size_t at = task.detail.rfind(mark);
  return at == std::string::npos ? "" : "hint: " + hint_for_command(task.detail.substr(at + mark.size()));
}

std::string hint_for(const controller::Attempt& attempt) {
  if (attempt.outcome == Outcome::rejected && !describe(attempt.request).empty()) {
    // Few sites have GPUs in their default partition.
    const bool may_need_partition = attempt.request.gpus > 0 && attempt.request.partition.empty();
    return fmt::format("it asked for {}; `stint offers` shows what there is{}", describe(attempt.request),
                       may_need_partition ? ", and `auto` as the partition picks one with GPUs" : "");
  }
  if (attempt.outcome != Outcome::error) return {};
  if (attempt.cause_kind == controller::FailureCause::Kind::stopped_on_notice)
    return "a program that stops on SIGUSR1 should exit with 75; raise `resume` for more attempts";
  if (attempt.exit_status == 126)
    return "a program could not be started: `chmod +x` it, or if its arguments are too long, pass them with "
           "`list_file`";
  if (attempt.exit_status == 127)
    return "a program was not found; one beside the workflow is called as `./name`";
  if (attempt.exit_status == 141)
    return "a pipe was closed early, as `head` does, and scripts run under `pipefail`; write `{ producer || "
           "true; } | head`";
  return {};
}

void replace_words(std::string& text, const std::string& word) {
  for (std::size_t at = 0; !word.empty() && (at = text.find(word, at)) != std::string::npos; ++at) {
    const std::size_t end = at + word.size();
    if ((at == 0 || !is_alphanumeric(text[at - 1])) && (end == text.size() || !is_alphanumeric(text[end])))
      text.replace(at, word.size(), "0");
  }
}

bool is_slurms(std::string_view line) { return line.starts_with("srun: ") || line.starts_with("slurmstepd"); }

/// The line that most likely says what went wrong, without the names of files. In R, that is never the last
/// line.
std::string gist_of(std::string_view log) {
  auto lines = split(trim(log), '\n');
  // Slurm's own lines say only that the program failed, so they count only where there is nothing else.
  if (!std::ranges::all_of(lines, is_slurms)) std::erase_if(lines, is_slurms);
  const auto telling = std::find_if(lines.rbegin(), lines.rend(), [](std::string_view line) {
    const std::string lower = to_lower(line);
    return contains(lower, "error") || contains(lower, "exception") || contains(lower, "fatal");
  });
  std::string gist;
  if (lines.empty()) return gist;
  for (const std::string_view word : split(telling == lines.rend() ? lines.back() : *telling, ' ')) {
    const bool is_path = word.size() > 1 && word.find_first_of("./") < word.size() - 1;
    (gist += is_path ? "0" : word) += ' ';
  }
  return gist;
}

}  // namespace

std::pair<std::int64_t, std::int64_t> log_range(const protocol::Layout& layout,
                                                const controller::Attempt& attempt) {
  // Until a task in a pack starts, the log holds only the other tasks' output.
  if (attempt.member > 0 && attempt.measurement.started_at == 0 && attempt.log_end < 0) return {0, 0};
  const std::int64_t size = fresh_stamp_of(attempt.log_path(layout)).value_or(FileStamp()).size;
  // If the task had the job to itself, show the log to its end, where the scheduler explains a kill.
  const std::int64_t end =
      attempt.log_end < 0 || !attempt.shares_job ? size : std::min(size, attempt.log_end);
  return {attempt.log_begin, std::max(attempt.log_begin, end)};
}

std::string read_log(const protocol::Layout& layout, const controller::Attempt& attempt, std::size_t limit) {
  const auto [begin, end] = log_range(layout, attempt);
  const std::size_t length = std::min(limit, static_cast<std::size_t>(end - begin));
  return read_range(attempt.log_path(layout), end - static_cast<std::int64_t>(length), length);
}

std::string end_of_log(const protocol::Layout& layout, const controller::Attempt& attempt,
                       std::size_t lines) {
  constexpr std::size_t bytes_read = 8192;
  constexpr std::size_t longest_line = 300;
  std::string log = read_log(layout, attempt, bytes_read);
  log.erase(log.find_last_not_of("\r\n") + 1);
  if (log.empty()) return log;
  const auto all = split(log, '\n');
  std::string text;
  for (std::size_t i = all.size() - std::min(all.size(), lines); i < all.size(); ++i) {
    // A progress bar redraws itself after each carriage return, and only its last state matters.
    const std::string_view line = all[i].substr(0, all[i].find_last_not_of('\r') + 1);
    std::string shown(line.substr(line.rfind('\r') + 1));
    std::replace(shown.begin(), shown.end(), '\t', ' ');
    std::size_t end = std::min(shown.size(), longest_line);
    while (end < shown.size() && continues_character(shown[end])) ++end;
    // The terminal, the report and JSON each escape what they must.
    text += shown.substr(0, end) + (end < shown.size() ? "...\n" : "\n");
  }
  return text;
}

const controller::Attempt* fatal_attempt(const store::TaskRecord& task) {
  if (task.attempts.empty() || !task.attempts.back().counts || task.attempts.back().outcome == Outcome::ok)
    return nullptr;
  return &task.attempts.back();
}

std::string likeness_of(std::string_view task, std::string_view cause) {
  std::string text(cause);
  const auto labels = split(task, '/');
  for (std::size_t i = 1; i < labels.size(); ++i) {
    replace_words(text, std::string(labels[i]));
    replace_words(text, graph::decode_label(labels[i]));
  }
  std::string likeness(labels.front());
  for (std::size_t at = 0; at < text.size();) {
    const auto begin = text.begin() + static_cast<std::ptrdiff_t>(at);
    const std::string_view word(begin,
                                std::max(begin + 1, std::find_if_not(begin, text.end(), is_alphanumeric)));
    likeness += word.find_first_of("0123456789") == std::string_view::npos ? word : "0";
    at += word.size();
  }
  return likeness;
}

std::vector<FailureGroup> group_failures(store::Archive& archive, const protocol::Layout& layout) {
  std::vector<FailureGroup> groups;
  std::map<std::string, std::size_t> by_likeness;
  std::size_t logs_read = 0;
  for (const TaskState state : {TaskState::failed, TaskState::cancelled}) {
    archive.for_each_task("", state, [&](const store::TaskRecord& task) {
      const controller::Attempt* attempt = state == TaskState::failed ? fatal_attempt(task) : nullptr;
      const std::string cause = likeness_of(task.id, task.reason) +
                                (attempt == nullptr ? "" : std::to_string(attempt->exit_status.value_or(-1)));
      const bool reads_log =
          attempt != nullptr && (logs_read++ < most_logs_read || !by_likeness.contains(cause));
      const std::string log = reads_log ? end_of_log(layout, *attempt, log_lines_shown) : "";
      const std::string key = reads_log ? cause + likeness_of(task.id, gist_of(log)) : cause;
      const auto [found, is_new] = by_likeness.try_emplace(key, groups.size());
      by_likeness.try_emplace(cause, found->second);
      if (is_new) groups.push_back({.first = task, .log = log});
      FailureGroup& group = groups[found->second];
      if (group.count++ > 0 && group.others.size() < others_named) group.others.push_back(task.id);
    });
  }
  return groups;
}

std::string describe(const std::vector<FailureGroup>& groups, const protocol::Layout& layout) {
  std::string text;
  for (std::size_t i = 0; i < std::min(groups.size(), groups_shown); ++i) {
    const FailureGroup& group = groups[i];
    const store::TaskRecord& task = group.first;
    const std::string verb = task.state == TaskState::failed ? "failed" : "was cancelled";
    const controller::Attempt* attempt = fatal_attempt(task);
    text += fmt::format("\n{}{}{}\n", paint(Style::bad, fmt::format("{} {}", task.id, verb)),
                        task.reason.empty() ? "" : ": ", task.reason);
    text += indent(detail_of(task), "  ") + indent(group.log, "  | ");
    if (attempt != nullptr && !attempt->job_id.empty()) {
      text +=
          fmt::format("  job: {}{}{}\n", attempt->job_id, attempt->host.empty() ? "" : " on ", attempt->host);
    }
    if (attempt != nullptr && try_stamp_of(attempt->log_path(layout)))
      text += fmt::format("  log: {}\n", display_path(attempt->log_path(layout)));
    if (attempt != nullptr) text += indent(join(attempt->moved, "\n"), "  ");
    if (attempt != nullptr && !hint_for(*attempt).empty())
      text += fmt::format("  hint: {}\n", hint_for(*attempt));
    if (group.count > 1) {
      text += fmt::format("  {} {} alike: also {}{}\n", count_of(group.count, "task"),
                          task.state == TaskState::failed ? "failed" : "were cancelled",
                          join(group.others, ", "), group.count > group.others.size() + 1 ? ", ..." : "");
    }
  }
  if (groups.size() > groups_shown)
    text += fmt::format("\n{} not shown; `stint status -v` lists every task\n",
                        count_of(groups.size() - groups_shown, "more kind") + " of failure");
  return text;
}

}  // namespace stint::cli
