#include "paths.hpp"

#include <algorithm>

#include "stint/workflow/home.hpp"

namespace stint::graph {
namespace {

using expr::Value;

bool has_shell_prefix(const Value& value) {
  if (value.is(Value::Kind::text))
    return value.as_text().starts_with('~') || value.as_text().starts_with('$');
  if (value.is(Value::Kind::list))
    return std::any_of(value.as_list().begin(), value.as_list().end(), has_shell_prefix);
  return value.is(Value::Kind::table) &&
         std::any_of(value.as_table().begin(), value.as_table().end(),
                     [](const auto& field) { return has_shell_prefix(field.second); });
}

}  // namespace

std::vector<DeclaredPath> paths_in(const InputLists& lists) {
  std::vector<DeclaredPath> paths;
  for (const auto& list : lists) paths.insert(paths.end(), list->paths.begin(), list->paths.end());
  return paths;
}

Value expand_home(const Value& paths, Span span) {
  if (!has_shell_prefix(paths)) return paths;
  if (paths.is(Value::Kind::list)) {
    expr::List items;
    for (const Value& item : paths.as_list()) items.push_back(expand_home(item, span));
    return Value::list(std::move(items));
  }
  if (paths.is(Value::Kind::table)) {
    expr::Table fields;
    for (const auto& [name, value] : paths.as_table()) fields.set(name, expand_home(value, span));
    return Value::table(std::move(fields));
  }
  return Value::text(expand_home(paths.as_text(), span));
}

std::string expand_home(std::string path, Span span) {
  try {
    return workflow::expand_home(std::move(path));
  } catch (const Error& error) {
    throw expr::ExprError(span, error.what(), error.hint());
  }
}

Value render_paths(const expr::Template& text, expr::Scope& scope) {
  return expand_home(expr::render_items(text, scope), text.span);
}

bool is_about_files(const workflow::Step& step, Span place) {
  const auto is_here = [&](Span span) { return span.begin == place.begin && span.end == place.end; };
  for (const workflow::Paths* key : {&step.inputs, &step.outputs}) {
    for (const workflow::Paths::Entry& entry : key->entries) {
      for (const expr::Template& text : entry.templates) {
        if (is_here(text.span)) return true;
      }
    }
  }
  return is_here(step.name_span) || (step.result && is_here(step.result->span));
}

}  // namespace stint::graph
