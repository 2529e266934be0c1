#include "stint/workflow/home.hpp"

#include <fmt/core.h>

#include <cctype>

#include "stint/base/error.hpp"
#include "stint/base/host.hpp"
#include "stint/base/text.hpp"

namespace stint::workflow {
namespace {

/// As in `$SCRATCH/a` or `${SCRATCH}/a`.
bool starts_with_variable(std::string_view path) {
  if (!path.starts_with('$') || !contains(path, "/")) return false;
  const std::string_view name = path.substr(1, path.find('/') - 1);
  return is_identifier(name.starts_with('{') && name.ends_with('}') ? name.substr(1, name.size() - 2) : name);
}

}  // namespace

std::string expand_home(std::string path) {
  if (starts_with_variable(path)) {
    throw Error(
        fmt::format("`{}` starts with a shell variable, but no shell reads this path", printable(path)),
        "use a parameter, as in `--set folder=\"$SCRATCH\"`, or start with `./` if the folder's name has a "
        "`$`");
  }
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
