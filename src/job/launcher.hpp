#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scratch.hpp"
#include "stint/job/process.hpp"
#include "stint/protocol/job.hpp"

namespace stint::job {

/// Makes the command that runs a task's script, inside its modules, container and conda environment.
class Launcher {
 public:
  explicit Launcher(std::string state_root);

  /// Throws Error, whose message is the task's cause.
  Command prepare(const protocol::TaskSpec& task, const std::string& folder, const std::string& result_path);
  /// Why the last command failed before it reached the script, if it did.
  std::optional<std::string> take_complaint();
  /// Removes the temporary files, until the next `prepare`.
  void tidy() { scratch_.reset(); }

 private:
  std::vector<std::string> arguments_for(const protocol::TaskSpec& task, const std::string& folder) const;

  std::string state_root_;
  std::string bash_;
  std::vector<std::string> environment_;
  std::optional<Scratch> scratch_;
};

}  // namespace stint::job
