#pragma once

#include "stint/expr/evaluate.hpp"

namespace stint::expr {

const Function* find_function(std::string_view name);
std::vector<std::string> function_names();

inline constexpr std::size_t any_number = 1000;

std::vector<Function> number_functions();
std::vector<Function> list_functions();
std::vector<Function> text_functions();

/// Every scalar in the arguments, so that `max(a, b)` and `max(list)` both work.
List flattened(const Arguments& args);

}  // namespace stint::expr
