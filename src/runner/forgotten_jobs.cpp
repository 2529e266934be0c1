#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "stint/protocol/job_files.hpp"
#include "stint/runner/session.hpp"
#include "stint/store/archive.hpp"

namespace stint::runner {

void outwait_forgotten_jobs(Session& session, controller::Observer& observer, Environment& environment) {
  const std::vector<protocol::Token> open = session.ports().spool.open_tokens();
  std::set<protocol::Token> forgotten(open.begin(), open.end());
  if (forgotten.empty()) return;
  session.store().require_sound();
  for (const protocol::Token token : store::Archive(session.store()).tokens()) forgotten.erase(token);

  Duration wait{0};
  for (const protocol::Token token : forgotten) {
    const std::string manifest = protocol::JobFiles::manifest_path(session.layout(), token);
    const Duration age(wall_now() -
                       static_cast<double>(stamp_of(manifest).value_or(FileStamp()).modified_ns) / 1e9);
    // This revokes its jobs. Their claims stay, so that the next controller waits too if this one is stopped.
    remove_tree(manifest);
    const auto names = list_folder(session.layout().submission(token));
    if (std::any_of(names.begin(), names.end(),
                    [](const std::string& name) { return name.ends_with(".claim"); }))
      wait = std::max(wait, protocol::time_to_obey_revocation(age));
  }
  if (wait == Duration(0)) return;
  observer.notice(
      fmt::format("jobs have started that the database does not know, so it may have been restored from a "
                  "copy; waiting {} for them to stop",
                  format_duration(wait)));
  for (const Instant end = steady_now() + wait; steady_now() < end && environment.stop_signal() == 0;)
    environment.sleep(end - steady_now());
}

}  // namespace stint::runner
