#pragma once

#include "command.hpp"
#include "stint/store/store.hpp"

namespace stint::cli {

class Project;

/// The `--set` and `--params` of one run, and how they follow from those of earlier runs.
class Parameters {
 public:
  /// Those of the command line. Failing that, a run that is continued keeps its own, with their files read
  /// afresh.
  Parameters(const Invocation& invocation, std::string folder, const store::Run& last);
  /// Does the same again for another state of the last run. The command line's files, which may be pipes, are
  /// not read again.
  void follow(const store::Run& last);

  const std::vector<workflow::Override>& overrides() const { return overrides_; }
  /// What earlier runs had and this one goes without. `--reset-params` forgets that.
  const std::vector<workflow::Override>& left_out() const { return left_out_; }
  bool are_kept() const { return are_kept_; }
  /// A line that names what the last run had and this one lacks. Empty if there is nothing.
  const std::string& remark_on_dropped() const { return remark_; }

  /// Throws if going without `left_out` would replace a finished result.
  void refuse_slip(const Project& project, const workflow::Workflow& workflow, store::Store& store) const;

 private:
  const Invocation& invocation_;
  std::string folder_;
  std::vector<workflow::Override> overrides_;
  std::vector<workflow::Override> left_out_;
  bool are_kept_ = false;
  std::string remark_;
};

std::string describe(const std::vector<workflow::Override>& overrides);

}  // namespace stint::cli
