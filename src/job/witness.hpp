#pragma once

namespace stint::job {

/// An idle child that shows whether a signal went to all of a job's processes, or to the job alone. Slurm
/// does either, depending on its proctrack plugin and on cgroup.conf, and does not tell the job which.
class Witness {
 public:
  /// It inherits the caller's blocked signals, so those that it is sent stay pending.
  Witness();
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  ~Witness();

  /// Negative if it could not be started.
  int pid() const { return pid_; }
  bool has_heard(int signal) const;

 private:
  int pid_;
};

}  // namespace stint::job
