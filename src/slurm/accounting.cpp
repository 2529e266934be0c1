#include "accounting.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "replies.hpp"
#include "stint/base/hash.hpp"
#include "words.hpp"

namespace stint::slurm {
namespace {

/// How long a view of the queue is held back for sacct.
constexpr Duration longest_sacct_wait{10};
/// Where the site has a budget, the call may have to wait for its turn first.
constexpr Duration longest_wait_under_budget{180};
constexpr Duration sacct_check_interval{0.25};
/// Keeps `--jobs` well within the 128 KiB that Linux allows for one argument.
constexpr std::size_t most_job_ids = 5000;

// The first line of an answer is one of these, or else the ids that were asked for. The rows follow.
constexpr std::string_view off = "off";
constexpr std::string_view failed = "failed";

std::string list_of(const std::set<std::string>& ids) { return join({ids.begin(), ids.end()}, ","); }

/// A date that begins before `time` in every time zone, also if clocks disagree by hours.
std::string day_before(double time) {
  using namespace std::chrono;
  const sys_days day = sys_days(floor<days>(Duration(std::clamp(time, 2.0 * 86400, 1e11)))) - days(1);
  const year_month_day date(day);
  return fmt::format("{}-{:02}-{:02}", static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                     static_cast<unsigned>(date.day()));
}

std::vector<std::string> sacct_command(const AccountingQuery& query, const std::string& cluster) {
  std::vector<std::string> argv = {"sacct",
                                   "--noheader",
                                   "--parsable2",
                                   "--allocations",
                                   fmt::format("--user={}", ::getuid()),
                                   "--starttime=" + day_before(query.since),
                                   "--jobs=" + list_of(query.job_ids),
                                   fmt::format("--format={}", sacct_columns)};
  if (!cluster.empty()) argv.push_back("--clusters=" + cluster);
  return argv;
}

}  // namespace

Accounting::Accounting(Context& context, std::string cluster)
    : context_(context), cluster_(std::move(cluster)), names_(cluster_) {}

void Accounting::ask(std::uint64_t turn, AccountingQuery query) {
  was_left_out_ = false;
  if (is_off_ || call_) return;
  turn_ = turn;
  query_ = std::move(query);
  while (query_.job_ids.size() > most_job_ids) query_.job_ids.erase(std::prev(query_.job_ids.end()));
  awaited_until_ = context_.now() +
                   (context_.options().calls_per_minute > 0 ? longest_wait_under_budget : longest_sacct_wait);
  next_check_at_ = context_.now();
  if (context_.poll_folder().create(names_.file("sacct", turn))) {
    add_waiting_queries(query_);
    call_ = context_.start(sacct_command(query_, cluster_));
  } else {
    const Options& options = context_.options();
    const Digest asker = Hasher().add(options.layout.root()).add(options.seed).digest();
    context_.poll_folder().publish(names_.file("query", asker),
                                   fmt::format("{:.0f} {}", query_.since, list_of(query_.job_ids)));
  }
}

void Accounting::add_waiting_queries(AccountingQuery& query) {
  SharedPollFolder& poll_folder = context_.poll_folder();
  for (const std::string& file : poll_folder.list()) {
    if (!names_.number("query", file)) continue;
    const std::string text = poll_folder.read(file).value_or("");
    poll_folder.remove(file);
    query.since = std::min(query.since, parse_number(before(text, ' ')).value_or(query.since));
    for (const std::string_view id : split(after(text, ' '), ',')) {
      if (is_digits(id) && query.job_ids.size() < most_job_ids) query.job_ids.emplace(id);
    }
  }
}

std::vector<JobRow> Accounting::advance() {
  if (const auto result = context_.finish(call_)) return finish_own_call(*result);
  if (call_ || !awaited() || context_.now() < next_check_at_) return {};
  next_check_at_ = context_.now() + sacct_check_interval;
  const auto files = context_.poll_folder().list();
  const std::string file = names_.file("records", turn_);
  if (std::find(files.begin(), files.end(), file) == files.end()) return {};
  return receive(context_.poll_folder().read(file).value_or(std::string(failed)));
}

std::vector<JobRow> Accounting::finish_own_call(const CommandResult& result) {
  std::string answer;
  if (says_accounting_is_off(result)) {
    answer = off;
  } else if (const auto failure = listing_failure(result)) {
    answer = failed;
    if (!failure_reported_) {
      context_.notice(fmt::format("sacct failed, so why some jobs ended may stay unknown: {}", *failure));
    }
  } else {
    answer = fmt::format("{}\n{}", list_of(query_.job_ids), own_lines(result.out));
  }
  failure_reported_ = answer == failed;
  context_.poll_folder().publish(names_.file("records", turn_), answer);
  return receive(answer);
}

std::vector<JobRow> Accounting::receive(std::string_view answer) {
  awaited_until_ = Instant::min();
  const std::string_view header = before(answer, '\n');
  is_off_ = header == off;
  if (is_off_ || header == failed) return {};
  const auto pieces = split(header, ',');
  const std::set<std::string_view> asked(pieces.begin(), pieces.end());
  was_left_out_ = std::any_of(query_.job_ids.begin(), query_.job_ids.end(),
                              [&](const std::string& id) { return !asked.contains(id); });
  return parse_job_rows(after(answer, '\n'));
}

}  // namespace stint::slurm
