#pragma once

#include <optional>
#include <string>

#include "stint/base/files.hpp"

namespace stint::cli {

/// Moves a run to the background, but only once it is known to have started well.
class Detacher {
 public:
  /// Forks. The child gets nothing back and goes on. The parent waits until the child calls `let_go`,
  /// or ends, and gets the status to exit with.
  std::optional<int> fork();
  /// In the child: leaves the terminal, sends all further output to `log`, and lets the parent exit.
  void let_go(const std::string& log);

 private:
  Descriptor to_parent_;
};

}  // namespace stint::cli
