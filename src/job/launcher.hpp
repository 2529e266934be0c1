#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scratch.hpp"
#include "stint/job/process.hpp"
#include "stint/protocol/job.hpp"
#include "variables.hpp"

namespace stint::job {

/// Makes the command that runs a task's script, inside its modules, container and conda environment.
class Launcher {
 public:
  /// `shared_element` is set for a worker whose tasks each get a share of a Slurm job.
  explicit Launcher(std::string state_root, std::optional<int> shared_element = {});

  /// Throws Error, whose message is the task's cause.
  Command prepare(const protocol::TaskSpec& task, const std::string& folder, const std::string& result_path);
  /// Why the last command failed before it reached the script, if it did.
  std::optional<std::string> take_complaint();
  /// Empties `$TMPDIR`. Never throws, since `prepare` tries again.
  void clear_tmp() noexcept;
  /// Removes all temporary files, until the next `prepare`.
  void tidy() { scratch_.reset(); }

 private:
  /// Drops conda's last answer, unless it holds for this task too.
  void renew_activation(const protocol::TaskSpec& task);
  std::vector<std::string> container_arguments(const protocol::TaskSpec& task,
                                               const std::string& folder) const;

  std::string state_root_;
  std::optional<int> shared_element_;
  std::string bash_;
  Variables variables_;
  std::optional<Scratch> scratch_;
  bool is_tmp_clear_ = true;
  protocol::TaskSpec activated_;  ///< Only its surroundings are kept.
};

/// Apptainer's option for the GPUs whose device files are in this folder. Empty if there are none.
std::string gpu_option(const std::string& devices);

}  // namespace stint::job
