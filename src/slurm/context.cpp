#include "context.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <csignal>

#include "stint/base/error.hpp"
#include "stint/base/hash.hpp"

namespace stint::slurm {
namespace {

constexpr Duration first_backoff{2};
constexpr Duration longest_backoff{60};
constexpr Duration ticket_pause{0.5};
/// After this long, a poll ranks with submissions. Otherwise dead jobs might never be found.
constexpr Duration longest_poll_delay{120};

class PollFolderWithFallback final : public SharedPollFolder {
 public:
  PollFolderWithFallback(SharedPollFolder& shared, Context& context) : current_(&shared), context_(context) {}

  bool create(const std::string& name) override { return attempt(&SharedPollFolder::create, name); }
  void publish(const std::string& name, std::string_view bytes) override {
    attempt(&SharedPollFolder::publish, name, bytes);
  }
  std::optional<std::string> read(const std::string& name) override {
    return attempt(&SharedPollFolder::read, name);
  }
  std::vector<std::string> list() override { return attempt(&SharedPollFolder::list); }
  void touch(const std::string& name) override { attempt(&SharedPollFolder::touch, name); }
  void remove(const std::string& name) override { attempt(&SharedPollFolder::remove, name); }
  std::optional<Duration> age(const std::string& name) override {
    return attempt(&SharedPollFolder::age, name);
  }

 private:
  template <class Result, class... Parameters, class... Arguments>
  Result attempt(Result (SharedPollFolder::*method)(Parameters...), const Arguments&... arguments) {
    try {
      return (current_->*method)(arguments...);
    } catch (const Error& error) {
      context_.notice(fmt::format(
          "{}; this run no longer shares its polls and its budget with your other runs", error.what()));
      private_ = poll_folder_in_memory([this] { return context_.now(); });
      current_ = private_.get();
      return (current_->*method)(arguments...);
    }
  }

  SharedPollFolder* current_;
  std::unique_ptr<SharedPollFolder> private_;
  Context& context_;
};

}  // namespace

Context::Context(Options options, Commands& commands, SharedPollFolder& poll_folder)
    : options_(std::move(options)),
      commands_(commands),
      poll_folder_(std::make_unique<PollFolderWithFallback>(poll_folder, *this)),
      budget_(*poll_folder_, options_.calls_per_minute) {}

bool Context::has_room() {
  const auto is_waiting_work = [](const auto& entry) {
    return !entry.second.child && entry.second.priority == Priority::work;
  };
  return std::none_of(calls_.begin(), calls_.end(), is_waiting_work) && budget_.has_room(now_);
}

CommandId Context::start(const std::vector<std::string>& argv, Priority priority) {
  const CommandId id{++calls_made_};
  try_to_start(calls_[id] = {argv, priority, now_, now_});
  return id;
}

void Context::try_to_start(Call& call) {
  if (call.child || now_ < call.next_try_at) return;
  if (call.priority == Priority::poll && now_ - call.since > longest_poll_delay)
    call.priority = Priority::work;
  const bool is_slurms = call.argv.front() != "id";
  const auto ticket = budget_.take(is_slurms ? call.priority : Priority::exempt, now_);
  call.next_try_at = now_ + ticket_pause;
  if (!ticket) return;
  if (is_slurms) ++counts_[call.argv.front()];
  call.ticket = *ticket;
  call.since = now_;
  call.child = commands_.start(call.argv);
}

void Context::collect() {
  if (calls_.empty()) return;
  std::map<CommandId, CommandResult> ended;
  for (CommandResult& result : commands_.collect()) {
    const CommandId child = result.id;
    ended[child] = std::move(result);
  }
  std::erase_if(calls_, [&](const auto& entry) {
    const auto& [id, call] = entry;
    if (!call.child) return false;
    if (auto result = ended.extract(*call.child)) {
      results_[id] = std::move(result.mapped());
    } else if (now_ >= call.since + options_.command_timeout) {
      commands_.kill(*call.child);
      results_[id] = {id, 128 + SIGKILL, "",
                      fmt::format("{} gave no answer in {}", call.argv.front(),
                                  format_duration(options_.command_timeout))};
    } else {
      return false;
    }
    budget_.note_end(call.ticket);
    return true;
  });
  for (auto& entry : calls_) try_to_start(entry.second);
}

std::optional<CommandResult> Context::finish(std::optional<CommandId>& call) {
  if (!call) return std::nullopt;
  auto entry = results_.extract(*call);
  if (entry.empty()) return std::nullopt;
  call.reset();
  return std::move(entry.mapped());
}

Duration Context::backoff(int failures) {
  const Duration ceiling = std::min(longest_backoff, first_backoff * std::exp2(std::min(failures - 1, 20)));
  const Digest random = Hasher().add(options_.seed).add(++draws_).digest();
  return ceiling * (0.5 + static_cast<double>(random % 1000) / 2000);
}

}  // namespace stint::slurm
