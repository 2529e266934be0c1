#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "stages.hpp"
#include "stint/base/text.hpp"

namespace stint::workflow {
namespace {

/// Whether `{name}` or `{name.field}` was surely meant as a value.
bool names_a_value(std::string_view name, const Step& step) {
  std::vector<std::string_view> names{"wildcards", "params", "inputs", "outputs", "task"};
  for (const expr::Loop& loop : step.loops) names.emplace_back(loop.variable);
  for (const Let& let : step.lets) names.emplace_back(let.name);
  return !counterpart_of(name).empty() || std::find(names.begin(), names.end(), name) != names.end();
}

bool formats_in_python(std::string_view text) {
  return contains(text, "python") && (contains(text, "f'") || contains(text, "f\"") ||
                                      contains(text, "f\\\"") || contains(text, ".format("));
}

void check(const expr::Template& text, const Workflow& workflow, const Step& step, Findings& findings) {
  const std::string_view written = workflow.sources.text(text.span);
  if (formats_in_python(written)) return;
  for (std::size_t open = 0; (open = written.find('{', open)) != std::string_view::npos; ++open) {
    const std::size_t close = written.find_first_of("{} \n", open + 1);
    if (close == std::string_view::npos || written[close] != '}') continue;
    if (open > 0 && (written[open - 1] == '$' || written[open - 1] == '{')) continue;
    const std::string_view inside = written.substr(open + 1, close - open - 1);
    const std::string_view name = inside.substr(0, inside.find_first_of(".["));
    if (!names_a_value(name, step)) continue;
    std::string meant(inside);
    if (name == "wildcards" && inside != name) {
      meant.erase(0, name.size() + 1);
    } else if (!counterpart_of(name).empty()) {
      meant.replace(0, name.size(), counterpart_of(name));
    }
    findings.warn({text.span.begin + open, text.span.begin + close + 1}, "single braces are left as they are",
                  fmt::format("for the value, write `{{{{ {} }}}}`", printable(meant)));
  }
}

}  // namespace

std::string_view counterpart_of(std::string_view name) {
  static const std::map<std::string_view, std::string_view> names{{"input", "inputs"},
                                                                  {"output", "outputs"},
                                                                  {"threads", "task.cpus"},
                                                                  {"resources", "task"},
                                                                  {"config", "params"}};
  const auto found = names.find(name);
  return found == names.end() ? std::string_view() : found->second;
}

void warn_of_single_braces(const Workflow& workflow, Findings& findings) {
  for (const Step& step : workflow.steps) {
    for_each_template(step, [&](const expr::Template& text, Role) { check(text, workflow, step, findings); });
  }
}

}  // namespace stint::workflow
