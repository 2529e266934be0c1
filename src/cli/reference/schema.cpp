#include <fmt/core.h>

#include "../terminal.hpp"
#include "reference.hpp"
#include "stint/data/read.hpp"
#include "stint/workflow/keys.hpp"

namespace stint::cli {
namespace {

using expr::Value;

Value schema_of(const workflow::ValueType& type) { return data::parse(type.schema, "type.json"); }

Value described(const Value& schema, std::string_view help, std::string_view fallback = {}) {
  expr::Table fields = schema.as_table();
  const std::string ending = fallback.empty() ? "" : fmt::format(" The default is `{}`.", fallback);
  fields.set("description", Value::text(without_links(help) + ending));
  return Value::table(std::move(fields));
}

Value schema_of(const workflow::Table& table) {
  expr::Table keys;
  for (const workflow::Key& key : table.keys)
    keys.set(std::string(key.name), described(schema_of(key.type), key.help, key.fallback));
  Value own = object(
      {{"type", Value::text("object")},
       {"properties", Value::table(std::move(keys))},
       {"additionalProperties", table.other_keys ? schema_of(*table.other_keys) : Value::boolean(false)}});
  if (table.entry.empty()) return own;
  return object({{"type", Value::text("object")},
                 {"propertyNames", object({{"pattern", Value::text("^[A-Za-z_][A-Za-z0-9_]*$")}})},
                 {"additionalProperties", own}});
}

}  // namespace

std::string workflow_schema() {
  expr::Table tables;
  for (const workflow::Table& table : workflow::tables()) {
    if (table.files != workflow::Table::Files::site)
      tables.set(std::string(table.name), described(schema_of(table), table.help));
  }
  return data::to_json(object({{"$schema", Value::text("http://json-schema.org/draft-07/schema#")},
                               {"title", Value::text("stint.toml")},
                               {"description", Value::text("A workflow for stint. See stint.toml(5).")},
                               {"type", Value::text("object")},
                               {"additionalProperties", Value::boolean(false)},
                               {"properties", Value::table(std::move(tables))}})) +
         "\n";
}

}  // namespace stint::cli
