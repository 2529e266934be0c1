#pragma once

#include <atomic>
#include <functional>

#include "stint/base/error.hpp"
#include "stint/base/units.hpp"
#include "stint/graph/installer.hpp"

namespace stint::runner {

struct InstallSettings {
  std::string project;         ///< The tools run in this folder.
  bool is_private = false;     ///< Only the user may enter `image_dir`, if it is new.
  Duration longest_silence{};  ///< After this, a lock's holder on another host counts as dead.
};

/// Apptainer or conda has failed.
struct ToolError : Error {
  ToolError(const std::string& message, std::string printed, bool absent = false)
      : Error(message), output(std::move(printed)), is_absent(absent) {}

  std::string output;
  bool is_absent;  ///< It could not be started.
};

enum class Installed { now, already, not_yet };

/// Makes the recipe's target, unless another process is at it or `must_stop` is set. It calls `on_wait`
/// if there is such a process, and `on_start` before it runs the tool. Throws Error, and then leaves nothing
/// of the attempt.
Installed try_install(const graph::Recipe& recipe, const InstallSettings& settings,
                      const std::atomic<bool>& must_stop, const std::function<void()>& on_wait,
                      const std::function<void()>& on_start);

}  // namespace stint::runner
