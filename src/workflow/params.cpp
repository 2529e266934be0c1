#include <fmt/core.h>

#include <algorithm>

#include "stages.hpp"
#include "stint/base/files.hpp"
#include "stint/base/text.hpp"
#include "stint/data/read.hpp"
#include "stint/workflow/overrides.hpp"

namespace stint::workflow {
namespace {

using expr::Value;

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

bool replaces(const Override& later, const Override& earlier) {
  if (later.file.empty() != earlier.file.empty()) return false;
  if (!earlier.path.empty()) return later.path == earlier.path;
  if (!later.file.empty()) return absolute_path(later.file) == absolute_path(earlier.file);
  return fmt::format("{}.", key_of(earlier)).starts_with(fmt::format("{}.", key_of(later)));
}

Value content_of(const Override& file) {
  try {
    return data::parse(file.text, file.file);
  } catch (const data::NeedsOption& error) {
    Diagnostic diagnostic = error.diagnostics().front();
    diagnostic.notes.emplace_back("`--params` takes no options; `read()` in the workflow does");
    throw DiagnosticError(std::move(diagnostic));
  }
}

}  // namespace

std::string_view key_of(const Override& setting) {
  const std::size_t equals = setting.text.find('=');
  const std::string_view key = trim(std::string_view(setting.text).substr(0, equals));
  if (equals == std::string::npos || key.empty()) {
    throw Error(fmt::format("`--set {}` is not of the form KEY=VALUE", printable(setting.text)),
                "write it as in `--set width=9000`");
  }
  return key.starts_with("params.") ? key.substr(7) : key;
}

void merge_file(expr::Table& params, const Override& file) {
  Value content = content_of(file);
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

}  // namespace stint::workflow
