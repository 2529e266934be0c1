#include "shared_squeue.hpp"

#include <fmt/core.h>

#include <cmath>

#include "job_rows.hpp"
#include "replies.hpp"
#include "stint/base/hash.hpp"
#include "words.hpp"

namespace stint::slurm {
namespace {

/// The wait between polls grows to this, or to twice the interval if that is more.
constexpr Duration longest_interval{300};
/// After a slow call, Slurm is left alone for this many times as long.
constexpr double rest_factor = 4;
constexpr int most_failures = 20;
constexpr Duration shortest_check_interval{0.1};
constexpr Duration longest_check_interval{15};

std::vector<std::string> squeue_command(const std::string& cluster) {
  return {"squeue",
          "--me",
          cluster.empty() ? "--local" : "--clusters=" + cluster,
          "--all",
          "--noheader",
          "--array",
          "--states=all",
          fmt::format("--Format={}", squeue_columns)};
}

}  // namespace

PollFileNames::PollFileNames(const std::string& cluster)
    : cluster_(cluster.empty() ? "default" : to_hex(digest_of(cluster))) {}

std::string PollFileNames::prefix(std::string_view kind) const {
  return fmt::format("{}.{}.", cluster_, kind);
}

std::string PollFileNames::file(std::string_view kind, std::uint64_t number) const {
  return prefix(kind) + std::to_string(number);
}

std::optional<std::uint64_t> PollFileNames::number(std::string_view kind, std::string_view name) const {
  const std::string start = prefix(kind);
  return name.starts_with(start) ? parse_digits<std::uint64_t>(name.substr(start.size())) : std::nullopt;
}

SharedSqueue::SharedSqueue(Context& context, std::string cluster)
    : context_(context),
      cluster_(std::move(cluster)),
      names_(cluster_),
      interval_(context.options().queue_check_interval) {}

void SharedSqueue::postpone_until(Instant time) {
  postponed_until_ = time;
  next_check_at_ = std::min(next_check_at_, time);
}

std::optional<QueueListing> SharedSqueue::advance(bool wanted) {
  if (const auto result = context_.finish(call_)) return finish_own_call(*result);
  const Instant now = context_.now();
  if (call_) seen_running_at_ = now;
  if (call_ && context_.is_waiting(*call_)) changed_at_ = now;
  if (call_ && now >= touched_at_ + heartbeat) {
    context_.poll_folder().touch(names_.file("turn", turn_));
    touched_at_ = now;
  }
  return wanted && !call_ && now >= next_check_at_ ? check() : std::nullopt;
}

std::uint64_t SharedSqueue::latest_turn(const std::vector<std::string>& files) const {
  std::uint64_t latest = 0;
  for (const std::string& file : files) latest = std::max(latest, names_.number("turn", file).value_or(0));
  return latest;
}

std::optional<QueueListing> SharedSqueue::check() {
  const Instant now = context_.now();
  const auto files = context_.poll_folder().list();
  if (const std::uint64_t latest = latest_turn(files); latest != turn_) {
    turn_ = latest;
    not_before_ = checked_at_;
    answered_ = false;
    changed_at_ = now;
  }
  checked_at_ = now;

  std::optional<QueueListing> listing;
  const std::string answer_file = names_.file("queue", turn_);
  if (!answered_ && std::find(files.begin(), files.end(), answer_file) != files.end()) {
    if (const auto answer = context_.poll_folder().read(answer_file)) listing = receive(*answer);
  }

  const Duration wait = std::max({time_to_next_turn(), postponed_until_ - now, own_next_poll_at_ - now});
  if (wait <= Duration(0) && !listing) {
    take_next_turn();
    return std::nullopt;
  }
  // Looking between turns keeps `not_before` recent, and catches the turns of controllers with shorter
  // intervals.
  Duration pause = std::min(context_.options().queue_check_interval / 4, longest_check_interval);
  if (turn_ > 0 && !answered_) pause = std::min(pause, (now - changed_at_) / 2);
  next_check_at_ = now + std::min(wait, std::max(pause, shortest_check_interval));
  return listing;
}

Duration SharedSqueue::time_to_next_turn() {
  if (turn_ == 0) return Duration(0);
  const Duration needed = answered_ ? interval_ : std::max(interval_, heartbeat_timeout);
  const Duration age =
      context_.poll_folder().age(names_.file(answered_ ? "queue" : "turn", turn_)).value_or(Duration(0));
  // A file dated in the future never ages, so our own clock sets a bound too.
  const Duration bound = 2 * (answered_ ? needed : needed + context_.options().command_timeout);
  return std::min(needed - age, changed_at_ + bound - context_.now());
}

void SharedSqueue::take_next_turn() {
  SharedPollFolder& poll_folder = context_.poll_folder();
  const Instant now = context_.now();
  const std::uint64_t next = turn_ + 1;
  next_check_at_ = now + shortest_check_interval;
  if (!poll_folder.create(names_.file("turn", next))) return;
  // If this process was stopped since it looked, that turn may be long past and its file cleared away.
  const auto files = poll_folder.list();
  if (latest_turn(files) > next) return;

  call_ = context_.start(squeue_command(cluster_), Context::Priority::poll);
  turn_ = next;
  not_before_ = now;
  answered_ = false;
  changed_at_ = touched_at_ = seen_running_at_ = now;
  for (const std::string& file : files) {
    for (const std::string_view kind : {"turn", "queue", "sacct", "records"}) {
      if (names_.number(kind, file).value_or(next) + 1 < next) poll_folder.remove(file);
    }
  }
}

// An answer's first line is `FAILURES MILLISECONDS`. Then come the jobs, or the reason for the failure.
std::optional<QueueListing> SharedSqueue::finish_own_call(const CommandResult& result) {
  const Instant now = context_.now();
  const auto failure = squeue_failure(result);
  const std::string answer = fmt::format(
      "{} {}\n{}", failure ? failures_ + 1 : 0, std::llround((seen_running_at_ - changed_at_).count() * 1000),
      failure ? *failure : own_lines(result.out) + nameless_lines(result.out));
  context_.poll_folder().publish(names_.file("queue", turn_), answer);
  auto listing = receive(answer);
  own_next_poll_at_ = now + context_.options().queue_check_interval;
  return listing;
}

std::optional<QueueListing> SharedSqueue::receive(std::string_view answer) {
  answered_ = true;
  changed_at_ = context_.now();
  const std::string_view header = before(answer, '\n');
  const auto failures = parse_digits(before(header, ' '));
  const auto milliseconds = parse_digits(after(header, ' '));
  if (!failures || !milliseconds) return std::nullopt;

  failures_ = std::min(*failures, most_failures);
  const Duration interval = context_.options().queue_check_interval;
  const Duration cost(*milliseconds / 1000.0);
  // One failure may be chance, so the interval grows only from the second.
  const Duration backed_off = std::max(interval * std::exp2(std::max(0, failures_ - 1)), cost * rest_factor);
  interval_ = std::min(backed_off, std::max(longest_interval, 2 * interval));

  if (!not_before_) return std::nullopt;  // It was there when we first looked, so it may be old.
  if (failures_ > 0 && !failure_reported_) {
    context_.notice(
        fmt::format("squeue failed, and will be tried again: {}", printable(after(answer, '\n'), 2000)));
  }
  failure_reported_ = failures_ > 0;
  if (failures_ > 0) return std::nullopt;
  return QueueListing{turn_, *not_before_, std::string(after(answer, '\n'))};
}

}  // namespace stint::slurm
