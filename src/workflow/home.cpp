#include "stint/workflow/home.hpp"

#include <fmt/core.h>

#include <cctype>

#include "stint/base/error.hpp"
#include "stint/base/host.hpp"
#include "stint/base/text.hpp"

namespace stint::workflow {

std::string expand_home(std::string path) {
  if (!path.starts_with('~')) return path;
  const auto refuse = [&](std::string_view trouble) {
    return Error(fmt::format("`{}` {}", printable(path), trouble),
                 "write the whole path, or start it with `./` if the folder's name has a `~`");
  };
  if (path == "~" || path.starts_with("~/")) {
    const auto home = environment_variable("HOME");
    if (!home) throw refuse("is in the home folder, but HOME is not set");
    return *home + path.substr(1);
  }
  if (std::isalpha(static_cast<unsigned char>(path[1])) != 0 && contains(path, "/"))
    throw refuse("names a home folder by its user, which stint does not look up");
  return path;
}

}  // namespace stint::workflow
