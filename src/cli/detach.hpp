#pragma once

#include <optional>
#include <string>

#include "stint/base/files.hpp"

namespace stint::cli {

/// Moves a run to the background, but only once it is known to have started well.
class Detacher {
 public:
  /// Forks, and returns nothing in the child. The parent waits until the child calls `detach` or ends, and
  /// then returns the status to exit with.
  std::optional<int> fork();
  /// In the child: leaves the terminal, sends all further output to `log`, and lets the parent exit.
  void detach(const std::string& log);

 private:
  Descriptor to_parent_;
};

}  // namespace stint::cli
