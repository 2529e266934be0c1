#include "link_targets.hpp"

#include <filesystem>
#include <set>

namespace stint::job {
namespace {

namespace fs = std::filesystem;

constexpr int most_hops = 40;
/// The largest target that is read. A larger one is judged by its marks, unless a task reads it anyway.
constexpr std::int64_t most_bytes_read = std::int64_t{64} << 20U;

/// The ways to spell a path: as a link gives it, and with the links among its folders resolved.
void add_spellings(const fs::path& target, std::set<std::string>& paths) {
  std::error_code ignored;
  paths.insert(normal_path(target.native()));
  if (const fs::path folder = fs::canonical(target.parent_path(), ignored); !folder.empty())
    paths.insert(normal_path((folder / target.filename()).native()));
}

}  // namespace

std::vector<protocol::LinkTarget> link_targets_of(const std::string& output, const Stamp& stamp,
                                                  const std::string& project,
                                                  std::vector<KnownContent>& contents) {
  std::set<std::string> paths;
  std::error_code ignored;
  for (const Stamp::Entry& entry : stamp.entries) {
    if (entry.kind != Stamp::Kind::link) continue;
    fs::path link = entry.name.empty() ? output : join_path(output, entry.name);
    for (int hop = 0; hop < most_hops && fs::is_symlink(link, ignored); ++hop) {
      link = link.parent_path() / normal_path(fs::read_symlink(link, ignored).native());
      add_spellings(link, paths);
    }
  }
  if (paths.empty()) return {};

  const std::string real_project = fs::canonical(project, ignored);
  std::vector<protocol::LinkTarget> targets;
  std::int64_t bytes_left = most_bytes_read;
  for (std::string path : paths) {
    if (!real_project.empty() && is_within(path, real_project))
      path = project + path.substr(real_project.size());
    if (is_within(path, normal_path(output))) continue;
    auto file = is_system_file(path, project) ? std::nullopt : take_marks(path, StampAs::named_file);
    if (file && (bytes_left -= file->size()) >= 0) {
      read_contents(path, *file);
      if (file->content() != 0) contents.push_back({file->marks(), file->content()});
    }
    targets.push_back({std::move(path), file ? file->marks() : 0});
  }
  return targets;
}

}  // namespace stint::job
