#include "functions.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "operators.hpp"
#include "stint/expr/readings.hpp"

namespace stint::expr {
namespace {

using Kind = Value::Kind;

std::vector<Function> host_functions() {
  return {
      Function{"glob", 1, 1, nullptr, HostFunction::glob},
      Function{"size", 1, 1, nullptr, HostFunction::size},
      Function{"exists", 1, 1, nullptr, HostFunction::exists},
      Function{"read", 1, 2, nullptr, HostFunction::read},
      Function{"json_file", 1, 1, nullptr, HostFunction::json_file},
      Function{"list_file", 1, 1, nullptr, HostFunction::list_file},
      Function{"learn", 1, 17, nullptr, HostFunction::learn},
  };
}

const std::vector<Function>& functions() {
  static const std::vector<Function> all = [] {
    std::vector<Function> joined;
    for (const auto& group : {number_functions(), list_functions(), text_functions(), host_functions()})
      joined.insert(joined.end(), group.begin(), group.end());
    return joined;
  }();
  return all;
}

void flatten_into(const Value& value, Span span, List& flat) {
  require_present(value, span);
  if (flat.size() >= longest_list) refuse_length(span);
  if (!value.is(Kind::list))
    return flat.push_back(value.form() == Value::Form::only_line ? Value::cell(value.as_text()) : value);
  for (const Value& item : value.as_list()) flatten_into(item, span, flat);
}

}  // namespace

const Function* find_function(std::string_view name) {
  const auto found =
      std::find_if(functions().begin(), functions().end(), [&](const Function& f) { return f.name == name; });
  return found == functions().end() ? nullptr : &*found;
}

std::vector<std::string> function_names() {
  std::vector<std::string> names;
  for (const Function& function : functions()) names.emplace_back(function.name);
  return names;
}

List flattened(const Arguments& args) {
  List flat;
  for (std::size_t i = 0; i < args.size(); ++i) flatten_into(args[i], args.node(i).span, flat);
  return flat;
}

const List& Arguments::list(std::size_t position) const {
  if (values_[position].is(Kind::list)) return values_[position].as_list();
  if (values_[position].form() != Value::Form::only_line) refuse(position, "a list");
  return only_lines_.emplace_back(as_items(values_[position])).as_list();
}

std::string Arguments::text(std::size_t position) const {
  return text_of(values_[position], node(position).span);
}

Value Arguments::quantity(std::size_t position) const {
  auto result = as_quantity(values_[position]);
  if (!result) refuse(position, "a number");
  return *result;
}

double Arguments::number(std::size_t position) const {
  const Value result = quantity(position);
  if (result.is(Value::Kind::number)) return result.amount();
  throw ExprError(
      node(position).span,
      fmt::format("`{}` needs a number with no unit, but got {}", call_.function->name, describe(result)),
      std::string(hint_for_plain_number));
}

std::vector<std::string> Arguments::texts(std::size_t position) const {
  std::vector<std::string> result;
  append_texts(values_[position], node(position).span, result);
  return result;
}

void Arguments::refuse(std::size_t position, std::string_view wanted) const {
  throw ExprError(node(position).span, fmt::format("`{}` needs {}, but got {}", call_.function->name, wanted,
                                                   describe(values_[position])));
}

}  // namespace stint::expr
