#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_set>

#include "functions.hpp"
#include "operators.hpp"
#include "stint/base/text.hpp"
#include "stint/base/units.hpp"
#include "stint/base/utf8.hpp"
#include "stint/expr/readings.hpp"
#include "stint/expr/unordered.hpp"

namespace stint::expr {
namespace {

using Kind = Value::Kind;

Value length(const Arguments& args) {
  if (args[0].is(Kind::table)) return Value::number(static_cast<double>(args[0].as_table().size()));
  if (!args[0].is(Kind::text)) return Value::number(static_cast<double>(args.list(0).size()));
  refuse_only_line(args[0], args.call().span);
  return Value::number(static_cast<double>(characters_in(args[0].as_text())));
}

/// The least power of ten that makes both numbers whole, or else 1.
double decimal_scale(double first, double step) {
  constexpr int most_decimals = 15;
  double scale = 1;
  for (int decimals = 0; decimals <= most_decimals; ++decimals, scale *= 10) {
    if (std::round(first * scale) / scale == first && std::round(step * scale) / scale == step) return scale;
  }
  return 1;
}

Value range(const Arguments& args) {
  const double first = args.size() > 1 ? args.number(0) : 0;
  const double last = args.number(args.size() > 1 ? 1 : 0);
  const double step = args.size() > 2 ? args.number(2) : 1;
  if (step == 0) args.refuse(2, "a step other than zero");
  const double count = round_up((last - first) / step);
  if (std::isnan(count)) args.refuse(args.size() > 1 && !std::isnan(first) ? 1 : 0, "a number");
  if (!(count <= longest_list)) refuse_length(args.call().span);
  List items;
  items.reserve(count > 0 ? static_cast<std::size_t>(count) : 0);
  // Counting in whole numbers gives 0.3 and not 0.30000000000000004, which would show in ids and paths.
  const double scale = decimal_scale(first, step);
  const auto scaled = [scale](double number) { return scale == 1 ? number : std::round(number * scale); };
  for (std::size_t i = 0; static_cast<double>(i) < count; ++i) {
    items.push_back(Value::number((scaled(first) + static_cast<double>(i) * scaled(step)) / scale));
  }
  return Value::list(std::move(items));
}

Value unique(const Arguments& args) {
  std::unordered_set<Digest> seen;
  List items;
  for (const Value& item : args.list(0)) {
    require_present(item, args.node(0).span);
    if (seen.insert(digest_by_amount(item)).second) items.push_back(item);
  }
  return Value::list(std::move(items));
}

/// The keys as quantities, if all are of one kind.
std::optional<List> as_like_quantities(const List& keys) {
  List quantities;
  for (const Value& key : keys) {
    auto quantity = as_quantity(key);
    if (!quantity || (!quantities.empty() && !quantity->is(quantities[0].kind()))) return std::nullopt;
    quantities.push_back(std::move(*quantity));
  }
  return quantities;
}

Value sorted(const Arguments& args) {
  const List& items = args.list(0);
  const Span span = args.call().span;
  const List given = args.size() > 1 ? field_of(args[0], args.text(1), span).as_list() : items;
  for (const Value& key : given) require_readable(key, span);
  require_ordered(given, span);
  const List keys = as_like_quantities(given).value_or(given);
  std::vector<std::size_t> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  // One rule must hold for the whole list, so "16G" comes after "4G" only among sizes.
  const bool by_alphabet =
      std::all_of(keys.begin(), keys.end(), [](const Value& key) { return key.is(Kind::text); });
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return by_alphabet ? keys[a].as_text() < keys[b].as_text() : less(keys[a], keys[b], span);
  });
  List result;
  for (const std::size_t position : order) result.push_back(items[position]);
  return Value::list(std::move(result));
}

Value zip(const Arguments& args) {
  const std::size_t count = args.list(0).size();
  std::vector<List> rows(count);
  for (std::size_t list = 0; list < args.size(); ++list) {
    if (args.list(list).size() != count)
      args.refuse(list, "lists of one length, here " + count_of(count, "item"));
    for (std::size_t i = 0; i < count; ++i) rows[i].push_back(args.list(list)[i]);
  }
  List items;
  for (List& row : rows) items.push_back(Value::list(std::move(row)));
  return Value::list(std::move(items));
}

template <bool wanted>
bool has_truth(const Arguments& args) {
  const List& items = args.list(0);
  return std::any_of(items.begin(), items.end(),
                     [&](const Value& item) { return truth_of(item, args.node(0).span) == wanted; });
}

template <bool names>
Value parts_of_table(const Arguments& args) {
  // `inputs`, `outputs` and tasks are objects, which work out their fields on demand.
  const Value table = args[0].is(Kind::object) ? args[0].as_object().contents() : args[0];
  if (!table.is(Kind::table)) args.refuse(0, "a table");
  List items;
  for (const auto& field : table.as_table())
    items.push_back(names && !has_unreadable_name(field) ? Value::text(field.first) : field.second);
  return Value::list(std::move(items));
}

}  // namespace

std::vector<Function> list_functions() {
  using A = const Arguments&;
  return {
      Function{"len", 1, 1, length},
      Function{"range", 1, 3, range},
      Function{"unique", 1, 1, unique},
      Function{"sorted", 1, 2, sorted},
      Function{"zip", 2, 16, zip},
      Function{"flatten", 1, any_number, [](A a) { return Value::list(flattened(a)); }},
      Function{"any", 1, 1, [](A a) { return Value::boolean(has_truth<true>(a)); }},
      Function{"all", 1, 1, [](A a) { return Value::boolean(!has_truth<false>(a)); }},
      Function{"keys", 1, 1, parts_of_table<true>},
      Function{"values", 1, 1, parts_of_table<false>},
  };
}

}  // namespace stint::expr
