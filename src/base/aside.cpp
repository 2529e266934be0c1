#include "stint/base/aside.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdio>
#include <filesystem>

#include "stint/base/error.hpp"
#include "stint/base/files.hpp"
#include "stint/base/hash.hpp"
#include "stint/base/text.hpp"

namespace stint {
namespace {

constexpr std::array<std::string_view, 4> prefixes{".stint-old.", ".stint-failed.", ".stint-kept.",
                                                   ".stint-new."};
/// Leaves room for a prefix and a number in the 255 bytes that a name may have.
constexpr std::size_t longest_name = 220;

std::string_view prefix_of(Aside why) { return prefixes.at(static_cast<std::size_t>(why)); }

std::string with_prefix(std::string_view path, std::string_view prefix) {
  const std::string_view name = name_of(path);
  return fmt::format("{}{}{}", path.substr(0, path.size() - name.size()), prefix,
                     name.size() <= longest_name ? std::string(name) : to_hex(digest_of(name)));
}

std::string free_kept_path(const std::string& path) {
  for (int number = 1;; ++number) {
    std::string kept = with_prefix(path, fmt::format("{}{}.", prefix_of(Aside::kept), number));
    std::error_code absent;
    if (!std::filesystem::exists(std::filesystem::symlink_status(kept, absent))) return kept;
  }
}

}  // namespace

std::string aside_path(std::string_view path, Aside why) { return with_prefix(path, prefix_of(why)); }

bool is_aside(std::string_view path, Aside why) { return name_of(path).starts_with(prefix_of(why)); }

std::string set_aside(const std::string& path, Aside why) {
  std::string target = why == Aside::kept ? free_kept_path(path) : aside_path(path, why);
  if (why != Aside::kept) remove_tree(target);
  if (std::rename(path.c_str(), target.c_str()) != 0) throw_system_error("set aside", path);
  return target;
}

std::string describe_aside(std::string_view path, std::string_view new_path, Aside why) {
  const std::string from = printable(path);
  const std::string to = printable(new_path);
  switch (why) {
    case Aside::old: return fmt::format("the earlier `{}` is in `{}` until the task succeeds", from, to);
    case Aside::failed:
      return fmt::format("the unfinished `{}` is in `{}` until the task succeeds", from, to);
    case Aside::restoring:
    case Aside::kept: break;
  }
  return fmt::format(
      "moved `{}`, which has been changed since stint made it or holds your data, to `{}`, where it stays",
      from, to);
}

}  // namespace stint
