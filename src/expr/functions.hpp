#pragma once

#include "stint/expr/evaluate.hpp"

namespace stint::expr {

const Function* find_function(std::string_view name);
std::vector<std::string> function_names();

}  // namespace stint::expr
