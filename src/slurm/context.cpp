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

class FallbackBoard final : public Board {
 public:
  FallbackBoard(Board& shared, Context& context) : current_(&shared), context_(context) {}

  bool create(const std::string& name) override { return attempt(&Board::create, name); }
  void publish(const std::string& name, std::string_view bytes) override {
    attempt(&Board::publish, name, bytes);
  }
  std::optional<std::string> read(const std::string& name) override { return attempt(&Board::read, name); }
  std::vector<std::string> list() override { return attempt(&Board::list); }
  void touch(const std::string& name) override { attempt(&Board::touch, name); }
  void remove(const std::string& name) override { attempt(&Board::remove, name); }
  std::optional<Duration> age(const std::string& name) override { return attempt(&Board::age, name); }

 private:
  template <class Result, class... Parameters, class... Arguments>
  Result attempt(Result (Board::*method)(Parameters...), const Arguments&... arguments) {
    try {
      return (current_->*method)(arguments...);
    } catch (const Error& error) {
      context_.notice(
          fmt::format("{}; this run no longer shares its polls with your other runs", error.what()));
      private_ = make_memory_board([this] { return context_.now(); });
      current_ = private_.get();
      return (current_->*method)(arguments...);
    }
  }

  Board* current_;
  std::unique_ptr<Board> private_;
  Context& context_;
};

}  // namespace

Context::Context(Options options, Commands& commands, Board& board)
    : options_(std::move(options)),
      commands_(commands),
      board_(std::make_unique<FallbackBoard>(board, *this)) {}

CommandId Context::start(const std::vector<std::string>& argv) {
  const std::string& program = argv.front();
  if (program != "id") ++counts_[program];  // The one command that is not Slurm's.
  const CommandId id = commands_.start(argv);
  deadlines_[id] = {now_ + options_.command_timeout, program};
  return id;
}

void Context::collect() {
  if (deadlines_.empty()) return;
  for (CommandResult& result : commands_.collect()) {
    const CommandId id = result.id;
    if (deadlines_.erase(id) > 0) results_[id] = std::move(result);
  }
  std::erase_if(deadlines_, [&](const auto& entry) {
    const auto& [id, deadline] = entry;
    if (now_ < deadline.time) return false;
    commands_.kill(id);
    results_[id] = {
        id, 128 + SIGKILL, "",
        fmt::format("{} gave no answer in {}", deadline.program, format_duration(options_.command_timeout))};
    return true;
  });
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
