#include "mounts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <filesystem>

#include "stint/base/files.hpp"

namespace stint::job {
namespace {

namespace fs = std::filesystem;

/// As the kernel does, give up on a loop of links.
constexpr int most_links = 40;
/// Bounds the search of one folder for links.
constexpr int most_entries = 10'000;
/// From this many sibling folders on, their parent is bound, since each mount slows the start.
constexpr std::size_t many_siblings = 20;

bool is_within_any(std::string_view path, std::initializer_list<std::string_view> folders) {
  return std::any_of(folders.begin(), folders.end(),
                     [&](std::string_view folder) { return is_within(path, folder); });
}

/// The host's folder in this place would hide the image's own software.
bool belongs_to_image(std::string_view folder) {
  return folder == "/" || folder == "/opt" || folder == "/var" || folder == "/var/lib" ||
         is_within_any(folder, {"/bin", "/etc", "/lib", "/lib64", "/sbin", "/usr"});
}

/// Replaces mounts that are side by side with their parent.
void merge_siblings(std::map<std::string, std::string>& sources) {
  std::map<std::string, std::vector<std::string>> families;
  for (const auto& [place, source] : sources) {
    std::error_code gone;
    // A link stays bound by itself, since its target need not be in the container.
    if (place == source && !fs::is_symlink(place, gone))
      families[std::string(parent_of(place))].push_back(place);
  }
  for (const auto& [parent, places] : families) {
    if (places.size() < many_siblings || belongs_to_image(parent)) continue;
    for (const std::string& place : places) sources.erase(place);
    sources.emplace(parent, parent);
  }
}

std::string csv_quoted(std::string_view text) {
  std::string quoted;
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return '"' + quoted + '"';
}

}  // namespace

Mounts::Sources::const_iterator Mounts::holder_of(const std::string& inside) const {
  for (std::string_view folder = inside; folder.size() > 1; folder = parent_of(folder)) {
    if (const auto found = sources_.find(std::string(folder)); found != sources_.end()) return found;
  }
  return sources_.end();
}

void Mounts::add_folder(const std::string& folder) { sources_.emplace(normal_path(folder), folder); }

void Mounts::bind_around(const std::string& inside, const std::string& outside) {
  const bool is_alone = belongs_to_image(parent_of(inside)) || name_of(inside) != name_of(outside);
  const std::string place(is_alone ? inside : parent_of(inside));
  const std::string source(is_alone ? outside : parent_of(outside));
  const bool is_provided = place == "/" || is_within_any(place, {"/dev", "/proc", "/sys"});
  if (!is_provided && stamp_of(source)) sources_.emplace(place, source);
}

void Mounts::reach(const std::string& path) {
  // The two differ after a `..` that leaves a mount whose own path has a link in it.
  std::string inside = normal_path(path);
  std::string outside = path;
  for (int links = 0; links < most_links; ++links) {
    while (outside.size() > 1 && outside.ends_with('/')) outside.pop_back();
    if (holder_of(inside) == sources_.end()) bind_around(inside, outside);
    const auto holder = holder_of(inside);
    if (holder == sources_.end()) return;

    fs::path place = holder->first;
    fs::path source = holder->second;
    const fs::path below = fs::path(inside).lexically_relative(place);
    std::error_code unreadable;
    auto name = below.begin();
    for (; name != below.end() && !fs::is_symlink(source / *name, unreadable); ++name) {
      place /= *name;
      source /= *name;
    }
    if (name == below.end()) return;
    fs::path target = fs::read_symlink(source / *name, unreadable);
    while (++name != below.end()) target /= *name;
    inside = normal_path((place / target).string());
    outside = source / target;
  }
}

void Mounts::reach_links_in(const std::string& folder) {
  int room = most_entries;
  for (std::deque<fs::path> folders{folder}; !folders.empty() && room > 0; folders.pop_front()) {
    std::error_code unreadable;
    for (fs::directory_iterator entry(folders.front(), unreadable), end; entry != end && room-- > 0;
         entry.increment(unreadable)) {
      if (entry->is_symlink(unreadable)) reach(entry->path());
      if (entry->is_directory(unreadable)) folders.push_back(entry->path());
    }
  }
}

std::vector<std::string> Mounts::arguments() const {
  Sources sources;
  for (const auto& [place, source] : sources_) {
    std::error_code gone;
    sources[place] = fs::equivalent(place, source, gone) ? place : fs::canonical(source, gone).string();
  }
  merge_siblings(sources);
  std::vector<std::string> words;
  for (const auto& [place, source] : sources) {
    if ((place + source).find_first_of(",:\"") == std::string::npos) {
      words.insert(words.end(), {"--bind", place == source ? place : fmt::format("{}:{}", source, place)});
    } else {
      // Only the newer option, which is CSV, can carry these characters.
      words.insert(words.end(), {"--mount", fmt::format("type=bind,{},{}", csv_quoted("source=" + source),
                                                        csv_quoted("destination=" + place))});
    }
  }
  return words;
}

}  // namespace stint::job
