#include "job_rows.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "ranges.hpp"
#include "words.hpp"

namespace stint::slurm {
namespace {

using protocol::JobStatus;
using Phase = JobStatus::Phase;

/// Far more than Slurm holds for one user. It bounds what a damaged range can expand to.
constexpr std::size_t most_rows = 1'000'000;
constexpr std::size_t longest_word = 200;
constexpr std::size_t squeue_count = 13;

struct Columns {
  std::string_view id, state, exit_code, nodes, reason, end_time;
  protocol::Token token;
  // Only squeue tells these.
  std::string_view partition, account, qos, resources;
  bool was_preempted = false;
  bool is_held = false;  ///< Its priority is zero.
};

std::optional<Columns> own_columns(std::string_view line) {
  constexpr std::size_t fewest_count = 6;
  const auto fields = split(line, '|');
  if (fields.size() < fewest_count) return std::nullopt;
  // A site's filter may have put words of its own around the name.
  const std::size_t mark = fields.back().find("stint:");
  if (mark == std::string_view::npos) return std::nullopt;
  const std::string_view from_token = after(after(fields.back().substr(mark), ':'), ':');
  const auto token = protocol::Token::parse(from_token.substr(0, protocol::Token().text().size()));
  if (!token) return std::nullopt;
  const auto field = [&](std::size_t index) { return trim(fields[index]); };
  Columns columns{field(0), field(1), field(2), field(3), field(4), field(5), *token};
  if (fields.size() == squeue_count) {
    columns.partition = field(6);
    columns.was_preempted = is_digits(field(7).substr(0, 1));
    columns.is_held = field(8) == "0";
    columns.account = field(9);
    columns.qos = field(10);
    columns.resources = field(11);
  }
  return columns;
}

std::optional<Outcome> outcome_of(std::string_view state) {
  constexpr std::array<std::pair<std::string_view, Outcome>, 9> outcomes = {{
      {"COMPLETED", Outcome::ok},
      {"FAILED", Outcome::error},
      {"CANCELLED", Outcome::cancelled},
      {"DEADLINE", Outcome::cancelled},  // More time, the cure for a time-out, would not help.
      {"TIMEOUT", Outcome::timeout},
      {"OUT_OF_MEMORY", Outcome::out_of_memory},
      {"NODE_FAIL", Outcome::node_failure},
      {"BOOT_FAIL", Outcome::node_failure},
      {"PREEMPTED", Outcome::preempted},
  }};
  for (const auto& [name, outcome] : outcomes) {
    if (name == state) return outcome;
  }
  return std::nullopt;
}

Phase phase_of_pending(const Columns& columns) {
  const std::string_view reason = columns.reason;
  // Limits on one job stay however long it waits, unlike limits on a user's total.
  const bool passes_limit =
      is_one_of(reason, {"PartitionTimeLimit", "PartitionNodeLimit", "MaxMemPerLimit"}) ||
      (contains_any(reason, {"QOS", "Assoc"}) && contains_any(reason, {"PerJob", "PerNode", "QOSMin"}));
  // Slurm itself holds a job that no node can satisfy any more. Without the hold, that reason can clear.
  const bool fits_no_node = reason == "BadConstraints" && columns.is_held;
  if (fits_no_node || reason == "DependencyNeverSatisfied") return Phase::hopeless;
  if (passes_limit || contains_any(reason, {"NotAllowed", "not permitted"})) {
    // The reason is one partition's, and another may start the job.
    return contains(columns.partition, ",") ? Phase::held : Phase::hopeless;
  }
  // Someone chose these, and may undo them.
  const bool needs_someone =
      columns.is_held || contains_any(reason, {"Held", "held", "Hold", "Invalid", "PartitionConfig",
                                               "PartitionDown", "PartitionInactive", "ReservationDeleted"});
  return needs_someone ? Phase::held : Phase::pending;
}

/// Its resources read `cpu=8,mem=4G,node=2,gres/gpu=2`, for the whole job.
Request request_in(const Columns& columns) {
  const auto amount = [&](std::string_view name) {
    for (const std::string_view item : split(columns.resources, ',')) {
      if (before(item, '=') == name) return after(item, '=');
    }
    return std::string_view();
  };
  const int nodes = std::max(1, parse_digits(amount("node")).value_or(1));
  const double mib = std::min(parse_size(amount("mem")).value_or(0) / bytes_per_mib, 1e12);
  return {.mem = Mebibytes(static_cast<std::int64_t>(mib) / nodes),
          .cpus = std::max(1, parse_digits(amount("cpu")).value_or(1) / nodes),
          .nodes = nodes,
          .gpus = parse_digits(amount("gres/gpu")).value_or(0) / nodes,
          .partition = std::string(columns.partition),
          .account = std::string(columns.account),
          .qos = std::string(columns.qos)};
}

/// squeue gives a wait status or one of Slurm's error numbers, and sacct gives `STATUS:SIGNAL`.
std::string describe_failure(std::string_view exit_code) {
  constexpr int highest_signal = 64;
  int status = parse_digits(before(exit_code, ':')).value_or(0);
  int signal = parse_digits(after(exit_code, ':')).value_or(0);
  if (!contains(exit_code, ":")) {
    signal = status % 128;
    status /= 256;
  }
  // Error 4021, a log that cannot be opened, reads as signal 53 in both.
  if (signal == 4021 % 128) return "FAILED: the job could not open its log";
  if (signal > highest_signal || (signal != 0 && status != 0)) {
    return fmt::format("FAILED with code {}", printable(exit_code, longest_word));
  }
  if (signal != 0) return fmt::format("FAILED: killed by signal {}", signal);
  return status == 0 ? "FAILED" : fmt::format("FAILED with exit status {}", status);
}

JobRow interpret(const Columns& columns) {
  JobRow row;
  JobStatus& job = row.status;
  job.job.token = columns.token;
  const std::string_view state = before(columns.state, ' ');  // As in `CANCELLED by 1000`.
  const std::string reason = columns.reason == "None" ? "" : printable(columns.reason, longest_word);
  job.words = printable(columns.state, longest_word);
  if (const auto outcome = outcome_of(state)) {
    job.phase = Phase::ended;
    job.ended_at = static_cast<double>(parse_digits<std::int64_t>(columns.end_time).value_or(0));
    // A job that gives up within its grace time is listed as failed.
    job.outcome = columns.was_preempted && outcome == Outcome::error ? Outcome::preempted : *outcome;
    row.looks_refused = state == "FAILED" && is_one_of(columns.nodes, {"", "None assigned", "(null)"});
    if (state == "FAILED" && !row.looks_refused) job.words = describe_failure(columns.exit_code);
    if (row.looks_refused && !reason.empty()) job.words += fmt::format(" ({})", reason);
  } else if (state == "PENDING") {
    job.phase = phase_of_pending(columns);
    job.words = reason;
    if (job.phase == Phase::pending && !columns.resources.empty() &&
        contains_any(reason, {"QOS", "Assoc", "PerAccount"}))
      row.limited_request = std::make_shared<Request>(request_in(columns));
  } else if (is_one_of(state, {"REQUEUED", "REQUEUE_FED", "EXPEDITING"})) {
    job.phase = Phase::pending;
  } else if (is_one_of(state, {"RUNNING", "COMPLETING", "CONFIGURING", "SUSPENDED", "STAGE_OUT", "RESIZING",
                               "SIGNALING", "REVOKED"})) {
    job.phase = Phase::running;  // REVOKED: another cluster of the federation runs it.
  } else {
    job.phase = Phase::held;
    if (!reason.empty()) job.words += fmt::format(" ({})", reason);
  }
  return row;
}

/// `index` is `4` or `[1-5,7%2]`. Of a range that Slurm cut short, the whole parts count.
std::vector<int> elements_of(std::string_view index, std::size_t most) {
  if (index.starts_with('[')) {
    const bool is_cut = !index.ends_with(']') || contains(index, "...");
    index = is_cut ? after(index.substr(0, index.rfind(',')), '[') : before(after(index, '['), ']');
  }
  return parse_elements(index, most).value_or(std::vector<int>());
}

}  // namespace

std::string job_name(std::string_view step, protocol::Token token, std::string_view run_name) {
  const std::string words = run_name.empty() ? std::string(step) : fmt::format("{}/{}", run_name, step);
  // Accounting keeps 255 bytes of a name, and the token must be among them.
  return fmt::format("stint:{}:{}", words.substr(0, longest_word), token.text());
}

std::string own_lines(std::string_view output) {
  std::string lines;
  for (const std::string_view line : split(output, '\n')) {
    if (own_columns(line)) lines.append(line).append("\n");
  }
  return lines;
}

std::string nameless_lines(std::string_view output) {
  std::string lines;
  for (const std::string_view line : split(output, '\n')) {
    const auto fields = split(line, '|');
    if (fields.size() < squeue_count || own_columns(line) || !is_digits(fields[0].substr(0, 1))) continue;
    lines.append(line.data(), fields[squeue_count - 1].data()).append(job_name("", no_token)).append("\n");
  }
  return lines;
}

std::vector<JobRow> parse_job_rows(std::string_view output) {
  std::vector<JobRow> rows;
  for (const std::string_view line : split(output, '\n')) {
    const auto columns = own_columns(line);
    if (!columns) continue;
    const std::string_view id = columns->id.substr(0, columns->id.find_first_of("_+"));
    if (!parse_digits<std::uint64_t>(id) || rows.size() >= most_rows) continue;
    JobRow row = interpret(*columns);
    row.status.job_id = id;
    row.is_element = contains(columns->id, "_");
    const std::string_view index = row.is_element ? after(columns->id, '_') : "0";
    for (const int element : elements_of(index, most_rows - rows.size())) {
      row.status.job.element = element;
      rows.push_back(row);
    }
  }
  return rows;
}

}  // namespace stint::slurm
