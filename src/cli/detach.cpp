#include "detach.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "command.hpp"

namespace stint::cli {

std::optional<int> Detacher::fork() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_system_error("create", "a pipe");
  const Descriptor from_child(ends[0]);
  to_parent_ = Descriptor(ends[1]);
  const pid_t child = ::fork();
  if (child < 0) throw_system_error("start", "a background process");
  if (child == 0) return std::nullopt;

  to_parent_ = Descriptor();
  if (char sign = 0; ::read(from_child.get(), &sign, 1) == 1) return exit_done;
  int status = 0;
  ::waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : exit_signal_base + WTERMSIG(status);
}

void Detacher::detach(const std::string& log) {
  const Descriptor nothing = open_file("/dev/null", O_RDONLY);
  const Descriptor output = open_file(log, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND);
  ::setsid();
  ::dup2(nothing.get(), STDIN_FILENO);
  ::dup2(output.get(), STDOUT_FILENO);
  ::dup2(output.get(), STDERR_FILENO);
  write_all(to_parent_, "!", "a pipe");
  to_parent_ = Descriptor();
}

}  // namespace stint::cli
