#include "stint/runner/session.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "stint/base/modes.hpp"
#include "stint/job/run.hpp"
#include "stint/local/executor.hpp"
#include "stint/protocol/environment.hpp"
#include "stint/slurm/executor.hpp"

namespace stint::runner {
namespace {

/// A replaced controller may wake with the database open, and write old pages back. It then writes to a file
/// that no longer has a name.
const protocol::Layout& with_database_of_its_own(const protocol::Lock& lock, const protocol::Layout& layout) {
  for (const std::string& path : {layout.database(), layout.database() + "-journal"}) {
    if (!lock.was_taken_over() || !fresh_stamp_of(path)) continue;
    const std::string draft = path + ".new";
    std::error_code failure;
    std::filesystem::copy_file(path, draft, std::filesystem::copy_options::overwrite_existing, failure);
    if (failure) throw SystemError("copy", path, failure.value());
    if (::fsync(open_file(draft, O_RDONLY).get()) != 0 || std::rename(draft.c_str(), path.c_str()) != 0)
      throw_system_error("write", path);
  }
  return layout;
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

void GuardedDisk::verify() const {
  store_.require_sound();
  lock_.verify();
}

void GuardedDisk::write(const std::string& path, std::string_view bytes) {
  verify();
  Disk::write(path, bytes);
}

std::string GuardedDisk::set_aside(const std::string& path, Aside why) {
  verify();
  return Disk::set_aside(path, why);
}

void GuardedDisk::remove(const std::string& path) {
  verify();
  Disk::remove(path);
}

Duration Session::longest_silence(const workflow::Settings& settings) {
  return std::max(2 * settings.file_wait, Duration(4));
}

std::unique_ptr<Session> Session::open(const protocol::Layout& layout, const std::string& folder,
                                       const workflow::Settings& settings,
                                       const protocol::Lock::OnWait& on_wait) {
  make_folders(layout.root());
  limit_modes_below(layout.root());
  auto lock = protocol::Lock::try_acquire(layout, longest_silence(settings), on_wait);
  return std::unique_ptr<Session>(lock ? new Session(std::move(*lock), layout, folder, settings) : nullptr);
}

Session::Session(protocol::Lock lock, const protocol::Layout& layout, const std::string& folder,
                 const workflow::Settings& settings)
    : lock_(std::move(lock)),
      layout_(with_database_of_its_own(lock_, layout)),
      file_wait_(settings.file_wait),
      store_(store::Store::open(layout, [this] { lock_.verify(); })),
      spool_(
          layout, settings.file_wait, [this](const auto& write) { write_patiently(write); },
          [this] { finish_installing(); }),
      program_(job::program_in(layout)),
      slurm_(settings, layout, folder, program_.binary, program_.batch_script),
      local_(local::make_executor(layout, program_.binary, program_.batch_script)),
      ports_{*store_,
             spool_,
             disk_,
             slurm_.executor(),
             *local_,
             random_bits,
             wall_now,
             [this] { lock_.verify(); },
             !layout.name().empty()} {}

Session::~Session() {
  try {
    lock_.verify();
  } catch (const Error&) {
    // Closing the database would roll back, and touch the journal that is now another's.
    std::ignore = store_.release();
  }
}

RunOptions Session::run_options(const workflow::Workflow& workflow, workflow::ExecutorKind executor) const {
  const auto venue =
      executor == workflow::ExecutorKind::slurm ? controller::Venue::scheduler : controller::Venue::machine;
  RunOptions options;
  options.venue = venue;
  options.machine = local::this_machine(workflow.settings.site.local_cpus);
  const auto needs_gpu_here = [&](const workflow::Step& step) {
    return (step.amount("gpus") || step.amount("gpu_mem") || step.share_gpu ||
            !step.choice("gpu_type").empty() || !step.choice("gres").empty()) &&
           (step.local || venue == controller::Venue::machine);
  };
  if (std::ranges::any_of(workflow.steps, needs_gpu_here)) options.machine_gpus = local::usable_gpus();
  options.machine.gpus = static_cast<int>(options.machine_gpus.size());
  options.host = host_name();
  if (executor == workflow::ExecutorKind::allocation) {
    // Each worker says what its node has, so nothing here is a limit.
    constexpr int plenty = 1'000'000'000;
    options.machine = {plenty, Mebibytes(plenty), plenty};
    options.machine_gpus.clear();
    options.allocation_nodes = job::nodes_of_own_job();
    options.host = environment_variable("SLURM_JOB_ID").value_or("");
  }
  options.environment =
      Hasher().add(protocol::digest_of_environment()).add(program_.binary).add(workflow.folder).digest();
  options.cluster_file = layout_.root() + "/cluster.json";
  options.stays_for_local_tasks = environment_variable("SLURM_JOB_ID").has_value();
  return options;
}

void Session::finish_installing() {
  if (is_installed_) return;
  installing_.valid() ? installing_.get() : job::install(program_);
  is_installed_ = true;
}

void Session::write_patiently(const std::function<void()>& write) const {
  for (std::optional<Instant> end;; std::this_thread::sleep_for(Duration(0.25))) {
    try {
      if (end) lock_.verify();
      return write();
    } catch (const SystemError& error) {
      const bool is_full = error.code() == ENOSPC || error.code() == EDQUOT;
      if (!is_full || !on_full_disk_ || steady_now() >= end.value_or(Instant::max())) throw;
      if (!end)
        on_full_disk_(fmt::format("{}; trying again for {}", error.what(), format_duration(file_wait_)));
      if (!end) end = steady_now() + file_wait_;
    }
  }
}

void Session::publish_if_due(Instant now) {
  if (!is_published() && now >= next_publication_ && !store_->has_changes()) publish();
}

void Session::publish() {
  constexpr double bytes_per_second_of_delay = 5e6;
  const Instant began = steady_now();
  lock_.verify();
  write_patiently([this] { store_->publish(layout_); });
  published_commits_ = store_->commits();
  const Instant now = steady_now();
  // In a large run, a longer wait lets most tasks be published once, and not at each of their stages.
  const Duration delay(
      std::clamp(static_cast<double>(store_->published_bytes()) / bytes_per_second_of_delay, 0.5, 5.0));
  next_publication_ = now + std::max(delay, 20 * (now - began));
}

}  // namespace stint::runner
