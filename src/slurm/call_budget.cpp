#include "call_budget.hpp"

#include <algorithm>
#include <utility>

#include "words.hpp"

namespace stint::slurm {
namespace {

constexpr Duration budget_check_interval{0.5};
/// A controller touches this while a submission waits for a ticket, so that all hold back their polls.
constexpr const char* waiting_file = "work-waits";
constexpr Duration waiting_file_lifetime{3};
/// Ticket files are kept this long, which is longer than any allowance's window.
constexpr Duration ticket_lifetime{300};

std::string ticket_file(std::uint64_t number) { return "call." + std::to_string(number); }

}  // namespace

CallBudget::CallBudget(SharedPollFolder& poll_folder, int calls_per_minute) : poll_folder_(poll_folder) {
  if (calls_per_minute > 0) site_allowance_ = Allowance{calls_per_minute};
}

std::vector<std::uint64_t> CallBudget::list_tickets() {
  std::vector<std::uint64_t> tickets;
  for (const std::string& file : poll_folder_.list()) {
    const auto number = parse_digits<std::uint64_t>(after(file, '.'));
    if (number && file == ticket_file(*number)) tickets.push_back(*number);
  }
  std::sort(tickets.begin(), tickets.end());
  return tickets;
}

bool CallBudget::allows(std::uint64_t ticket, Instant now) {
  if (std::exchange(awaited_ticket_, ticket) != ticket) awaited_since_ = now;
  // A file dated in the future never ages, so our own clock sets a bound too.
  if (now - awaited_since_ > ticket_lifetime) return true;
  for (const std::optional<Allowance>& allowance : {site_allowance_, scheduler_allowance_}) {
    if (!allowance || ticket <= static_cast<std::uint64_t>(allowance->calls)) continue;
    const auto age = poll_folder_.age(ticket_file(ticket - static_cast<std::uint64_t>(allowance->calls)));
    if (age && *age <= allowance->window) return false;
  }
  return true;
}

bool CallBudget::has_room(Instant now) {
  if (is_unlimited()) return true;
  if (now < next_check_at_) return had_room_;
  next_check_at_ = now + budget_check_interval;
  const auto tickets = list_tickets();
  had_room_ = allows(tickets.empty() ? 1 : tickets.back() + 1, now);
  if (!had_room_ && !poll_folder_.create(waiting_file)) poll_folder_.touch(waiting_file);
  return had_room_;
}

std::optional<std::string> CallBudget::take(Priority priority, Instant now) {
  if (is_unlimited() || priority == Priority::exempt) return "";
  if (priority == Priority::poll
          ? poll_folder_.age(waiting_file).value_or(waiting_file_lifetime) < waiting_file_lifetime
          : !has_room(now))
    return std::nullopt;
  next_check_at_ = now;
  const auto tickets = list_tickets();
  const std::uint64_t next = tickets.empty() ? 1 : tickets.back() + 1;
  if (!allows(next, now) || !poll_folder_.create(ticket_file(next))) return std::nullopt;
  remove_old(tickets);
  return ticket_file(next);
}

void CallBudget::remove_old(const std::vector<std::uint64_t>& tickets) {
  // By age and not by number, since another controller may have a larger allowance.
  for (const std::uint64_t ticket : tickets) {
    if (poll_folder_.age(ticket_file(ticket)).value_or(ticket_lifetime) < ticket_lifetime) return;
    poll_folder_.remove(ticket_file(ticket));
  }
}

void CallBudget::note_end(const std::string& ticket) {
  if (!ticket.empty()) poll_folder_.touch(ticket);
}

}  // namespace stint::slurm
