#include "stint/expr/evaluate.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "operators.hpp"
#include "stint/base/text.hpp"
#include "stint/expr/readings.hpp"
#include "stint/expr/unordered.hpp"
#include "subscripts.hpp"

namespace stint::expr {
namespace {

using Kind = Node::Kind;

/// Nodes evaluated, and list items made or gone through, for one expression.
constexpr std::size_t most_work = 100'000'000;
/// Each costs an exception. The rest are found when the expression is evaluated again.
constexpr std::size_t most_waits = 100'000;
constexpr std::size_t bytes_per_step = 16;
constexpr std::size_t comparisons_per_step = 10;

/// The steps that it takes to make a value, or to go through it.
std::size_t weight_of(const Value& value) {
  if (value.is(Value::Kind::text)) return value.as_text().size() / bytes_per_step;
  return value.is(Value::Kind::list) ? value.as_list().size() : 0;
}

bool is_path(const Node& node) {
  return node.kind == Kind::name || node.kind == Kind::select ||
         ((node.kind == Kind::field || node.kind == Kind::index) && is_path(node.children[0]));
}

bool holds_unordered(const Value& value) {
  if (!value.is(Value::Kind::list)) return is_unordered(value);
  return std::any_of(value.as_list().begin(), value.as_list().end(), holds_unordered);
}

/// `-1.0` keeps its spelling, as `1.0` does.
Value negated(const Value& value, Span span) {
  Value result = apply(Operator::subtract, Value::number(0), value, span);
  return value.is(Value::Kind::number) ? Value::number(result.amount(), fmt::format("-{}", value.spelling()))
                                       : result;
}

/// The name that was asked for may be one that could not be decoded.
std::optional<Value> unreadable_namesake(const Table& table, std::string_view name) {
  if (std::all_of(name.begin(), name.end(), [](unsigned char c) { return c < 0x80; })) return std::nullopt;
  const auto found = std::find_if(table.begin(), table.end(), has_unreadable_name);
  return found == table.end() ? std::nullopt : std::optional((*found).second);
}

class Evaluator {
 public:
  explicit Evaluator(Scope& scope) : Evaluator(scope, own_effort_) {}
  Evaluator(Scope& scope, Effort& effort) : scope_(scope), effort_(effort) {}

  Value value(const Node& node) {
    Value result;
    try {
      result = compute(node);
    } catch (TwoReadings& error) {
      if (error.span.end == 0) error.span = node.span;
      throw;
    }
    if (result.is_unreadable()) throw TwoReadings(node.span, result);
    if (is_path(node)) scope_.note(node, result);
    return result;
  }

  Value present(const Node& node) {
    Value result = value(node);
    require_present(result, node.span);
    return result;
  }

  bool truth(const Node& node) { return truth_of(value(node), node.span); }

 private:
  Value compute(const Node& node) {
    spend(1, node);
    if (node.kind == Kind::call || node.kind == Kind::field || node.kind == Kind::comprehension) {
      if (auto known = scope_.shared(node, !locals_.empty(), effort_)) return std::move(*known);
    }
    const std::vector<Node>& parts = node.children;
    switch (node.kind) {
      case Kind::literal: return node.value;
      case Kind::name: return scope_.lookup(node);
      case Kind::local: return locals_.at(node.binding.index);
      case Kind::list: return Value::list(present_all(parts));
      case Kind::table: return table(node);
      case Kind::field: return field(node);
      case Kind::index: return index(node);
      case Kind::slice: return counted(slice_of(present_all(parts), node), node);
      case Kind::select: return scope_.select(node, present_all(parts));
      case Kind::call: return counted(call(node), node);
      case Kind::negate: return negated(present(parts[0]), node.span);
      case Kind::logical_not: return Value::boolean(!truth(parts[0]));
      case Kind::binary: {
        const Value left = present(parts[0]);
        const Value right = present(parts[1]);
        if (node.op >= Operator::in) spend(weight_of(right) / comparisons_per_step, node);
        return counted(apply(node.op, left, right, node.span), node);
      }
      case Kind::logical_and:
      case Kind::logical_or: {
        Value left = value(parts[0]);
        return truth_of(left, parts[0].span) == (node.kind == Kind::logical_or) ? left : value(parts[1]);
      }
      case Kind::coalesce: return coalesce(node);
      case Kind::conditional: return value(parts[truth(parts[0]) ? 1 : 2]);
      case Kind::comprehension: break;
    }
    return comprehension(node);
  }

  void spend(std::size_t work, const Node& node) {
    if ((effort_.steps += work) <= most_work) return;
    throw ExprError(node.span, fmt::format("this expression takes more than {} steps", most_work),
                    "work out what repeats once, in a `let`; or do this work in a step, and read its result");
  }

  Value counted(Value result, const Node& node) {
    spend(weight_of(result), node);
    return result;
  }

  List present_all(const std::vector<Node>& nodes) {
    List values;
    values.reserve(nodes.size());
    for (const Node& node : nodes) values.push_back(present(node));
    return values;
  }

  Value table(const Node& node) {
    Table fields;
    for (std::size_t i = 0; i < node.keys.size(); ++i) fields.set(node.keys[i], present(node.children[i]));
    return Value::table(std::move(fields));
  }

  Value field(const Node& node) {
    const Value target = compute(node.children[0]);
    spend(weight_of(target), node);
    return field_of(target, node.name, node.span);
  }

  Value index(const Node& node) {
    Value target = compute(node.children[0]);
    if (target.is(Value::Kind::missing)) return target;
    return item_of(target, present(node.children[1]), node);
  }

  Value call(const Node& node) {
    const List values = present_all(node.children);
    if (node.function->name != "len") {
      for (const Value& argument : values) spend(weight_of(argument), node);
    }
    const Arguments arguments(node, values);
    if (node.function->apply == nullptr) return scope_.call(node.function->host, arguments);
    try {
      return node.function->apply(arguments);
    } catch (const Unordered& error) {
      throw Unordered(error.span, error.value, place_of_unordered(arguments));
    }
  }

  /// As in "the `loss` of `train/3`". Empty if it is in no list.
  std::string place_of_unordered(const Arguments& arguments) {
    const bool has_field = arguments.call().function->name == "sorted" && arguments.size() > 1;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (!arguments[i].is(Value::Kind::list)) continue;
      std::string field = has_field ? arguments.text(1) : "";
      const Value compared = has_field ? field_of(arguments[i], field, {}) : arguments[i];
      const List& keys = compared.as_list();
      const auto position =
          static_cast<std::size_t>(std::find_if(keys.begin(), keys.end(), holds_unordered) - keys.begin());
      if (position == keys.size()) continue;
      // A field of a list has an item for each of the list's, so `train.loss` leads back to a task.
      Value holder = arguments.list(i)[position];
      for (const Node* part = &arguments.node(i); part->kind == Kind::field; part = part->children.data()) {
        const Value whole = compute(part->children[0]);
        if (!whole.is(Value::Kind::list)) break;
        holder = whole.as_list()[position];
        field = field.empty() ? part->name : fmt::format("{}.{}", part->name, field);
      }
      if (field.empty()) return fmt::format("item {} of the list", position + 1);
      return fmt::format("the `{}` of {}", printable(field), describe(holder));
    }
    return {};
  }

  Value coalesce(const Node& node) {
    const std::size_t depth = locals_.size();
    try {
      Value left = value(node.children[0]);
      if (!left.is(Value::Kind::missing)) return left;
    } catch (const ExprError& error) {
      if (!error.is_missing) throw;
    } catch (const Skipped&) {
    }
    locals_.resize(depth);
    return value(node.children[1]);
  }

  Value comprehension(const Node& node) {
    const Value source = as_items(present(node.children[0]));
    if (!source.is(Value::Kind::list)) {
      throw ExprError(node.children[0].span,
                      fmt::format("`for` needs a list, but this is {}", describe(source)));
    }
    const std::size_t depth = locals_.size();
    List items;
    bool pending = false;
    for (const Value& element : source.as_list()) {
      locals_.push_back(element);
      try {
        if (truth(node.children[1])) append(items, present(node.children[2]), node);
      } catch (const Pending&) {
        if (++effort_.waits > most_waits) throw;
        pending = true;  // Go on, so that the scope learns all that it must wait for in one pass.
      }
      locals_.resize(depth);
    }
    if (pending) throw Pending{};
    return Value::list(std::move(items));
  }

  static void append(List& items, Value item, const Node& loop) {
    if (loop.op == Operator::add) {
      items.insert(items.end(), item.as_list().begin(), item.as_list().end());
    } else {
      items.push_back(std::move(item));
    }
    if (items.size() > longest_list) refuse_length(loop.span);
  }

  Scope& scope_;
  List locals_;
  Effort own_effort_;
  Effort& effort_;
};

}  // namespace

void require_present(const Value& value, Span span) {
  if (!value.is(Value::Kind::missing)) return;
  require_readable(value, span);
  const std::string_view why = value.why_missing();
  std::string hint(value.hint_for_missing());
  if (!contains(hint, "??")) {
    if (!hint.empty()) hint += hint.ends_with('?') ? " Or, " : "; ";
    hint += "if it may be missing, give a fallback with `??`";
  }
  ExprError error(span, std::string(why.empty() ? "this value is missing or null" : why), std::move(hint));
  error.is_missing = true;
  throw error;
}

Value field_of(const Value& target, std::string_view name, Span span) {
  if (target.is(Value::Kind::missing)) return target;
  if (target.is(Value::Kind::object)) return target.as_object().field(name);
  if (target.is(Value::Kind::table)) {
    const Table table = target.as_table();
    if (const Value* found = table.find_in_any_case(name))
      return found->is(Value::Kind::missing) && found->why_missing().empty() ? table.empty_cell(name)
                                                                             : *found;
    if (auto namesake = unreadable_namesake(table, name)) return std::move(*namesake);
    return Value::missing(fmt::format("there is no field `{}` in {}", printable(name), describe(target)),
                          suggest(name, table.names(), "its fields are"));
  }
  if (!target.is(Value::Kind::list)) {
    throw ExprError(span,
                    fmt::format("{} is {}, so it has no field `{}`", describe(target),
                                describe(target.kind()), printable(name)),
                    target.is_cell() && target.as_text().find_first_of(",;\t") != std::string::npos
                        ? "if it is a line of a sheet, write `read(path, {format: 'csv'})`"
                        : "");
  }
  List fields;
  fields.reserve(target.as_list().size());
  for (const Value& item : target.as_list()) fields.push_back(field_of(item, name, span));
  return Value::list(std::move(fields));
}

void append_texts(const Value& value, Span span, std::vector<std::string>& texts) {
  if (!value.is(Value::Kind::list)) {
    if (texts.size() >= longest_list) refuse_length(span);
    texts.push_back(text_of(value, span));
    return;
  }
  for (const Value& item : value.as_list()) append_texts(item, span, texts);
}

Value evaluate(const Node& expression, Scope& scope) { return Evaluator(scope).value(expression); }
Value evaluate(const Node& part, Scope& scope, Effort& effort) {
  return Evaluator(scope, effort).value(part);
}
Value evaluate_present(const Node& expression, Scope& scope) { return Evaluator(scope).present(expression); }
bool evaluate_truth(const Node& expression, Scope& scope) { return Evaluator(scope).truth(expression); }

std::string render(const Template& text, Scope& scope) {
  std::string result = text.literals.front();
  for (std::size_t i = 0; i < text.holes.size(); ++i) {
    result += text_of(evaluate(text.holes[i], scope), text.holes[i].span);
    result += text.literals[i + 1];
  }
  return result;
}

Value render_items(const Template& text, Scope& scope) {
  if (text.holes.size() != 1 || !text.literals[0].empty() || !text.literals[1].empty()) {
    return Value::text(render(text, scope));
  }
  const Node& hole = text.holes.front();
  const Value value = evaluate(hole, scope);
  if (!value.is(Value::Kind::list)) return Value::text(text_of(value, hole.span));
  std::vector<std::string> texts;
  append_texts(value, hole.span, texts);
  List items;
  items.reserve(texts.size());
  for (std::string& item : texts) items.push_back(Value::text(std::move(item)));
  return Value::list(std::move(items));
}

}  // namespace stint::expr
