#include "stint/runner/session.hpp"

#include <unistd.h>

#include <algorithm>
#include <thread>

#include "stint/base/modes.hpp"
#include "stint/local/executor.hpp"
#include "stint/slurm/executor.hpp"

namespace stint::runner {
namespace {

/// The state folder may be mounted with noexec, and a local job can just as well be this very program.
std::string runnable(const std::string& copy) {
  return ::access(copy.c_str(), X_OK) == 0 ? copy : "/proc/self/exe";
}

}  // namespace

SlurmClient::SlurmClient(const workflow::Settings& settings, const protocol::Layout& layout,
                         std::string folder, std::string binary, std::string batch_script)
    : commands_(slurm::make_commands()),
      poll_folder_(slurm::users_poll_folder()),
      executor_(slurm::make_executor({.queue_check_interval = settings.queue_check_interval,
                                      .submit_rate = settings.submit_rate,
                                      .command_timeout = settings.command_timeout,
                                      .use_mem_per_cpu = settings.use_mem_per_cpu,
                                      .layout = layout,
                                      .batch_script = std::move(batch_script),
                                      .binary = std::move(binary),
                                      .folder = std::move(folder),
                                      .seed = random_bits(),
                                      .calls_per_minute = settings.site.calls_per_minute.value_or(0),
                                      .clusters = environment_variable("SLURM_CLUSTERS").value_or("")},
                                     *commands_, *poll_folder_)) {}

const Cluster& read_cluster(protocol::Executor& executor) {
  std::string trouble;
  while (true) {
    if (const Cluster* cluster = executor.cluster(steady_now())) return *cluster;
    if (!trouble.empty() && !executor.busy()) throw Error(trouble);
    std::this_thread::sleep_for(Duration(0.005));
    for (const protocol::ExecutorEvent& event : executor.advance(steady_now())) {
      if (const auto* notice = std::get_if<protocol::Notice>(&event)) trouble = notice->text;
    }
  }
}

Duration Session::longest_silence(const workflow::Settings& settings) {
  return std::max(2 * settings.file_wait, Duration(4));
}

std::unique_ptr<Session> Session::open(const protocol::Layout& layout, const std::string& folder,
                                       const workflow::Settings& settings,
                                       const protocol::Lock::KeepWaiting& keep_waiting) {
  make_folders(layout.root());
  limit_modes_below(layout.root());
  auto lock = protocol::Lock::try_acquire(layout, longest_silence(settings), keep_waiting);
  return std::unique_ptr<Session>(lock ? new Session(std::move(*lock), layout, folder, settings) : nullptr);
}

Session::Session(protocol::Lock lock, const protocol::Layout& layout, const std::string& folder,
                 const workflow::Settings& settings)
    : lock_(std::move(lock)),
      layout_(layout),
      store_(store::Store::open(layout, [this] { lock_.verify(); })),
      spool_(layout, settings.file_wait),
      program_(job::install(layout)),
      slurm_(settings, layout, folder, program_.binary, program_.batch_script),
      local_(local::make_executor(layout, runnable(program_.binary))),
      ports_{*store_, spool_, disk_, slurm_.executor(), *local_, random_bits, wall_now} {}

void Session::publish_if_due(Instant now) {
  if (!is_published() && now >= next_publication_ && !store_->has_changes()) publish();
}

void Session::publish() {
  constexpr Duration shortest_interval{0.5};
  const Instant began = steady_now();
  store_->publish(layout_);
  published_commits_ = store_->commits();
  const Instant now = steady_now();
  next_publication_ = now + std::max(shortest_interval, 20 * (now - began));
}

}  // namespace stint::runner
