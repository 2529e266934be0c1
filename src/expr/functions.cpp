#include "functions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <numeric>
#include <unordered_set>

#include "operators.hpp"
#include "stint/base/files.hpp"
#include "stint/base/text.hpp"
#include "stint/base/units.hpp"
#include "stint/base/utf8.hpp"
#include "stint/expr/units.hpp"

namespace stint::expr {
namespace {

using Kind = Value::Kind;
constexpr std::size_t any_number = 1000;

void flatten_into(const Value& value, Span span, List& flat) {
  require_present(value, span);
  if (flat.size() >= longest_list) refuse_length(span);
  if (!value.is(Kind::list)) return flat.push_back(value);
  for (const Value& item : value.as_list()) flatten_into(item, span, flat);
}

/// Every scalar in the arguments, so that `max(a, b)` and `max(list)` both work.
List flattened(const Arguments& args) {
  List flat;
  for (std::size_t i = 0; i < args.size(); ++i) flatten_into(args[i], args.node(i).span, flat);
  return flat;
}

Value nothing_in_empty_list(const Arguments& args) {
  return Value::missing(fmt::format("`{}` of an empty list has no value", args.call().function->name));
}

/// What to compare: "16G" is more than "4G", but only a list of all quantities is sorted that way.
List comparable(const List& items) {
  List quantities;
  for (const Value& item : items) {
    auto quantity = as_quantity(item);
    if (!quantity) break;
    quantities.push_back(std::move(*quantity));
  }
  if (quantities.size() == items.size()) return quantities;
  List plain = items;
  for (Value& item : plain) {
    if (item.is_cell()) item = Value::text(item.as_text());
  }
  return plain;
}

template <bool largest>
Value extreme(const Arguments& args) {
  const List items = flattened(args);
  if (items.empty()) return nothing_in_empty_list(args);
  const List keys = comparable(items);
  std::size_t best = 0;
  for (std::size_t i = 1; i < keys.size(); ++i) {
    if (less(keys[largest ? best : i], keys[largest ? i : best], args.call().span)) best = i;
  }
  return items[best];
}

Value total(const List& items, Span span) {
  Value result = Value::number(0);
  for (const Value& item : items) result = apply(Operator::add, result, item, span);
  return result;
}

Value mean(const Arguments& args) {
  const List items = flattened(args);
  if (items.empty()) return nothing_in_empty_list(args);
  return apply(Operator::divide, total(items, args.call().span),
               Value::number(static_cast<double>(items.size())), args.call().span);
}

Value length(const Arguments& args) {
  if (args[0].is(Kind::table)) return Value::number(static_cast<double>(args[0].as_table().size()));
  if (!args[0].is(Kind::text)) return Value::number(static_cast<double>(args.list(0).size()));
  return Value::number(static_cast<double>(characters_in(args[0].as_text())));
}

/// Sizes round to whole MiB, and durations to whole seconds.
template <class Round>
Value rounded(const Arguments& args, Round round) {
  const Value value = args.quantity(0);
  const double unit = value.is(Kind::size) ? bytes_per_mib : 1;
  return make_quantity(value.kind(), round(value.amount() / unit) * unit);
}

Value round_to_digits(const Arguments& args) {
  const double scale = args.size() > 1 ? std::pow(10, args.number(1)) : 1;
  return rounded(args, [scale](double x) { return std::nearbyint(x * scale) / scale; });
}

Value clamp(const Arguments& args) {
  const Value value = args.quantity(0);
  const Value low = args.quantity(1);
  const Value high = args.quantity(2);
  const Value& raised = less(value, low, args.call().span) ? low : value;
  return less(high, raised, args.call().span) ? high : raised;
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
  for (std::size_t i = 0; static_cast<double>(i) < count; ++i) {
    items.push_back(Value::number(first + static_cast<double>(i) * step));
  }
  return Value::list(std::move(items));
}

Value unique(const Arguments& args) {
  std::unordered_set<Digest> seen;
  List items;
  for (const Value& item : args.list(0)) {
    require_present(item, args.node(0).span);
    if (seen.insert(digest_of(item)).second) items.push_back(item);
  }
  return Value::list(std::move(items));
}

Value sorted(const Arguments& args) {
  const List& items = args.list(0);
  const Span span = args.call().span;
  const List keys = comparable(args.size() > 1 ? field_of(args[0], args.text(1), span).as_list() : items);
  std::vector<std::size_t> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return less(keys[a], keys[b], span); });
  List result;
  for (const std::size_t position : order) result.push_back(items[position]);
  return Value::list(std::move(result));
}

Value joined(const std::vector<std::string>& pieces, std::string_view separator, Span span) {
  std::size_t size = 0;
  for (const std::string& piece : pieces) size += piece.size() + separator.size();
  if (size > longest_text) refuse_length(span);
  return Value::text(join(pieces, separator));
}

std::vector<std::string> pieces_between(const Arguments& args) {
  const std::string text = args.text(0);
  const std::string separator = args.text(1);
  if (separator.empty()) args.refuse(1, "text to look for");
  std::vector<std::string> pieces;
  std::size_t begin = 0;
  for (std::size_t end = 0; (end = text.find(separator, begin)) != std::string::npos;
       begin = end + separator.size()) {
    if (pieces.size() >= longest_list) refuse_length(args.call().span);
    pieces.push_back(text.substr(begin, end - begin));
  }
  pieces.push_back(text.substr(begin));
  return pieces;
}

Value split_text(const Arguments& args) {
  List items;
  for (std::string& piece : pieces_between(args)) items.push_back(Value::cell(std::move(piece)));
  return Value::list(std::move(items));
}

double to_number(const Arguments& args) {
  if (args[0].is(Kind::boolean)) return args[0].as_boolean() ? 1 : 0;
  const auto parsed = args[0].is(Kind::text) ? parse_number(trim(args[0].as_text())) : std::nullopt;
  return parsed ? *parsed : args.number(0);
}

/// Reads a value as `mem` or `time` reads a literal.
template <Kind kind>
Value with_unit(const Arguments& args) {
  if (auto value = read_literal(args[0], kind)) return *value;
  args.refuse(0, describe(kind));
}

/// Applies a function of text to the argument, or to each item of it.
template <class Change>
Value each_text(const Arguments& args, Change change) {
  if (!args[0].is(Kind::list)) return change(args.text(0));
  List items;
  for (const std::string& text : args.texts(0)) items.push_back(change(text));
  return Value::list(std::move(items));
}

Value base_name(std::string_view path) { return Value::text(std::string(name_of(path))); }
Value folder_name(std::string_view path) { return Value::text(std::string(parent_of(path))); }

Value stem(std::string_view path) {
  const std::string_view name = name_of(path);
  const std::size_t dot = name.rfind('.');
  return Value::text(std::string(dot == 0 ? name : name.substr(0, dot)));
}

Value pad(const Arguments& args) {
  const double width = args.number(1);
  if (!(width >= 0 && width <= 100)) args.refuse(1, "a width from 0 to 100");
  std::string text = args.text(0);
  const auto wanted = static_cast<std::size_t>(width);
  return Value::text(text.insert(text.starts_with('-') ? 1 : 0, wanted - std::min(wanted, text.size()), '0'));
}

Value fixed(const Arguments& args) {
  const double digits = args.number(1);
  if (!(digits >= 0 && digits <= 20)) args.refuse(1, "from 0 to 20 digits");
  return Value::text(fmt::format("{:.{}f}", args.number(0), static_cast<int>(digits)));
}

Value upper(const Arguments& args) {
  std::string text = args.text(0);
  for (char& c : text) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return Value::text(std::move(text));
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
  if (!args[0].is(Kind::table)) args.refuse(0, "a table");
  List items;
  for (const auto& [name, value] : args[0].as_table()) items.push_back(names ? Value::text(name) : value);
  return Value::list(std::move(items));
}

using A = const Arguments&;

const std::array functions{
    Function{"min", 1, any_number, extreme<false>},
    Function{"max", 1, any_number, extreme<true>},
    Function{"sum", 1, any_number, [](A a) { return total(flattened(a), a.call().span); }},
    Function{"mean", 1, any_number, mean},
    Function{"len", 1, 1, length},
    Function{"ceil", 1, 1, [](A a) { return rounded(a, round_up); }},
    Function{"floor", 1, 1, [](A a) { return rounded(a, [](double x) { return -round_up(-x); }); }},
    Function{"round", 1, 2, round_to_digits},
    Function{"abs", 1, 1, [](A a) { return rounded(a, [](double x) { return std::abs(x); }); }},
    Function{"clamp", 3, 3, clamp},
    Function{"sqrt", 1, 1, [](A a) { return Value::number(std::sqrt(a.number(0))); }},
    Function{"log2", 1, 1, [](A a) { return Value::number(std::log2(a.number(0))); }},
    Function{"int", 1, 1, [](A a) { return Value::number(std::trunc(to_number(a))); }},
    Function{"float", 1, 1, [](A a) { return Value::number(to_number(a)); }},
    Function{"as_size", 1, 1, with_unit<Kind::size>},
    Function{"as_duration", 1, 1, with_unit<Kind::duration>},
    Function{"range", 1, 3, range},
    Function{"unique", 1, 1, unique},
    Function{"sorted", 1, 2, sorted},
    Function{"flatten", 1, any_number, [](A a) { return Value::list(flattened(a)); }},
    Function{"any", 1, 1, [](A a) { return Value::boolean(has_truth<true>(a)); }},
    Function{"all", 1, 1, [](A a) { return Value::boolean(!has_truth<false>(a)); }},
    Function{"keys", 1, 1, parts_of_table<true>},
    Function{"values", 1, 1, parts_of_table<false>},
    Function{"str", 1, 1, [](A a) { return Value::text(a.text(0)); }},
    Function{"pad", 2, 2, pad},
    Function{"join", 1, 2,
             [](A a) { return joined(a.texts(0), a.size() > 1 ? a.text(1) : " ", a.call().span); }},
    Function{"split", 2, 2, split_text},
    Function{"replace", 3, 3, [](A a) { return joined(pieces_between(a), a.text(2), a.call().span); }},
    Function{"lower", 1, 1, [](A a) { return Value::text(to_lower(a.text(0))); }},
    Function{"upper", 1, 1, upper},
    Function{"fixed", 2, 2, fixed},
    Function{"zip", 2, 16, zip},
    Function{"startswith", 2, 2, [](A a) { return Value::boolean(a.text(0).starts_with(a.text(1))); }},
    Function{"endswith", 2, 2, [](A a) { return Value::boolean(a.text(0).ends_with(a.text(1))); }},
    Function{"basename", 1, 1, [](A a) { return each_text(a, base_name); }},
    Function{"dirname", 1, 1, [](A a) { return each_text(a, folder_name); }},
    Function{"stem", 1, 1, [](A a) { return each_text(a, stem); }},
    Function{"raw", 1, 1, [](A a) { return each_text(a, Value::raw); }},
    Function{"glob", 1, 1, nullptr, HostFunction::glob},
    Function{"size", 1, 1, nullptr, HostFunction::size},
    Function{"exists", 1, 1, nullptr, HostFunction::exists},
    Function{"read", 1, 1, nullptr, HostFunction::read},
    Function{"json_file", 1, 1, nullptr, HostFunction::json_file},
    Function{"list_file", 1, 1, nullptr, HostFunction::list_file},
    Function{"learn", 1, 17, nullptr, HostFunction::learn},
};

}  // namespace

const Function* find_function(std::string_view name) {
  const auto found =
      std::find_if(functions.begin(), functions.end(), [&](const Function& f) { return f.name == name; });
  return found == functions.end() ? nullptr : &*found;
}

std::vector<std::string> function_names() {
  std::vector<std::string> names;
  for (const Function& function : functions) names.emplace_back(function.name);
  return names;
}

}  // namespace stint::expr
