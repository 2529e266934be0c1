#include "stint/report/diagram.hpp"

#include <fmt/core.h>

#include <cctype>
#include <functional>
#include <set>

#include "escape.hpp"
#include "stint/base/text.hpp"
#include "stint/workflow/workflow.hpp"

namespace stint::report {
namespace {

std::string dot_text(std::string_view bytes) {
  std::string text;
  // Graphviz reads entities in plain labels too.
  for (const char c : legible(bytes)) {
    if (c == '"' || c == '\\') text += '\\';
    text += c == '&' ? "&amp;" : std::string(1, c);
  }
  return text;
}

std::string mermaid_text(std::string_view bytes) {
  std::string text;
  for (const char c : legible(bytes)) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_plain = byte >= 0x80 || std::isalnum(byte) != 0 || contains(" _.,", {&c, 1});
    // Mermaid takes any line that holds `direction TB` for that statement.
    const bool follows_keyword = c == ' ' && text.ends_with("direction");
    text += is_plain && !follows_keyword ? std::string(1, c) : fmt::format("#{};", byte);
  }
  return text;
}

std::string on_one_line(std::string_view source) {
  constexpr std::size_t longest = 60;
  std::vector<std::string> lines;
  for (const std::string_view line : split(source, '\n')) lines.emplace_back(trim(line));
  return printable(join(lines, " "), longest);
}

/// Calls `open` with each part's full name before its steps, `close` after them, and `add` with each step's
/// position. A part's steps stand together.
void walk_parts(const Diagram& diagram, const std::function<void(std::string_view)>& open,
                const std::function<void()>& close, const std::function<void(std::size_t)>& add) {
  std::vector<std::string_view> prefixes;
  for (std::size_t i = 0; i < diagram.size(); ++i) {
    const std::string_view name = diagram[i].name;
    for (; !prefixes.empty() && !name.starts_with(prefixes.back()); prefixes.pop_back()) close();
    for (std::size_t dot = prefixes.empty() ? 0 : prefixes.back().size();
         (dot = name.find('.', dot)) != std::string_view::npos;) {
      open(name.substr(0, dot));
      prefixes.push_back(name.substr(0, ++dot));
    }
    add(i);
  }
  for (; !prefixes.empty(); prefixes.pop_back()) close();
}

}  // namespace

Diagram diagram_of(const workflow::Workflow& workflow) {
  Diagram diagram;
  for (const workflow::Step& step : workflow.steps) {
    std::set<std::size_t> needs;
    for (const workflow::Dependency& dependency : step.dependencies)
      needs.insert(workflow.references[dependency.reference].target);
    StepNode node{.name = step.name, .needs = {needs.begin(), needs.end()}};
    for (const expr::Loop& loop : step.loops)
      node.loops.push_back(
          on_one_line(loop.variable + " in " + std::string(workflow.sources.text(loop.items.span))));
    diagram.push_back(std::move(node));
  }
  return diagram;
}

std::string to_dot(const Diagram& diagram) {
  std::string text = "digraph workflow {\n  rankdir=LR;\n  node [shape=box, fontname=\"sans-serif\"];\n";
  const auto open = [&](std::string_view part) {
    text += fmt::format("  subgraph \"cluster_{0}\" {{ label=\"{0}\";\n", dot_text(part));
  };
  walk_parts(
      diagram, open, [&] { text += "  }\n"; },
      [&](std::size_t i) {
        const StepNode& step = diagram[i];
        std::string label = dot_text(step.name);
        for (const std::string& loop : step.loops) label += "\\n" + dot_text(loop);
        text += fmt::format("  \"{}\" [label=\"{}\"{}];\n", dot_text(step.name), label,
                            step.loops.empty() ? "" : ", shape=box3d");
      });
  for (const StepNode& step : diagram) {
    for (const std::size_t need : step.needs)
      text += fmt::format("  \"{}\" -> \"{}\";\n", dot_text(diagram[need].name), dot_text(step.name));
  }
  return text + "}\n";
}

std::string to_mermaid(const Diagram& diagram) {
  // Nodes are numbered, since a step may have the name of a keyword, such as `end`.
  std::string text = "flowchart LR\n";
  int parts = 0;
  const auto open = [&](std::string_view part) {
    text += fmt::format("  subgraph p{}[\"{}\"]\n", parts++, mermaid_text(part));
  };
  walk_parts(
      diagram, open, [&] { text += "  end\n"; },
      [&](std::size_t i) {
        std::string label = mermaid_text(diagram[i].name);
        for (const std::string& loop : diagram[i].loops) label += "<br>" + mermaid_text(loop);
        text += diagram[i].loops.empty() ? fmt::format("  s{}[\"{}\"]\n", i, label)
                                         : fmt::format("  s{}[[\"{}\"]]\n", i, label);
      });
  for (std::size_t i = 0; i < diagram.size(); ++i) {
    for (const std::size_t need : diagram[i].needs) text += fmt::format("  s{} --> s{}\n", need, i);
  }
  return text;
}

}  // namespace stint::report
