#include "rereading.hpp"

#include <filesystem>
#include <map>

#include "stint/base/files.hpp"

namespace stint::workflow {

std::optional<std::string> reread_file(const std::string& path, std::size_t limit) {
  static std::map<std::string, std::string> pipes;
  if (const auto known = pipes.find(path); known != pipes.end()) return known->second;
  auto bytes = read_file(path, limit);
  std::error_code ignored;
  if (bytes && !std::filesystem::is_regular_file(path, ignored)) pipes[path] = *bytes;
  return bytes;
}

}  // namespace stint::workflow
