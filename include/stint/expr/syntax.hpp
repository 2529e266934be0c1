#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stint/base/diagnostic.hpp"
#include "stint/expr/value.hpp"

namespace stint::expr {

/// A mistake in an expression, found while parsing or evaluating it.
class ExprError : public Error {
 public:
  ExprError(Span where, const std::string& message, std::string hint = {})
      : Error(message, std::move(hint)), span(where) {}

  Span span;
  /// The trouble is a missing value, so `??` recovers from it.
  bool is_missing = false;
};

enum class Operator : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,
  floor_divide,
  remainder,
  power,
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
  in,
  not_in,
};

struct Function;

/// What a name stands for. The workflow's checker fills this in, and its Scope reads it.
struct Binding {
  std::uint32_t kind = 0;
  std::uint32_t index = 0;
};

/// An expression, or a part of one.
struct Node {
  enum class Kind : std::uint8_t {
    literal,        ///< `value`
    name,           ///< `name`
    local,          ///< The variable of the `binding.index`th comprehension around it.
    list,           ///< items
    table,          ///< values, named by `keys`
    field,          ///< target; `name`
    index,          ///< target, position
    slice,          ///< target, first, last, and perhaps step
    select,         ///< values, named by `keys`; `name` is the step
    call,           ///< arguments; `function`. For `here`, `value` is the folder of its file.
    negate,         ///< operand
    logical_not,    ///< operand
    binary,         ///< left, right; `op`
    logical_and,    ///< left, right
    logical_or,     ///< left, right
    coalesce,       ///< left, right
    conditional,    ///< condition, if true, if false
    comprehension,  ///< list, condition, item; `name`. Its items are joined if `op` is `add`.
  };

  Kind kind = Kind::literal;
  Operator op = Operator::equal;
  std::uint16_t height = 1;
  Span span;  ///< In the file that it came from.
  Value value;
  std::string name;
  std::vector<std::string> keys;
  std::vector<Node> children;
  const Function* function = nullptr;
  Binding binding;
};

/// Text with `{{ expression }}` holes. There is one more literal than there are holes.
struct Template {
  std::vector<std::string> literals{1};
  std::vector<Node> holes;
  Span span;

  bool empty() const { return holes.empty() && literals.front().empty(); }
  bool is_one_hole() const { return holes.size() == 1 && literals[0].empty() && literals[1].empty(); }
};

/// `NAME in EXPRESSION [by LABEL]`.
struct Loop {
  std::string variable;
  Span variable_span;
  Node items;
  std::optional<Node> label;
};

/// Turns an offset in the text being parsed into an offset in its file.
using Locator = std::function<std::size_t(std::size_t)>;

inline constexpr std::size_t deepest_expression = 200;

// Each of these throws ExprError.
Node parse_expression(std::string_view text, const Locator& locate = {});
Template parse_template(std::string_view text, const Locator& locate = {});
Loop parse_loop(std::string_view text, const Locator& locate = {});

Node literal(Value value, Span span);
/// `a.b.c`, if the node is only a name and its fields.
std::optional<std::string> dotted_name(const Node& node);
bool is_keyword(std::string_view word);
std::string_view symbol_of(Operator op);

}  // namespace stint::expr
