#pragma once

#include <functional>
#include <optional>

#include "stint/expr/syntax.hpp"

namespace stint::expr {

/// From 2^53 on, a double cannot hold every whole number.
inline constexpr double first_inexact = 9007199254740992.0;

/// Reads an amount that stands alone as sbatch would, and in more forms: `4000` is MiB or minutes.
std::optional<Value> read_literal(const Value& value, Value::Kind wanted);

/// Tells what kind of value a name, or a field or item of one, has, if that is known before a run.
using KindOfPath = std::function<std::optional<Value::Kind>(const Node&)>;

/// The kind of an expression's value, where that can be told without evaluating it.
/// Throws ExprError for units that cannot go together, in whichever branch they are.
std::optional<Value::Kind> infer_kind(const Node& expression, const KindOfPath& kind_of_path);

}  // namespace stint::expr
