#include "stint/cache/trim.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <vector>

#include "names.hpp"
#include "stint/base/files.hpp"

namespace stint::cache {
namespace {

/// No live job leaves a draft or a lease untouched for this many seconds.
constexpr double abandoned_after = 86400;

struct Found {
  std::string path;
  std::int64_t bytes = 0;
  double changed_at = 0;
};

Found measure(std::string path) {
  Found found{std::move(path)};
  struct stat status {};
  if (::lstat(found.path.c_str(), &status) != 0) return found;
  found.changed_at =
      static_cast<double>(status.st_mtim.tv_sec) + static_cast<double>(status.st_mtim.tv_nsec) / 1e9;
  if (!S_ISDIR(status.st_mode) || ::access(found.path.c_str(), R_OK | X_OK) != 0) return found;
  for (const std::string& name : list_folder(found.path)) {
    if (::lstat(join_path(found.path, name).c_str(), &status) != 0) continue;
    found.bytes += status.st_size;
    found.changed_at = std::max(found.changed_at, static_cast<double>(status.st_mtim.tv_sec));
  }
  return found;
}

std::vector<std::string> folders_in(const std::string& folder, std::size_t digits) {
  std::vector<std::string> found;
  for (const std::string& name : list_folder(folder)) {
    if (name.size() == digits && name.find_first_not_of("0123456789abcdef") == std::string::npos)
      found.push_back(join_path(folder, name));
  }
  return found;
}

/// Adds the entries of one recipe, and removes its leftovers.
void survey(const std::string& folder, double now, std::vector<Found>& entries, Trimmed& trimmed) {
  std::multimap<LongDigest, Found> own;
  std::map<LongDigest, Found> uses;
  for (const std::string& text : list_folder(folder)) {
    const auto name = Name::parse(text);
    if (!name) continue;
    Found found = measure(join_path(folder, text));
    const bool is_abandoned = now - found.changed_at > abandoned_after;
    if (name->kind == Name::Kind::lease && is_abandoned) ::unlink(found.path.c_str());
    if (name->kind == Name::Kind::draft && is_abandoned && remove_entry(found.path))
      trimmed.removed.bytes += found.bytes;
    if (name->kind == Name::Kind::entry) own.emplace(name->key, found);
    if (name->kind == Name::Kind::used) uses[name->key] = std::move(found);
  }
  for (const auto& [key, use] : uses) {
    if (!own.contains(key)) ::unlink(use.path.c_str());
  }
  for (auto& [key, entry] : own) {
    entry.changed_at = std::max(entry.changed_at, uses[key].changed_at);
    entries.push_back(std::move(entry));
  }
  ::rmdir(folder.c_str());
}

}  // namespace

Trimmed trim(const std::string& store, const TrimRules& rules, double now) {
  Trimmed trimmed;
  std::vector<Found> entries;
  for (const std::string& shard : folders_in(join_path(store, top_folder), 2)) {
    for (const std::string& recipe : folders_in(shard, LongDigest::digits))
      survey(recipe, now, entries, trimmed);
  }
  trimmed.left.entries = entries.size();
  for (const Found& entry : entries) trimmed.left.bytes += entry.bytes;

  std::ranges::sort(entries, {}, &Found::changed_at);
  for (const Found& entry : entries) {
    const bool is_old = rules.older_than && now - entry.changed_at > rules.older_than->count();
    if (!is_old && !(rules.keep && trimmed.left.bytes > *rules.keep)) break;
    if (!remove_entry(entry.path)) {
      ++trimmed.refused;
      continue;
    }
    ::rmdir(std::string(parent_of(entry.path)).c_str());
    ++trimmed.removed.entries;
    trimmed.removed.bytes += entry.bytes;
    --trimmed.left.entries;
    trimmed.left.bytes -= entry.bytes;
  }
  return trimmed;
}

}  // namespace stint::cache
