#include <fmt/core.h>

#include "project.hpp"
#include "stint/base/text.hpp"
#include "terminal.hpp"

namespace stint::cli {
namespace {

std::string shown_value(const workflow::Settings::Entry& entry) {
  if (entry.value.is(expr::Value::Kind::missing)) return "-";
  return printable(expr::scalar_text(entry.value).value_or(expr::describe(entry.value)), 60) +
         std::string(entry.unit);
}

int config(const Invocation& invocation) {
  const workflow::Settings settings = Project(invocation).settings();
  std::vector<std::vector<std::string>> rows{{"SETTING", "VALUE", "FROM"}};
  expr::Table fields;
  for (const workflow::Settings::Entry& entry : settings.entries) {
    const std::string name = fmt::format("{}.{}", entry.section, printable(entry.key));
    rows.push_back({name, shown_value(entry), entry.origin});
    fields.set(name, object({{"value", entry.value}, {"source", expr::Value::text(entry.origin)}}));
  }
  invocation.has("--json") ? print_json(expr::Value::table(std::move(fields))) : print(tabulate(rows));
  return exit_done;
}

}  // namespace

Command config_command() {
  return {"config",        "Show each setting, and where it came from",
          config,          {},
          {json_option()}, every_setting_section()};
}

}  // namespace stint::cli
