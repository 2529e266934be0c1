#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "stages.hpp"
#include "stint/base/files.hpp"
#include "stint/base/text.hpp"
#include "stint/data/read.hpp"
#include "stint/workflow/overrides.hpp"

namespace stint::workflow {
namespace {

using expr::Value;

std::string_view key_of(const Override& setting) {
  const std::size_t equals = setting.text.find('=');
  const std::string_view key = trim(std::string_view(setting.text).substr(0, equals));
  if (equals == std::string::npos || key.empty()) {
    throw Error(fmt::format("`--set {}` is not of the form KEY=VALUE", printable(setting.text)),
                "write it as in `--set width=9000`");
  }
  return key.starts_with("params.") ? key.substr(7) : key;
}

/// A copy of `target` with `value` at `path`. Tables on the way are made, and a number picks a list's item.
Value with_value(const Value& target, std::span<const std::string_view> path, const Value& value,
                 std::string_view key) {
  if (path.empty()) return value;
  const double position = parse_number(path.front()).value_or(-1);
  if (target.is(Value::Kind::list) && position >= 0 &&
      position < static_cast<double>(target.as_list().size())) {
    expr::List items = target.as_list();
    Value& item = items[static_cast<std::size_t>(position)];
    item = with_value(item, path.subspan(1), value, key);
    return Value::list(std::move(items));
  }
  if (!target.is(Value::Kind::table) && !target.is(Value::Kind::missing)) {
    throw Error(fmt::format("`--set {}` looks for `{}` in {}", printable(key), printable(path.front()),
                            expr::describe(target)),
                "a dot reaches into a table, or with a number, into a list");
  }
  expr::Table fields = target.is(Value::Kind::table) ? target.as_table() : expr::Table();
  const Value* old = fields.find(path.front());
  fields.set(std::string(path.front()),
             with_value(old != nullptr ? *old : Value(), path.subspan(1), value, key));
  return Value::table(std::move(fields));
}

void merge_file(expr::Table& params, const Override& file) {
  Value content = data::parse(file.text, file.file);
  if (content.is(Value::Kind::missing)) return;
  if (!content.is(Value::Kind::table)) {
    const std::string_view name = name_of(file.file);
    return params.set(std::string(name.substr(0, name.rfind('.'))), content);
  }
  const Value* section = content.as_table().find("params");
  if (section != nullptr && section->is(Value::Kind::table) && content.as_table().size() == 1)
    content = Value(*section);
  for (const auto& [name, value] : content.as_table()) params.set(name, value);
}

/// What the workflow's expressions name.
struct Uses {
  std::set<std::string, std::less<>> parameters;
  std::set<std::string, std::less<>> fields;  ///< Of anything, since a table may be passed through a loop.
  bool needs_all = false;                     ///< `params` is used whole.

  void collect(const expr::Node& node) {
    const auto is_params = [](const expr::Node& part) {
      return part.kind == expr::Node::Kind::name && meaning_of(part) == Meaning::params;
    };
    if (node.kind == expr::Node::Kind::field) {
      const bool is_parameter = is_params(node.children[0]);
      (is_parameter ? parameters : fields).insert(node.name);
      if (is_parameter) return;
    }
    needs_all |= is_params(node);
    for (const expr::Node& child : node.children) collect(child);
  }
};

void check_setting(std::string_view key, const Value& params, const Uses& uses, Findings& findings) {
  const auto path = split(key, '.');
  const std::string message =
      fmt::format("`--set` gives `{}`, which this workflow does not use", printable(key));
  if (!uses.parameters.contains(path[0])) {
    const std::vector<std::string> known(uses.parameters.begin(), uses.parameters.end());
    if (!nearest(path[0], known).empty()) return findings.error({}, message, suggest(path[0], known, ""));
    return findings.warn({}, message, suggest(path[0], known, "its parameters are"));
  }
  // A table may be used whole, so only a near miss of a field that is named tells of a slip.
  const Value* table = params.as_table().find(path[0]);
  for (std::size_t i = 1; i < path.size() && table != nullptr && table->is(Value::Kind::table); ++i) {
    std::vector<std::string> named = table->as_table().names();
    std::erase_if(named, [&](const std::string& name) { return !uses.fields.contains(name); });
    if (!uses.fields.contains(path[i]) && !nearest(path[i], named).empty())
      return findings.warn({}, fmt::format("`--set` gives `{}`, which no expression names", printable(key)),
                           suggest(path[i], named, ""));
    table = table->as_table().find(path[i]);
  }
}

/// A file may serve other programs too, so this warns only of a near miss of a parameter that it leaves out.
void check_file(const Override& file, const Uses& uses, Findings& findings) {
  expr::Table given;
  merge_file(given, file);
  std::vector<std::string> left_out(uses.parameters.begin(), uses.parameters.end());
  std::erase_if(left_out, [&](const std::string& name) { return given.find(name) != nullptr; });
  for (const auto& field : given) {
    if (uses.parameters.contains(field.first) || nearest(field.first, left_out).empty()) continue;
    findings.warn({},
                  fmt::format("`{}` gives `{}`, which this workflow does not use", printable(file.file),
                              printable(field.first)),
                  suggest(field.first, left_out, ""));
  }
}

bool replaces(const Override& later, const Override& earlier) {
  if (later.file.empty() != earlier.file.empty()) return false;
  if (!later.file.empty()) return absolute_path(later.file) == absolute_path(earlier.file);
  return fmt::format("{}.", key_of(earlier)).starts_with(fmt::format("{}.", key_of(later)));
}

}  // namespace

std::vector<Override> dropped_overrides(const std::vector<Override>& before,
                                        const std::vector<Override>& now) {
  std::vector<Override> dropped = before;
  std::erase_if(dropped, [&](const Override& earlier) {
    return std::any_of(now.begin(), now.end(),
                       [&](const Override& later) { return replaces(later, earlier); });
  });
  return dropped;
}

Value apply_overrides(expr::Table params, const std::vector<Override>& overrides) {
  for (const Override& file : overrides) {
    if (!file.file.empty()) merge_file(params, file);
  }
  Value result = Value::table(std::move(params));
  for (const Override& setting : overrides) {
    if (!setting.file.empty()) continue;
    const std::string_view key = key_of(setting);
    const auto path = split(key, '.');
    if (path.size() > data::deepest_nesting)
      throw Error(fmt::format("`--set {}` nests too deeply", printable(key, 40)));
    const std::string_view text = std::string_view(setting.text).substr(setting.text.find('=') + 1);
    result =
        with_value(result, path, data::parse_setting(text, fmt::format("--set {}", printable(key))), key);
  }
  return result;
}

void check_overrides(const Workflow& workflow, const expr::Table& declared,
                     const std::vector<Override>& overrides, Findings& findings) {
  if (overrides.empty()) return;
  Uses uses;
  for (const Let& let : workflow.lets) uses.collect(let.expression);
  for (const Step& step : workflow.steps) {
    for_each_expression(step, [&](const expr::Node& node, Role, std::size_t) { uses.collect(node); });
  }
  if (uses.needs_all) return;
  for (const auto& field : declared) uses.parameters.insert(field.first);
  for (const Override& setting : overrides) {
    if (setting.file.empty()) {
      check_setting(key_of(setting), workflow.params, uses, findings);
    } else {
      check_file(setting, uses, findings);
    }
  }
}

}  // namespace stint::workflow
