#include "stint/graph/not_a_task.hpp"

#include <fmt/core.h>

#include "stint/base/text.hpp"
#include "stint/graph/preview.hpp"

namespace stint::graph {

std::string hint_for_wildcard(std::string_view typed) {
  const std::size_t wildcard = typed.find_first_of("*?");
  if (wildcard == std::string_view::npos) return {};
  const std::size_t slash = typed.rfind('/', wildcard);
  return fmt::format(
      "there are no wildcards; a prefix of whole parts, such as {}, selects every task below it",
      slash == std::string_view::npos ? "a step's name"
                                      : fmt::format("`{}`", printable(typed.substr(0, slash))));
}

std::string hint_for_file(const workflow::Workflow& workflow, History& history,
                          const protocol::Layout& layout, std::string_view typed) {
  const std::string as_given(typed);
  if (typed.empty() || (typed.find_first_of("./") == std::string_view::npos && !try_stamp_of(as_given)))
    return {};
  Disk disk(Disk::Access::read_only);
  try {
    Graph graph(workflow, disk, history, {.layout = layout, .ignore_existing_outputs = true});
    const std::string maker = Preview(graph).maker_of({absolute_path(as_given), as_given});
    if (!maker.empty())
      return fmt::format("name a task, and not a file: `{}` is made by `{}`", printable(typed), maker);
  } catch (const DiagnosticError&) {
    // A broken workflow gives no hint.
  }
  return {};
}

}  // namespace stint::graph
