#include "request.hpp"

#include <fmt/core.h>

#include <thread>

namespace stint::cli {

std::unique_ptr<runner::Session> deliver_or_take_over(const Project& project,
                                                      const workflow::Settings& settings,
                                                      const protocol::Message& request) {
  const Duration patience = std::max(settings.file_wait, Duration(10));
  if (auto session = project.try_session(settings)) return session;
  const std::string letter = protocol::post(project.layout(), request);
  const Instant deadline = steady_now() + patience;
  while (stamp_of(letter)) {
    const auto holder = protocol::Lock::holder(project.layout());
    if (auto session = holder ? nullptr : project.try_session(settings)) {
      remove_tree(letter);
      return session;
    }
    if (holder && steady_now() > deadline) {
      throw Error(fmt::format("the controller, process {} on {}, has not answered in {}", holder->pid,
                              holder->host, format_duration(patience)),
                  "if it is suspended, wake it and it will carry this out; or kill it, and try again");
    }
    std::this_thread::sleep_for(Duration(0.05));
    list_folder(project.layout().inbox());  // Makes NFS check again whether the message is still there.
  }
  return nullptr;
}

}  // namespace stint::cli
