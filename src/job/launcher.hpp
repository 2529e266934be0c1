#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "scratch.hpp"
#include "stint/base/hash.hpp"
#include "stint/job/process.hpp"
#include "stint/protocol/job.hpp"
#include "variables.hpp"

namespace stint::job {

/// Makes the command that runs a task's script, inside its modules, container and conda environment.
class Launcher {
 public:
  /// `shared_element` is set for a worker whose tasks each get a share of a Slurm job.
  explicit Launcher(std::string state_root, std::optional<int> shared_element = {});

  /// Call it before making slots that run side by side, so that they load modules and ask conda only once.
  void share_setup() { common_.emplace(state_root_); }
  /// Whether the next slot to be made removes what killed processes have left on the node.
  void set_sweeping(bool sweeps) { sweeps_ = sweeps; }
  /// Goes to the folder that scripts start in, unless it is there already. Throws Error.
  void enter(const std::string& folder);
  /// Throws Error, whose message is the task's cause.
  Command prepare(const protocol::TaskSpec& task, const std::string& folder, const std::string& result_path);
  /// Why the last command failed before it reached the script, if it did.
  std::optional<std::string> take_complaint();
  /// Empties `$TMPDIR`. Never throws, since `prepare` tries again.
  void clear_tmp() noexcept;
  /// Removes all temporary files, until the next `prepare`.
  void tidy() { scratch_.reset(); }

 private:
  const std::string& code_folder() const { return (common_ ? common_ : scratch_)->folder(); }
  std::string code_stem_for(const protocol::TaskSpec& task);
  std::vector<std::string> container_arguments(const protocol::TaskSpec& task,
                                               const std::string& folder) const;

  std::string state_root_;
  std::optional<int> shared_element_;
  std::string bash_;
  Variables variables_;
  std::optional<Scratch> scratch_;
  bool sweeps_ = true;
  bool has_entered_ = false;
  bool is_tmp_clear_ = true;
  std::optional<Scratch> common_;  ///< The worker's own.
  std::set<Digest> surroundings_;  ///< Those whose code is kept.
};

/// Apptainer's option for the GPUs whose device files are in this folder. Empty if there are none.
std::string gpu_option(const std::string& devices);

}  // namespace stint::job
