#pragma once

#include "launcher.hpp"
#include "slot.hpp"

namespace stint::job {

/// The worker's handle on one slot.
class SlotProcess {
 public:
  struct Report {
    SlotReport kind;
    int exit_status;
    std::string message;
  };

  /// Forks. Throws SystemError if it cannot.
  SlotProcess(const WorkerFacts& worker, Launcher& launcher);
  SlotProcess(const SlotProcess&) = delete;
  SlotProcess& operator=(const SlotProcess&) = delete;
  /// Stops its task, if it has one, and waits for it to tidy up and exit.
  ~SlotProcess();

  int pid() const { return pid_; }
  int socket() const { return socket_.get(); }
  void start(const protocol::Order& order);
  /// Never blocks.
  std::optional<Report> next_report();
  /// It has exited, and all that it said has been taken.
  bool is_gone() const { return is_gone_; }

  std::optional<int> member;  ///< Of the task that it runs.
  bool is_cancelled = false;
  bool is_watched = false;  ///< The worker measures the task too, and adds to its report.

 private:
  int pid_ = -1;
  Descriptor socket_;
  std::string received_;
  bool is_gone_ = false;
};

/// Whatever this process's parent left open must not reach the scripts.
void close_descriptors_but(int kept);

}  // namespace stint::job
