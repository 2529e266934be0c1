#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace spdlog {
class logger;
}

namespace stint::cli {

/// Timestamped lines: those at or above a level on standard output, and all of them in a file.
class Console {
 public:
  enum class Level { detail, news, warning, failure };

  explicit Console(Level shown);
  ~Console();

  /// The file is rotated, so it stays small. If it cannot be written, the run goes on without it.
  void keep_in(const std::string& path);
  bool shows(Level level) const { return level >= shown_; }
  void say(Level level, std::string_view text);

 private:
  Level shown_;
  std::unique_ptr<spdlog::logger> logger_;
};

}  // namespace stint::cli
