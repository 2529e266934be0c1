#pragma once

#include <cstdlib>
#include <filesystem>

#include "stint/base/files.hpp"

namespace stint {

/// A folder that lasts for one test case.
struct TestFolder {
  TestFolder() : path((std::filesystem::temp_directory_path() / "stint-test-XXXXXX").string()) {
    if (::mkdtemp(path.data()) == nullptr) std::abort();
  }
  TestFolder(const TestFolder&) = delete;
  TestFolder& operator=(const TestFolder&) = delete;
  ~TestFolder() { try_remove_tree(path); }

  std::string at(std::string_view name) const { return join_path(path, name); }

  void write(std::string_view name, std::string_view bytes) const {
    make_folders(std::string(parent_of(at(name))));
    publish_file(at(name), bytes, Durability::cached);
  }

  void touch(std::string_view name) const {
    std::filesystem::last_write_time(at(name),
                                     std::filesystem::last_write_time(at(name)) + std::chrono::hours(1));
  }

  std::string path;
};

}  // namespace stint
