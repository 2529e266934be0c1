// These run for every path of every task, and std::filesystem::path takes several times as long.
#include <filesystem>

#include "stint/base/error.hpp"
#include "stint/base/files.hpp"

namespace stint {
namespace {

std::string current_folder() {
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::current_path(error);
  if (error) throw SystemError("find the current folder", ".", error.value());
  return folder.string();
}

}  // namespace

std::string join_path(std::string_view folder, std::string_view name) {
  if (name.starts_with('/') || folder.empty()) return std::string(name);
  std::string path;
  path.reserve(folder.size() + 1 + name.size());
  path += folder;
  if (path.back() != '/') path += '/';
  return path += name;
}

std::string normal_path(std::string_view path) {
  const bool absolute = path.starts_with('/');
  std::string normal = absolute ? "/" : "";
  std::size_t fixed = normal.size();  // What `..` cannot remove: the root, or leading `..` parts.
  while (!path.empty()) {
    const std::string_view part = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(path.size(), part.size() + 1));
    if (part.empty() || part == ".") continue;
    if (part == ".." && normal.size() > fixed) {
      const std::size_t slash = normal.rfind('/');
      normal.resize(slash == std::string::npos ? 0 : std::max(slash, fixed));
    } else if (part != ".." || !absolute) {
      if (!normal.empty() && normal.back() != '/') normal += '/';
      normal += part;
      if (part == "..") fixed = normal.size();
    }
  }
  return normal.empty() ? "." : normal;
}

std::string absolute_path(std::string_view path) {
  return normal_path(path.starts_with('/') ? std::string(path) : join_path(current_folder(), path));
}

std::string_view parent_of(std::string_view path) {
  while (path.size() > 1 && path.back() == '/') path.remove_suffix(1);
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return path.substr(0, std::max<std::size_t>(slash, 1));
}

std::string_view name_of(std::string_view path) {
  while (path.size() > 1 && path.back() == '/') path.remove_suffix(1);
  return path.substr(path.rfind('/') + 1);
}

bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (path.size() == folder.size() || folder == "/" || path[folder.size()] == '/');
}

std::string display_path(std::string_view path) {
  const std::string here = current_folder();
  if (here == "/" || !is_within(path, here)) return std::string(path);
  return path.size() == here.size() ? "." : std::string(path.substr(here.size() + 1));
}

}  // namespace stint
