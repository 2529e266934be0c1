#include "glob.hpp"

#include <fmt/core.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "folder_listings.hpp"
#include "overlap.hpp"
#include "stint/base/error.hpp"
#include "stint/base/text.hpp"
#include "stint/graph/ports.hpp"

namespace stint::graph {
namespace {

constexpr std::string_view special_characters = "*?[\\";

bool fits(const std::string& pattern, const std::string& name) {
  return ::fnmatch(pattern.c_str(), name.c_str(), FNM_PERIOD) == 0;
}

/// The pattern with only `*` and `?` left special.
std::string with_plain_brackets(std::string_view pattern) {
  std::string plain;
  for (const char c : pattern) {
    if (c == '[' || c == '\\') plain += '\\';
    plain += c;
  }
  return plain;
}

/// glob(3) has no `**`, and would take the brackets in the workflow's own path for a pattern.
/// Each part of the pattern is applied to a set of paths, so that many `**` cost no more than a walk each.
class Globber {
 public:
  Globber(const std::string& folder, FolderListings& listings) : folder_(folder), listings_(listings) {}

  std::vector<std::string> matches(std::string_view pattern) const {
    const std::vector<std::string_view> parts = split(pattern, '/');
    const bool is_absolute = pattern.starts_with('/');
    Paths paths{is_absolute ? "/" : ""};
    for (std::size_t i = is_absolute ? 1 : 0; i < parts.size(); ++i) {
      Paths next;
      for (const std::string& path : paths) {
        if (parts[i] == "**") {
          add_tree(path, i + 1 == parts.size(), next);
        } else {
          for (const std::string& name : names_like(std::string(parts[i]), path))
            next.insert(join_path(path, name));
        }
      }
      paths = std::move(next);
    }
    std::vector<std::string> found(paths.begin(), paths.end());
    overlap(found.size(), [&](std::size_t i) {
      const bool is_hidden = found[i].empty() || is_closed_by_design(found[i]);
      if (!is_hidden && stamp_of(full(found[i]))) return;
      if (!is_hidden) refuse_broken_link(full(found[i]));
      found[i].clear();
    });
    std::erase(found, "");
    return found;
  }

 private:
  using Paths = std::set<std::string>;

  std::string full(const std::string& path) const { return join_path(folder_, path); }

  /// The top of many a disk has this folder, which only root may enter.
  static bool is_closed_by_design(const std::string& path) { return contains("/" + path, "/lost+found/"); }

  std::shared_ptr<Listing> listing_of(const std::string& path) const {
    if (is_closed_by_design(path + "/")) return std::make_shared<Listing>(path, std::vector<std::string>());
    auto listing = listings_.of(full(path), steady_now());
    if (listing->names().empty() && !stamp_of(full(path))) refuse_broken_link(full(path));
    return listing;
  }

  /// Links to folders are not entered, since they can form circles.
  void add_tree(const std::string& top, bool with_files, Paths& paths) const {
    if (!paths.insert(top).second) return;
    const std::shared_ptr<Listing> listing = listing_of(top);
    for (const std::string& name : listing->subfolders()) add_tree(join_path(top, name), with_files, paths);
    if (!with_files) return;
    for (const std::string& name : listing->names()) {
      if (!name.starts_with('.')) paths.insert(join_path(top, name));
    }
  }

  /// Patterns are often built from paths, so brackets also stand for themselves where a name has them.
  std::vector<std::string> names_like(const std::string& part, const std::string& path) const {
    if (part.find_first_of(special_characters) == std::string::npos) return {part};
    const std::string plain = with_plain_brackets(part);
    std::vector<std::string> as_pattern;
    std::vector<std::string> as_spelt;
    const std::shared_ptr<Listing> listing = listing_of(path);
    // A match starts and ends with the plain text around the wildcards.
    const std::string_view start = std::string_view(part).substr(0, part.find_first_of(special_characters));
    const std::string_view end = std::string_view(part).substr(part.find_last_of("*?[]\\") + 1);
    for (const std::string* name : listing->candidates(start, end)) {
      if (fits(part, *name)) {
        as_pattern.push_back(*name);
      } else if (plain != part && fits(plain, *name)) {
        as_spelt.push_back(*name);
      }
    }
    if (as_pattern.empty() || as_spelt.empty()) return as_pattern.empty() ? as_spelt : as_pattern;
    throw PathError(fmt::format("`{}` matches `{}` as it is spelt, and `{}` as a pattern", printable(part),
                                printable(join_path(path, as_spelt.front())),
                                printable(join_path(path, as_pattern.front()))),
                    "for a bracket itself write `[[]`, as `replace(path, '[', '[[]')` does");
  }

  const std::string& folder_;
  FolderListings& listings_;
};

}  // namespace

std::string_view fixed_folder_of(std::string_view pattern) {
  const std::size_t slash = pattern.substr(0, pattern.find_first_of(special_characters)).rfind('/');
  return slash == std::string_view::npos ? "" : pattern.substr(0, std::max<std::size_t>(slash, 1));
}

bool has_alternatives(std::string_view pattern) {
  const std::string_view name = name_of(pattern);
  const std::size_t open = name.find('{');
  const std::size_t close = name.find('}', open);
  return close != std::string_view::npos && name.find(',', open) < close;
}

bool can_match(std::string_view pattern, std::string_view path, bool is_folder) {
  const std::vector<std::string_view> parts = split(pattern, '/');
  // The places in the pattern that the names so far can have led to.
  std::set<std::size_t> places{0};
  for (const std::string_view piece : split(path, '/')) {
    const std::string name(piece);
    std::set<std::size_t> next;
    for (const std::size_t place : places) {
      if (place == parts.size()) continue;
      const std::string part(parts[place]);
      if (part == "**") {
        places.insert(place + 1);
        next.insert(place);
        if (place + 1 == parts.size()) next.insert(place + 1);
      } else if (fits(part, name) || fits(with_plain_brackets(part), name)) {
        next.insert(place + 1);
      }
    }
    places = std::move(next);
  }
  return is_folder ? !places.empty() : places.contains(parts.size());
}

void refuse_broken_link(const std::string& path) {
  std::string nearest = path;
  while (nearest.size() > 1 && nearest.ends_with('/')) nearest.pop_back();
  struct stat status {};
  while (::lstat(nearest.c_str(), &status) != 0) {
    if (parent_of(nearest) == nearest) return;
    nearest = std::string(parent_of(nearest));
  }
  if (!S_ISLNK(status.st_mode) || fresh_stamp_of(nearest)) return;
  throw PathError(
      fmt::format("`{}` is a link to something that is not there", printable(display_path(nearest))),
      "bring back or mount what it points to, or else remove the link");
}

std::vector<std::string> Disk::glob(const std::string& folder, const std::string& pattern) {
  return Globber(folder, *listings_).matches(pattern);
}

}  // namespace stint::graph
