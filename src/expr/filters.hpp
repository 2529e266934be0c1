#pragma once

#include "stint/expr/evaluate.hpp"

// Reads the shape of a comprehension. `variable` is the number of comprehensions around it.
namespace stint::expr {

/// Whether the value of this part of a comprehension depends on nothing but the item.
bool needs_only_item(const Node& part, std::size_t variable, const Scope& scope);

/// A condition of the form `guard and ... and key == wanted and ...`.
struct EqualityFilter {
  std::vector<const Node*> guards;  ///< They need only the item.
  const Node* key = nullptr;        ///< So does this.
  const Node* wanted = nullptr;     ///< It does not use the item.
};

std::optional<EqualityFilter> as_equality_filter(const Node& condition, std::size_t variable,
                                                 const Scope& scope);

}  // namespace stint::expr
