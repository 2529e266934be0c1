#include "needs.hpp"

#include <algorithm>

#include "stint/expr/evaluate.hpp"

namespace stint::graph {
namespace {

using expr::Node;
using workflow::Meaning;

bool has_free_local(const Node& node, std::vector<std::string_view> bound) {
  if (node.kind == Node::Kind::local) return std::find(bound.begin(), bound.end(), node.name) == bound.end();
  for (const Node& child : node.children) {
    if (has_free_local(child, bound)) return true;
    if (node.kind == Node::Kind::comprehension) bound.push_back(node.name);
  }
  return false;
}

}  // namespace

const Needs& NeedsTable::of(const Node& node, const workflow::Step* step) {
  if (const auto found = known_.find(&node); found != known_.end()) return found->second;
  const expr::HostFunction host = node.function == nullptr ? expr::HostFunction::none : node.function->host;
  Needs needs{.is_per_task = host != expr::HostFunction::none && host != expr::HostFunction::size,
              .has_local = node.kind == Node::Kind::local};
  const auto include = [&](const Needs& part) {
    needs.variables |= part.variables;
    needs.has_step_let |= part.has_step_let;
    needs.is_per_task |= part.is_per_task;
  };
  for (const Node& child : node.children) {
    include(of(child, step));
    needs.has_local |= of(child, step).has_local;
  }
  needs.has_free_local = needs.has_local && has_free_local(node, {});

  const std::uint32_t index = node.binding.index;
  const Meaning meaning = node.kind == Node::Kind::name ? workflow::meaning_of(node) : Meaning::unbound;
  needs.is_per_task |= meaning == Meaning::task || meaning == Meaning::inputs || meaning == Meaning::outputs;
  if (meaning == Meaning::variable) needs.variables.set(index);
  if (meaning == Meaning::step_let && step != nullptr) {
    include(of(step->lets[index].expression, step));
    needs.has_step_let = true;
  }
  if (meaning == Meaning::reference) {
    for (const auto& own : workflow_.references[index].own) needs.variables.set(own->variable);
  }
  return known_[&node] = needs;
}

}  // namespace stint::graph
