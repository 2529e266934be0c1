#include "errors.hpp"

#include <fmt/core.h>

#include "stint/base/text.hpp"

namespace stint::graph {

expr::Value no_such_file(const std::string& path) {
  return expr::Value::missing(
      fmt::format("there is no file `{}`", printable(path)),
      "paths start from the project's folder; if a step makes it, name that step here or in `after`");
}

std::string hint_to_wait_for(std::string_view step) {
  return fmt::format("name the step that makes it: write `{{{{ {0}.OUTPUT }}}}`, or add `after = \"{0}\"`",
                     step);
}

}  // namespace stint::graph
