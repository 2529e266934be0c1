#include "stint/expr/evaluate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "filters.hpp"
#include "list_index.hpp"
#include "operators.hpp"
#include "stint/base/text.hpp"
#include "stint/expr/memo.hpp"
#include "stint/expr/readings.hpp"
#include "stint/expr/unordered.hpp"
#include "subscripts.hpp"

namespace stint::expr {
namespace {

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

/// Whether going through a value costs more than looking it up in a memo.
bool is_long(const Value& value) {
  constexpr std::size_t fewest_items = 32;
  return (value.is(Value::Kind::table) ? value.as_table().size() : weight_of(value)) >= fewest_items;
}

bool is_path(const Node& node) {
  return node.kind == Node::Kind::name || node.kind == Node::Kind::select ||
         ((node.kind == Node::Kind::field || node.kind == Node::Kind::index) && is_path(node.children[0]));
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

/// Adds one to a count while it exists.
class Counted {
 public:
  explicit Counted(std::size_t& count) : count_(++count) {}
  Counted(const Counted&) = delete;
  ~Counted() { --count_; }

 private:
  std::size_t& count_;
};

/// The names among which a misspelling is looked for. Each costs a comparison for each task that fails.
std::vector<std::string> first_names(const Table& table) {
  constexpr std::size_t most_names = 1000;
  std::vector<std::string> names;
  for (auto field = table.begin(); field != table.end() && names.size() < most_names; ++field)
    names.push_back((*field).first);
  return names;
}

/// Whether it is a table without this field. Unlike `field_of`, it spends nothing on a message.
bool lacks_field(const Value& target, const Value& name) {
  const auto text = target.is(Value::Kind::table) ? scalar_text(name) : std::nullopt;
  return text && target.as_table().find_in_any_case(*text) == nullptr &&
         !unreadable_namesake(target.as_table(), *text);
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
    if (node.kind == Node::Kind::call || node.kind == Node::Kind::field ||
        node.kind == Node::Kind::comprehension) {
      if (auto known = scope_.shared(node, !locals_.empty(), effort_)) return std::move(*known);
    }
    const std::vector<Node>& parts = node.children;
    switch (node.kind) {
      case Node::Kind::literal: return node.value;
      case Node::Kind::name: return scope_.lookup(node);
      case Node::Kind::local: return locals_.at(node.binding.index);
      case Node::Kind::list: return Value::list(present_all(parts));
      case Node::Kind::table: return table(node);
      case Node::Kind::field: return field(node);
      case Node::Kind::index: return index(node);
      case Node::Kind::slice: {
        const List operands = present_all(parts);
        return remembered(node, operands, [&] { return counted(slice_of(operands, node), node); });
      }
      case Node::Kind::select: return scope_.select(node, present_all(parts));
      case Node::Kind::call: return call(node);
      case Node::Kind::negate: return negated(present(parts[0]), node.span);
      case Node::Kind::logical_not: return Value::boolean(!truth(parts[0]));
      case Node::Kind::binary: return binary(node);
      case Node::Kind::logical_and:
      case Node::Kind::logical_or: {
        Value left = value(parts[0]);
        return truth_of(left, parts[0].span) == (node.kind == Node::Kind::logical_or) ? left
                                                                                      : value(parts[1]);
      }
      case Node::Kind::coalesce: return coalesce(node);
      case Node::Kind::conditional: return value(parts[truth(parts[0]) ? 1 : 2]);
      case Node::Kind::comprehension: break;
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

  /// What `work_out` gives, which must depend on nothing but the operands.
  template <class WorkOut>
  Value remembered(const Node& node, std::span<const Value> operands, WorkOut work_out) {
    Memo* memo = std::any_of(operands.begin(), operands.end(), is_long) ? scope_.memo() : nullptr;
    if (memo == nullptr) return work_out();
    if (const Memo::Entry& last = memo->of(node); last.has(operands)) return last.result;
    const std::size_t effects = scope_.effects();
    Value result = work_out();
    if (scope_.effects() == effects) memo->of(node) = {{operands.begin(), operands.end()}, result};
    return result;
  }

  /// The index of a list that this node has gone through before. Null if there is none.
  /// `add` enters the item at a position, and returns false if it cannot.
  template <class Add>
  std::shared_ptr<const ListIndex> index_of(const Node& node, const Value& list, Add add) {
    Memo::Entry& last = scope_.memo()->of(node);
    if (!last.has({&list, 1})) return nullptr;
    if (std::exchange(last.has_tried_index, true)) return last.index;
    auto index = std::make_shared<ListIndex>();
    for (std::uint32_t position = 0; position < list.as_list().size(); ++position) {
      if (!add(*index, position)) return nullptr;
    }
    index->finish();
    if (last.has({&list, 1})) last.index = index;  // Adding may have evaluated this node on another list.
    return index;
  }

  /// Has `index_of` index this list at its next use.
  void note_use(const Node& node, const Value& list) {
    if (Memo::Entry& last = scope_.memo()->of(node); !last.has({&list, 1})) last = {{list}};
  }

  bool can_index(const Value& list) {
    return list.is(Value::Kind::list) && is_long(list) && scope_.memo() != nullptr;
  }

  Value binary(const Node& node) {
    const std::array operands{present(node.children[0]), present(node.children[1])};
    const auto work_out = [&] { return counted(apply(node.op, operands[0], operands[1], node.span), node); };
    if (node.op < Operator::in) return remembered(node, operands, work_out);
    if (lacks_field(operands[1], operands[0])) return Value::boolean(node.op == Operator::not_in);
    if (const auto is_in = look_up(node, operands[0], operands[1]))
      return Value::boolean(*is_in == (node.op == Operator::in));
    spend(weight_of(operands[1]) / comparisons_per_step, node);
    return work_out();
  }

  /// Whether the item is in the list. Nothing if no index can tell.
  std::optional<bool> look_up(const Node& node, const Value& item, const Value& list) {
    if (!can_index(list)) return std::nullopt;
    const List& items = list.as_list();
    const auto index =
        index_of(node, list, [&](ListIndex& into, std::uint32_t at) { return into.add(items[at], at); });
    note_use(node, list);
    const auto found = index ? index->candidates(item) : std::nullopt;
    if (!found) return std::nullopt;
    spend(found->size() / comparisons_per_step, node);
    return std::any_of(found->begin(), found->end(),
                       [&](std::uint32_t at) { return equal(item, items[at]); });
  }

  Value field(const Node& node) {
    const Value target = compute(node.children[0]);
    return remembered(node, {&target, 1}, [&] {
      spend(weight_of(target), node);
      return field_of(target, node.name, node.span);
    });
  }

  Value index(const Node& node) {
    Value target = compute(node.children[0]);
    if (target.is(Value::Kind::missing)) return target;
    const std::array operands{std::move(target), present(node.children[1])};
    if (fallbacks_ > 0 && lacks_field(operands[0], operands[1])) return {};
    return remembered(node, operands, [&] { return item_of(operands[0], operands[1], node); });
  }

  Value call(const Node& node) {
    const List values = present_all(node.children);
    const Arguments arguments(node, values);
    const auto spend_on_arguments = [&] {
      if (node.function->name == "len") return;
      for (const Value& argument : values) spend(weight_of(argument), node);
    };
    if (node.function->apply == nullptr) {
      spend_on_arguments();
      return counted(scope_.call(node.function->host, arguments), node);
    }
    return remembered(node, values, [&] {
      spend_on_arguments();
      try {
        return counted(node.function->apply(arguments), node);
      } catch (const Unordered& error) {
        throw Unordered(error.span, error.value, place_of_unordered(arguments));
      }
    });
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
      for (const Node* part = &arguments.node(i); part->kind == Node::Kind::field;
           part = part->children.data()) {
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
      const Counted inside(fallbacks_);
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
    if (!can_index(source)) return collect(node, source, std::nullopt);
    const std::size_t variable = locals_.size();
    if (needs_only_item(node.children[1], variable, scope_) &&
        needs_only_item(node.children[2], variable, scope_))
      return remembered(node, {&source, 1}, [&] { return collect(node, source, std::nullopt); });
    return collect(node, source, as_equality_filter(node.children[1], variable, scope_));
  }

  /// What a comprehension has found so far.
  struct Collection {
    List items;
    bool is_pending = false;
    bool condition_has_effects = false;

    bool can_skip_items() const { return !is_pending && !condition_has_effects; }
  };

  Value collect(const Node& node, const Value& source, const std::optional<EqualityFilter>& filter) {
    const List& all = source.as_list();
    Collection found;
    std::size_t next = 0;
    if (const auto index = filter ? index_by_key(node, source, *filter) : nullptr; index && index->first()) {
      // One item is tried in full, which shows whether evaluating `wanted` fails or has effects.
      try_item(node, all[*index->first()], found);
      next = *index->first() + 1;
      if (const auto positions =
              found.can_skip_items() ? index->candidates(present(*filter->wanted)) : std::nullopt) {
        for (const std::uint32_t position : *positions) {
          if (position >= next) try_item(node, all[position], found);
        }
        next = all.size();
      }
    }
    for (; next < all.size(); ++next) try_item(node, all[next], found);
    if (found.is_pending) throw Pending{};
    if (filter && found.can_skip_items()) note_use(node, source);
    return Value::list(std::move(found.items));
  }

  void try_item(const Node& node, const Value& item, Collection& found) {
    const std::size_t depth = locals_.size();
    locals_.push_back(item);
    try {
      const std::size_t effects = scope_.effects();
      const bool is_taken = truth(node.children[1]);
      found.condition_has_effects |= scope_.effects() != effects;
      if (is_taken) append(found.items, present(node.children[2]), node);
    } catch (const Pending&) {
      if (++effort_.waits > most_waits) throw;
      found.is_pending = true;  // Go on, so that the scope learns all that it must wait for in one pass.
    }
    locals_.resize(depth);
  }

  /// An earlier pass over this list has shown that the guards and the key neither fail nor have effects.
  std::shared_ptr<const ListIndex> index_by_key(const Node& node, const Value& source,
                                                const EqualityFilter& filter) {
    return index_of(node, source, [&](ListIndex& into, std::uint32_t position) {
      locals_.push_back(source.as_list()[position]);
      const bool passes = std::all_of(filter.guards.begin(), filter.guards.end(),
                                      [&](const Node* guard) { return truth(*guard); });
      const bool is_indexed = !passes || into.add(present(*filter.key), position);
      locals_.pop_back();
      return is_indexed;
    });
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
  std::size_t fallbacks_ =
      0;  ///< The `??` around the node. Under one, no one is told why a value is missing.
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
                          suggest(name, first_names(table), "its fields are"));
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
  if (!text.is_one_hole()) return Value::text(render(text, scope));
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
