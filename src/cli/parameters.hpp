#pragma once

#include "command.hpp"
#include "stint/store/store.hpp"

namespace stint::cli {

class Project;

/// The `--set` and `--params` of one run, and how they follow from those of earlier runs.
class Parameters {
 public:
  /// Takes the command line's parameters. If it has none, a continued run keeps its own, and reads their
  /// files again.
  Parameters(const Invocation& invocation, std::string folder, const store::Run& last);
  /// Works them out again after the stored run has changed. The command line's files, which may be pipes, are
  /// not read again.
  void follow(const store::Run& last);

  const std::vector<workflow::Override>& overrides() const { return overrides_; }
  /// The parameters of earlier runs that this one leaves out. `--reset-params` forgets that.
  const std::vector<workflow::Override>& left_out() const { return left_out_; }
  bool are_kept() const { return are_kept_; }
  /// A line that names what the last run had and this one lacks. Empty if there is nothing.
  const std::string& remark_on_dropped() const { return remark_; }

  /// Throws if leaving those parameters out would replace a finished result.
  void refuse_lost_results(const Project& project, const workflow::Workflow& workflow,
                           store::Store& store) const;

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
