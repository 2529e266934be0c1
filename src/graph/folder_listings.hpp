#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "stint/base/hash.hpp"
#include "stint/base/host.hpp"

namespace stint::graph {

/// The names in one folder.
class Listing {
 public:
  Listing(std::string folder, std::vector<std::string> names);

  /// Sorted.
  const std::vector<std::string>& names() const { return names_; }
  /// Every name with this start and this end, and perhaps others. Sorted.
  std::vector<const std::string*> candidates(std::string_view start, std::string_view end);
  /// The names that are folders, and not links to folders. Hidden ones are left out. Throws StampError.
  const std::vector<std::string>& subfolders();

 private:
  std::string folder_;
  std::vector<std::string> names_;
  std::vector<const std::string*>
      by_end_;  ///< Sorted by their characters from last to first, once that is needed.
  std::optional<std::vector<std::string>> subfolders_;
};

/// Lists a folder again only if it may have changed, so that many patterns over one folder cost one listing.
class FolderListings {
 public:
  /// A folder's times have a coarse tick, so a change within this time of the last one may leave them the
  /// same.
  static constexpr Duration longest_tick{2};

  /// Empty if there is no such folder. Throws SystemError.
  std::shared_ptr<Listing> of(const std::string& folder, Instant now);
  /// From now on, each listing is checked against its folder before it is used.
  void refresh() { ++generation_; }

 private:
  struct Known {
    std::shared_ptr<Listing> listing;
    std::size_t generation = 0;
    Digest marks = 0;  ///< Of the folder, from before it was listed. 0 if they say nothing.
    Instant marks_first_seen;
    bool is_settled = false;  ///< Any change since the listing must have changed the marks.
  };

  std::unordered_map<std::string, Known> known_;
  std::size_t generation_ = 1;
  std::size_t names_listed_ = 0;
};

}  // namespace stint::graph
