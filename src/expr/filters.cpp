#include "filters.hpp"

#include <algorithm>

namespace stint::expr {
namespace {

bool uses_item(const Node& part, std::size_t variable) {
  if (part.kind == Node::Kind::local) return part.binding.index == variable;
  return std::any_of(part.children.begin(), part.children.end(),
                     [&](const Node& child) { return uses_item(child, variable); });
}

void add_terms(const Node& condition, std::vector<const Node*>& terms) {
  if (condition.kind != Node::Kind::logical_and) return terms.push_back(&condition);
  for (const Node& term : condition.children) add_terms(term, terms);
}

}  // namespace

bool needs_only_item(const Node& part, std::size_t variable, const Scope& scope) {
  if (part.kind == Node::Kind::local) return part.binding.index >= variable;
  if (part.kind == Node::Kind::name) return scope.is_constant(part);
  if (part.kind == Node::Kind::select || (part.kind == Node::Kind::call && part.function->apply == nullptr))
    return false;
  return std::all_of(part.children.begin(), part.children.end(),
                     [&](const Node& child) { return needs_only_item(child, variable, scope); });
}

std::optional<EqualityFilter> as_equality_filter(const Node& condition, std::size_t variable,
                                                 const Scope& scope) {
  std::vector<const Node*> terms;
  add_terms(condition, terms);
  EqualityFilter filter;
  for (const Node* term : terms) {
    if (needs_only_item(*term, variable, scope)) {
      filter.guards.push_back(term);
      continue;
    }
    if (term->kind != Node::Kind::binary || term->op != Operator::equal) break;
    const bool is_key_first = uses_item(term->children[0], variable);
    filter.key = &term->children[is_key_first ? 0 : 1];
    filter.wanted = &term->children[is_key_first ? 1 : 0];
    if (!needs_only_item(*filter.key, variable, scope) || uses_item(*filter.wanted, variable)) break;
    return filter;
  }
  return std::nullopt;
}

}  // namespace stint::expr
