#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "stint/base/files.hpp"

namespace stint::job {

/// Where a slot's output goes. Scripts reach it through a pipe: given the file itself, `echo >/dev/stderr`
/// would open it afresh and erase what they and earlier tasks had written.
class Log {
 public:
  Log();

  /// Output goes to this file from now on. It is made only if there is any.
  void go_to(std::string path);

  int script_end() const { return script_end_.get(); }
  int our_end() const { return our_end_.get(); }
  /// Moves what is in the pipe to the file, but returns in time even if a script never pauses.
  void relay();
  /// Adds a line of stint's own.
  void say(std::string_view words);
  std::int64_t size() const;
  /// The end of what has been written since the log had this size. Empty if it cannot be read.
  std::string tail(std::int64_t since) const;

 private:
  void append(std::string_view bytes);

  std::string path_;
  Descriptor file_;
  Descriptor script_end_;
  Descriptor our_end_;
};

}  // namespace stint::job
