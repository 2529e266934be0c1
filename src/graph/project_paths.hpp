#pragma once

#include "stint/base/files.hpp"
#include "stint/base/hash.hpp"
#include "stint/graph/ids.hpp"
#include "stint/protocol/layout.hpp"

namespace stint::graph {

/// Where a project and its state are. It converts paths, and looks at no file.
class ProjectPaths {
 public:
  ProjectPaths(std::string root, protocol::Layout layout)
      : root_(std::move(root)), layout_(std::move(layout)), state_key_(key_of(layout_.root())) {}

  /// The workflow's folder, from which relative paths start.
  const std::string& root() const { return root_; }
  std::string absolute(std::string_view path) const { return join_path(root_, path); }
  std::string key_of(std::string_view path) const { return path_key(root_, path); }

  const protocol::Layout& layout() const { return layout_; }
  const std::string& state_key() const { return state_key_; }
  /// The file in the state folder that holds the value with this digest.
  std::string value_file(Digest digest, std::string_view extension) const {
    const std::string name = to_hex(digest);
    return (layout_.values() + '/' + name.substr(0, 2) + '/' + name).append(extension);
  }

 private:
  std::string root_;
  protocol::Layout layout_;
  std::string state_key_;
};

}  // namespace stint::graph
