#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace stint {

/// A command cannot go on. The message is for the user: lower case, no final stop.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, std::string hint = {})
      : std::runtime_error(message), hint_(std::move(hint)) {}

  const std::string& hint() const { return hint_; }
  /// The whole text to print, without a final newline.
  virtual std::string render() const;

 private:
  std::string hint_;
};

/// A system call failed.
class SystemError : public Error {
 public:
  SystemError(std::string_view action, std::string_view path, int code);
  int code() const { return code_; }

 private:
  int code_;
};

/// Throws "cannot ACTION `PATH`: ..." for the current errno.
[[noreturn]] void throw_system_error(std::string_view action, std::string_view path);

}  // namespace stint
