#include <fcntl.h>
#include <fmt/core.h>

#include <cerrno>

#include "project.hpp"
#include "terminal.hpp"

namespace stint::cli {
namespace {

constexpr std::string_view starter =
#include "starter.toml.inc"
    ;

int init(const Invocation& invocation) {
  const Project project(invocation);
  const std::string shown = display_path(project.workflow_path());
  make_folders(project.folder());
  try {
    write_all(open_file(project.workflow_path(), O_WRONLY | O_CREAT | O_EXCL), starter, shown);
  } catch (const SystemError& error) {
    if (error.code() != EEXIST) throw;
    throw Error(fmt::format("`{}` exists already", shown), "name a new file with `-f FILE`");
  }
  if (!invocation.has("--quiet"))
    print(fmt::format("Wrote {}. Run it with `{}`.\n", shown, project.command_line("run")));
  return exit_done;
}

}  // namespace

Command init_command() { return {"init", "Write a starter workflow; never overwrites a file", init}; }

}  // namespace stint::cli
