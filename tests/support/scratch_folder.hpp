#pragma once

#include <cstdlib>
#include <string>

#include "stint/base/error.hpp"
#include "stint/base/files.hpp"

namespace stint::testing {

/// A fresh folder that is removed with everything in it.
class ScratchFolder {
 public:
  ScratchFolder() {
    if (::mkdtemp(path_.data()) == nullptr) throw_system_error("create", path_);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { try_remove_tree(path_); }

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return join_path(path_, name); }

 private:
  std::string path_ = "/tmp/stint-test-XXXXXX";
};

}  // namespace stint::testing
