#include "inherited_tools.hpp"

#include <fmt/core.h>

#include "stint/base/error.hpp"
#include "stint/base/host.hpp"
#include "stint/base/text.hpp"

namespace stint::cli {

std::string inherited_tools() {
  std::string tools;
  const auto add = [&](std::string_view kind, std::string_view name) {
    if (!name.empty()) tools += fmt::format("the {} `{}`\n", kind, printable(name));
  };
  const std::string modules = environment_variable("LOADEDMODULES").value_or("");
  for (const std::string_view name : split(modules, ':')) add("module", name);
  add("conda environment", environment_variable("CONDA_PREFIX").value_or(""));
  add("virtual environment", environment_variable("VIRTUAL_ENV").value_or(""));
  return tools;
}

void require_tools(std::string_view tools) {
  const std::string active = inherited_tools();
  std::vector<std::string> missing;
  for (const std::string_view tool : split(tools, '\n')) {
    if (!contains(active, tool)) missing.emplace_back(tool);
  }
  if (missing.empty()) return;
  throw Error(
      fmt::format("this run began with {}, which its remaining tasks would now lack", join(missing, ", ")),
      "activate the same before stint, as in the crontab line; a plain `stint run` goes on with what is "
      "active now");
}

}  // namespace stint::cli
