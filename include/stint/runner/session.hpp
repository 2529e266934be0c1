#pragma once

#include <functional>
#include <memory>

#include "stint/controller/tracker.hpp"
#include "stint/job/install.hpp"
#include "stint/protocol/file_spool.hpp"
#include "stint/protocol/lock.hpp"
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

/// Sole control of a state folder: its lock, its database, and the real world behind the controller's ports.
class Session {
 public:
  /// Null if another controller is alive. A silent one on another host is waited out, while
  /// `keep_waiting` returns true.
  static std::unique_ptr<Session> open(const protocol::Layout& layout, const std::string& folder,
                                       const workflow::Settings& settings,
                                       const protocol::Lock::KeepWaiting& keep_waiting);

  static Duration longest_silence(const workflow::Settings& settings);

  const protocol::Layout& layout() const { return layout_; }
  store::Store& store() { return *store_; }
  graph::Files& files() { return disk_; }
  const controller::Ports& ports() const { return ports_; }
  bool has_command_running() const { return ports_.slurm.busy() || ports_.local.busy(); }

  /// Publishes the state for other commands if it has changed, but spends at most a twentieth of the time on
  /// it.
  void publish_if_due(Instant now);
  bool is_published() const { return published_commits_ == store_->commits(); }
  /// All changes must be committed.
  void publish();

 private:
  Session(protocol::Lock lock, const protocol::Layout& layout, const std::string& folder,
          const workflow::Settings& settings);

  protocol::Lock lock_;
  protocol::Layout layout_;
  std::unique_ptr<store::Store> store_;
  protocol::FileSpool spool_;
  graph::Disk disk_{graph::Disk::Access::writable};
  job::Program program_;
  SlurmClient slurm_;
  std::unique_ptr<protocol::Executor> local_;
  controller::Ports ports_;
  std::uint64_t published_commits_ = 0;
  Instant next_publication_;
};

}  // namespace stint::runner
