#pragma once

#include <sys/stat.h>

#include <map>
#include <string>

namespace stint::cache {

/// Finds who, besides their owner, can read all of some files. Where that cannot be told, they cannot.
class Audience {
 public:
  /// Asks about the members of this group too. Call it before the others.
  void consider(gid_t group) { groups_.emplace(group, true); }
  /// A file or a folder that must be readable.
  void add(const std::string& path, const struct stat& status);
  /// The folders above a path, which must be open to pass through. Throws SystemError.
  void add_way_to(const std::string& path);

  bool has_everybody() const { return has_everybody_; }
  bool has_group(gid_t group) const { return groups_.at(group); }

 private:
  /// `needed` is in the three bits for others.
  void narrow(const std::string& path, const struct stat& status, unsigned needed);

  bool has_everybody_ = true;
  std::map<gid_t, bool> groups_;
};

}  // namespace stint::cache
