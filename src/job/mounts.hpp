#pragma once

#include <map>
#include <string>
#include <vector>

namespace stint::job {

/// What a container must have bound from the host, so that paths mean inside what they mean outside.
class Mounts {
 public:
  /// Binds exactly this folder, which must be absolute.
  void add_folder(const std::string& folder);
  /// Makes an absolute path usable, through any links on the way. A file comes with its folder, where its
  /// index may be, and where it can be replaced.
  void reach(const std::string& path);
  /// As `reach`, for the links in a folder and below it. Does nothing for a file.
  void reach_links_in(const std::string& folder);

  /// The options for `apptainer exec`.
  std::vector<std::string> arguments() const;

 private:
  using Sources = std::map<std::string, std::string>;

  /// The innermost mount that holds this path of the container.
  Sources::const_iterator holder_of(const std::string& inside) const;
  void bind_around(const std::string& inside, const std::string& outside);

  Sources sources_;  ///< The host's path, by the container's.
};

}  // namespace stint::job
