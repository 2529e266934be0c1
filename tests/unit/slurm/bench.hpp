#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <memory>

#include "stint/base/text.hpp"
#include "stint/slurm/executor.hpp"

namespace stint::testing {

struct Answer {
  std::string out;
  int status = 0;
  std::string err;
  double seconds = 0.1;
};

struct Call {
  double at = 0;
  std::string line;
};

/// Executors that share a poll folder, with scripted commands and a virtual clock.
class Bench {
 public:
  /// One controller: its executor, and all that this has said.
  class Client final : public slurm::Commands {
   public:
    explicit Client(Bench& bench) : bench_(bench) {}

    slurm::CommandId start(const std::vector<std::string>& argv) override {
      std::deque<Answer>& script = bench_.scripts[argv[0]];
      const Answer answer = script.empty() ? Answer() : script.front();
      if (script.size() > 1) script.pop_front();
      bench_.calls[argv[0]].push_back({bench_.seconds(), join(argv, " ")});
      const slurm::CommandId id{++started_};
      running_[id] = {bench_.now + Duration(answer.seconds), {id, answer.status, answer.out, answer.err}};
      return id;
    }

    std::vector<slurm::CommandResult> collect() override {
      std::vector<slurm::CommandResult> results;
      for (const auto& entry : running_) {
        if (entry.second.first <= bench_.now) results.push_back(entry.second.second);
      }
      for (const auto& result : results) running_.erase(result.id);
      return results;
    }

    void kill(slurm::CommandId id) override { running_.erase(id); }

    template <class Event>
    std::vector<Event> heard() const {
      std::vector<Event> found;
      for (const auto& event : events) {
        if (const auto* one = std::get_if<Event>(&event)) found.push_back(*one);
      }
      return found;
    }

    std::unique_ptr<protocol::Executor> executor;
    std::vector<protocol::ExecutorEvent> events;
    bool stopped = false;

   private:
    Bench& bench_;
    std::uint64_t started_ = 0;
    std::map<slurm::CommandId, std::pair<Instant, slurm::CommandResult>> running_;
  };

  Client& add(slurm::Options options = {}) {
    Client& client = clients_.emplace_back(*this);
    options.seed = clients_.size();
    client.executor = slurm::make_executor(std::move(options), client, *poll_folder);
    return client;
  }

  void run(double duration) {
    for (const Instant end = now + Duration(duration); now < end; now += tick) {
      for (Client& client : clients_) {
        if (client.stopped) continue;
        for (auto& event : client.executor->advance(now)) client.events.push_back(std::move(event));
      }
    }
  }

  double seconds() const { return now.time_since_epoch().count(); }

  double closest_calls(const std::string& program) {
    double closest = 1e9;
    const std::vector<Call>& made = calls[program];
    for (std::size_t i = 1; i < made.size(); ++i) closest = std::min(closest, made[i].at - made[i - 1].at);
    return closest;
  }

  static constexpr Duration tick{0.0625};
  Instant now;
  std::unique_ptr<slurm::SharedPollFolder> poll_folder = slurm::poll_folder_in_memory([this] { return now; });
  /// Each program's answers, in order. The last one repeats.
  std::map<std::string, std::deque<Answer>> scripts;
  std::map<std::string, std::vector<Call>> calls;

 private:
  std::deque<Client> clients_;
};

}  // namespace stint::testing
