#include "stint/expr/units.hpp"

#include <algorithm>
#include <initializer_list>

#include "operators.hpp"
#include "stint/base/text.hpp"
#include "stint/base/units.hpp"
#include "stint/expr/readings.hpp"

namespace stint::expr {
namespace {

using Known = std::optional<Value::Kind>;

bool is_zero(const Node& node) { return node.value.is(Value::Kind::number) && node.value.amount() == 0; }
bool is_known_quantity(Known kind) { return kind && is_quantity(*kind); }
bool has_unit(Known kind) { return kind == Value::Kind::size || kind == Value::Kind::duration; }

Known kind_of_binary(const Node& node, Known left, Known right) {
  const bool is_additive = node.op == Operator::add || node.op == Operator::subtract;
  const bool is_ordering = node.op >= Operator::less && node.op <= Operator::greater_equal;
  if (is_additive || is_ordering) {
    if (is_zero(node.children[0])) left = right;
    if (is_zero(node.children[1])) right = left;
  }
  const bool both_known = is_known_quantity(left) && is_known_quantity(right);
  if (node.op >= Operator::equal) {
    if (is_ordering && both_known) require_comparable(*left, *right, node.span);
    return Value::Kind::boolean;
  }
  if (both_known) return arithmetic_kind(node.op, *left, *right, node.span);
  // If the other side were anything but what fits, evaluating it would fail anyway.
  if (!is_additive && node.op != Operator::multiply) return std::nullopt;
  if (has_unit(left)) return left;
  return has_unit(right) ? right : std::nullopt;
}

Known kind_of_call(const Node& node, const std::vector<Known>& arguments) {
  const std::string_view name = node.function->name;
  if (is_one_of(name, {"size", "as_size"})) return Value::Kind::size;
  if (name == "as_duration") return Value::Kind::duration;
  if (is_one_of(name, {"len", "int", "float", "sqrt", "log2"})) return Value::Kind::number;
  if (is_one_of(name, {"ceil", "floor", "round", "abs", "learn"})) {
    return is_known_quantity(arguments[0]) ? arguments[0] : std::nullopt;
  }
  if (!is_one_of(name, {"min", "max", "clamp"})) return std::nullopt;
  Known common;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!is_known_quantity(arguments[i]) || is_zero(node.children[i])) continue;
    if (common) require_comparable(*common, *arguments[i], node.span);
    common = arguments[i];
  }
  return common;
}

}  // namespace

std::optional<Value> read_literal(const Value& value, Value::Kind wanted) {
  if (value.is(wanted)) return value;
  const std::string_view text = value.is(Value::Kind::text) ? trim(value.as_text()) : std::string_view();
  auto number = value.is(Value::Kind::number) ? value.amount() : number_in_cell(value);
  if (!number) number = parse_number(text);
  if (wanted == Value::Kind::size) {
    if (const auto bytes = number ? *number * bytes_per_mib : parse_size(text)) return Value::size(*bytes);
  } else if (wanted == Value::Kind::duration) {
    if (const auto time = number ? Duration(*number * 60) : parse_duration(text))
      return Value::duration(time->count());
  } else if (number) {
    return Value::number(*number);
  }
  return std::nullopt;
}

std::optional<Value::Kind> infer_kind(const Node& expression, const KindOfPath& kind_of_path) {
  std::vector<Known> parts;
  for (const Node& child : expression.children) parts.push_back(infer_kind(child, kind_of_path));
  switch (expression.kind) {
    case Node::Kind::literal: return expression.value.kind();
    case Node::Kind::name:
    case Node::Kind::field:
    case Node::Kind::index: return kind_of_path(expression);
    case Node::Kind::call: return kind_of_call(expression, parts);
    case Node::Kind::negate: return is_known_quantity(parts[0]) ? parts[0] : std::nullopt;
    case Node::Kind::logical_not: return Value::Kind::boolean;
    case Node::Kind::binary: return kind_of_binary(expression, parts[0], parts[1]);
    case Node::Kind::conditional: return parts[1] == parts[2] ? parts[1] : std::nullopt;
    case Node::Kind::list:
    case Node::Kind::comprehension: return Value::Kind::list;
    case Node::Kind::table: return Value::Kind::table;
    case Node::Kind::local:
    case Node::Kind::slice:
    case Node::Kind::select:
    case Node::Kind::logical_and:
    case Node::Kind::logical_or:
    case Node::Kind::coalesce: break;
  }
  return std::nullopt;
}

}  // namespace stint::expr
