#pragma once

#include <functional>
#include <future>
#include <memory>

#include "stint/job/install.hpp"
#include "stint/protocol/file_spool.hpp"
#include "stint/protocol/lock.hpp"
#include "stint/runner/run.hpp"
#include "stint/runner/sleeper.hpp"
#include "stint/slurm/commands.hpp"
#include "stint/slurm/shared_poll_folder.hpp"
#include "stint/store/store.hpp"

namespace stint::runner {

/// The Slurm executor, with the real commands and the user's shared poll folder behind it.
class SlurmClient {
 public:
  /// The last three are needed only to submit.
  SlurmClient(const workflow::Settings& settings, const protocol::Layout& layout, std::string folder = {},
              std::string binary = {}, std::string batch_script = {});
  protocol::Executor& executor() { return *executor_; }

 private:
  std::unique_ptr<slurm::Commands> commands_;
  std::unique_ptr<slurm::SharedPollFolder> poll_folder_;
  std::unique_ptr<protocol::Executor> executor_;
};

/// Waits for the executor to read its machines. Throws if the first try fails.
const Cluster& read_cluster(protocol::Executor& executor);

/// The workflow's files, which only the holder of the lock may change, and only by a sound database.
class GuardedDisk final : public graph::Disk {
 public:
  GuardedDisk(const protocol::Lock& lock, const store::Store& store)
      : Disk(Access::writable), lock_(lock), store_(store) {}
  void write(const std::string& path, std::string_view bytes) override;
  std::string set_aside(const std::string& path, Aside why) override;
  void remove(const std::string& path) override;

 private:
  void verify() const;

  const protocol::Lock& lock_;
  const store::Store& store_;
};

/// Sole control of a state folder: its lock, its database, and the real world behind the controller's ports.
class Session {
 public:
  /// Null if another controller is alive. A silent one on another host is waited out, as by
  /// `Lock::try_acquire`.
  static std::unique_ptr<Session> open(const protocol::Layout& layout, const std::string& folder,
                                       const workflow::Settings& settings,
                                       const protocol::Lock::OnWait& on_wait);

  ~Session();
  static Duration longest_silence(const workflow::Settings& settings);

  const protocol::Layout& layout() const { return layout_; }
  store::Store& store() { return *store_; }
  graph::Files& files() { return disk_; }
  const controller::Ports& ports() const { return ports_; }
  /// What a controller must know of this machine and this process.
  RunOptions run_options(const workflow::Workflow& workflow, workflow::ExecutorKind executor) const;
  /// Copies the program for jobs on another thread, which the first submission would otherwise do.
  void begin_installing() { installing_ = std::async(job::install, program_); }
  /// From now on, a write that finds the disk full is tried again for `file_wait`, and this is told once.
  void outlast_full_disk(std::function<void(const std::string&)> notice) {
    on_full_disk_ = std::move(notice);
  }

  /// Publishes the state for other commands if it has changed, but spends at most a twentieth of the time on
  /// it.
  void publish_if_due(Instant now);
  bool is_published() const { return published_commits_ == store_->commits(); }
  /// All changes must be committed.
  void publish();

 private:
  Session(protocol::Lock lock, const protocol::Layout& layout, const std::string& folder,
          const workflow::Settings& settings);
  void finish_installing();
  void write_patiently(const std::function<void()>& write) const;

  protocol::Lock lock_;
  protocol::Layout layout_;
  Duration file_wait_;
  std::function<void(const std::string&)> on_full_disk_;
  std::unique_ptr<store::Store> store_;
  protocol::FileSpool spool_;
  GuardedDisk disk_{lock_, *store_};
  job::Program program_;
  std::future<void> installing_;
  bool is_installed_ = false;
  SlurmClient slurm_;
  std::unique_ptr<protocol::Executor> local_;
  controller::Ports ports_;
  std::uint64_t published_commits_ = 0;
  Instant next_publication_;
};

/// The real clock, signals and state folder. There can be one at a time.
class RealEnvironment final : public Environment {
 public:
  explicit RealEnvironment(Session& session) : session_(session) {
    sleeper_.watch_folder(session.layout().inbox());
  }

  const controller::Ports& ports() const override { return session_.ports(); }
  Instant now() const override { return steady_now(); }
  bool sleep(Duration longest) override { return sleeper_.sleep(longest); }
  int stop_signal() const override { return sleeper_.stop_signal(); }
  void publish(bool is_urgent) override { is_urgent ? session_.publish() : session_.publish_if_due(now()); }
  bool is_published() const override { return session_.is_published(); }

 private:
  Session& session_;
  Sleeper sleeper_;
};

/// A database that was restored from a copy lacks the latest jobs, and their tasks must not run twice at
/// once. This revokes those jobs, and returns when they must have stopped, or on a signal.
void outwait_forgotten_jobs(Session& session, controller::Observer& observer, Environment& environment);

}  // namespace stint::runner
