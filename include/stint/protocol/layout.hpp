#pragma once

#include <string>

#include "stint/protocol/job.hpp"

namespace stint::protocol {

/// Where things are in one workflow's state folder.
class Layout {
 public:
  /// `root` is absolute.
  explicit Layout(std::string root) : root_(std::move(root)) {}

  /// That of the same workflow's run with this `--name`. An empty one gives the run that has none.
  Layout named(std::string name) const {
    Layout other(root_.substr(0, root_.size() - (name_.empty() ? 0 : name_.size() + 1)));
    if (!name.empty()) other.root_ += '@' + name;
    other.name_ = std::move(name);
    return other;
  }

  const std::string& root() const { return root_; }
  const std::string& name() const { return name_; }
  /// Says which of the workflow's runs owns each output. It exists once one of them has a name.
  std::string owners() const { return named("").root_ + '@'; }
  /// Opened by the holder of the lock alone.
  std::string database() const { return root_ + "/state.db"; }
  /// The copy of the database that other commands read.
  std::string snapshot() const { return root_ + "/snapshot.db"; }
  std::string lock() const { return root_ + "/lock"; }
  std::string inbox() const { return root_ + "/inbox"; }
  /// Letters from the inbox that could not be read.
  std::string unreadable() const { return root_ + "/unreadable"; }
  /// Copies of stint for jobs to run, and the batch script that starts them.
  std::string programs() const { return root_ + "/bin"; }
  /// stint's own result files, while their tasks run.
  std::string results() const { return root_ + "/results"; }
  /// What json_file() and list_file() wrote.
  std::string values() const { return root_ + "/values"; }
  /// The digests of large files that `cache` tasks have read.
  std::string digests() const { return root_ + "/digests"; }
  std::string controller_log() const { return root_ + "/controller.log"; }

  std::string submissions() const { return root_ + "/jobs"; }
  std::string submission(Token token) const { return submissions() + "/" + token.text(); }
  std::string logs() const { return root_ + "/logs"; }
  /// Spread over 256 folders, so that none grows too large.
  std::string logs(Token token) const {
    const std::string name = token.text();
    return logs() + "/" + name.substr(0, 2) + "/" + name;
  }
  /// Log 0 is the allocation's own, where the scheduler writes too. A worker makes others for its tasks.
  std::string log(JobKey job, int number = 0) const {
    return logs(job.token) + "/" + std::to_string(job.element) +
           (number > 0 ? "." + std::to_string(number) : "") + ".log";
  }

 private:
  std::string root_;
  std::string name_;
};

}  // namespace stint::protocol
