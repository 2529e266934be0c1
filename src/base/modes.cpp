#include "stint/base/modes.hpp"

#include <sys/stat.h>

#include "stint/base/files.hpp"

namespace stint {
namespace {

struct Limit {
  std::string root;
  unsigned denied = 0;
};
Limit limit;

}  // namespace

void limit_modes_below(const std::string& root) {
  struct stat status {};
  const unsigned granted = ::stat(root.c_str(), &status) == 0 ? status.st_mode : 0;
  limit = {root, (S_IWGRP | S_IWOTH) & ~granted};
}

unsigned mode_for(std::string_view path, unsigned wanted) {
  return limit.denied != 0 && is_within(path, limit.root) ? wanted & ~limit.denied : wanted;
}

void limit_mode(int descriptor, std::string_view path) {
  struct stat status {};
  if (::fstat(descriptor, &status) != 0 || mode_for(path, status.st_mode) == status.st_mode) return;
  ::fchmod(descriptor, mode_for(path, status.st_mode & ALLPERMS));
}

}  // namespace stint
