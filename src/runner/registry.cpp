#include "stint/runner/registry.hpp"

#include <sys/stat.h>

#include "stint/base/hash.hpp"
#include "stint/base/host.hpp"

namespace stint::runner {
namespace {

/// A state that is missing may be on a filesystem that this host does not mount, so its entry stays a while.
constexpr double seconds_kept = 90 * 24 * 3600;
constexpr std::size_t longest_entry = 1 << 16;

/// Empty if the user has no home.
std::string registry_folder() {
  if (const auto state = environment_variable("XDG_STATE_HOME"); state && state->starts_with('/'))
    return *state + "/stint/runs";
  const auto home = environment_variable("HOME");
  return home ? *home + "/.local/state/stint/runs" : "";
}

}  // namespace

void register_run(const protocol::Layout& layout) {
  const std::string folder = registry_folder();
  if (folder.empty()) return;
  make_folders(std::string(parent_of(folder)));
  ::mkdir(folder.c_str(), S_IRWXU);
  // A name has no line break, though a path may.
  publish_file(join_path(folder, to_hex(digest_of(layout.root()))),
               layout.name() + '\n' + layout.named("").root(), Durability::cached, S_IRUSR | S_IWUSR);
}

std::vector<protocol::Layout> registered_runs() {
  std::vector<protocol::Layout> runs;
  const std::string folder = registry_folder();
  if (folder.empty()) return runs;
  for (const std::string& name : list_folder(folder)) {
    const std::string path = join_path(folder, name);
    const std::string entry = name.starts_with('.') ? "" : read_range(path, 0, longest_entry);
    const std::size_t end = entry.find("\n/");
    if (end == std::string::npos) continue;
    protocol::Layout layout = protocol::Layout(entry.substr(end + 1)).named(entry.substr(0, end));
    if (try_stamp_of(layout.root())) {
      runs.push_back(std::move(layout));
    } else if (const auto stamp = try_stamp_of(path);
               stamp && wall_now() - static_cast<double>(stamp->modified_ns) / 1e9 > seconds_kept) {
      try_remove_tree(path);
    }
  }
  return runs;
}

}  // namespace stint::runner
