#include "stint/base/error.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <climits>
#include <cstring>

#include "stint/base/text.hpp"

namespace stint {
namespace {

std::string hint_for(int code) {
  if (code == ENOSPC || code == EDQUOT) return "free some space, then run again; finished work is kept";
  return {};
}

}  // namespace

std::string Error::render() const {
  return fmt::format("stint: error: {}{}{}", what(), hint_.empty() ? "" : "\nhint: ", hint_);
}

SystemError::SystemError(std::string_view action, std::string_view path, int code)
    : Error(fmt::format("cannot {} `{}`: {}", action, printable(path, PATH_MAX), std::strerror(code)),
            hint_for(code)),
      code_(code) {}

void throw_system_error(std::string_view action, std::string_view path) {
  throw SystemError(action, path, errno);
}

}  // namespace stint
