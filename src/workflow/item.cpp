#include "item.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "stages.hpp"
#include "stint/base/text.hpp"
#include "stint/expr/units.hpp"

namespace stint::workflow {

using data::TomlNode;
using expr::ExprError;
using expr::Value;

std::vector<Item> Item::children() const {
  std::vector<Item> items;
  for (const TomlNode& child : node->children)
    items.push_back({document, &child, is_table() ? child.key : key, findings, is_inherited});
  return items;
}

const std::string& Item::text() const {
  if (!is_text()) refuse("text", "put it in quotes");
  return node->scalar.as_text();
}

bool Item::boolean() const {
  if (!node->scalar.is(Value::Kind::boolean)) refuse("true or false", "write it without quotes");
  return node->scalar.as_boolean();
}

int Item::whole_number(int least, std::string hint) const {
  const auto value = expr::read_literal(node->scalar, Value::Kind::number);
  const double number = value ? value->amount() : -1;
  if (!(number >= least && number <= 1e9 && number == std::floor(number)))
    refuse(fmt::format("a whole number from {}", least), std::move(hint));
  return static_cast<int>(number);
}

expr::Node Item::expression() const {
  if (!is_text() || document == nullptr) return expr::literal(node->to_value(), place());
  return expr::parse_expression(text(), document->locator(*node));
}

expr::Node Item::amount(Value::Kind kind) const {
  if (node->kind != TomlNode::Kind::scalar)
    refuse("a number or an expression", "write it as in `4`, or `\"a.b * 2\"`");
  if (const auto value = expr::read_literal(node->scalar, kind)) return expr::literal(*value, place());
  if (key == "gpus" && is_text() && is_identifier(text().substr(0, text().find(':'))) &&
      contains(text(), ":"))
    refuse("a number", "give the type by itself, as in `gpu_type = \"a100\"`");
  return expression();
}

expr::Template Item::as_template() const {
  if (is_text() && document != nullptr) return expr::parse_template(text(), document->locator(*node));
  if (node->kind != TomlNode::Kind::scalar) refuse("text", "write one string; for several lines, use `'''`");
  return {.literals = {expr::scalar_text(node->scalar).value_or("")}, .span = place()};
}

std::vector<expr::Template> Item::templates() const {
  std::vector<expr::Template> all;
  for (const Item& item : each()) all.push_back(item.as_template());
  return all;
}

void Item::require_name(std::string_view of_what) const {
  if (is_identifier(key) && !expr::is_keyword(key)) return;
  throw ExprError(key_place(), fmt::format("`{}` cannot be the name of {}", printable(key), of_what),
                  "names are used in expressions, so they hold letters, digits and `_`, and are no keyword");
}

void Item::refuse(std::string_view wanted, std::string hint) const {
  throw ExprError(
      place(),
      fmt::format("`{}` must be {}, but is {}", printable(key), wanted, expr::describe(node->to_value())),
      std::move(hint));
}

void KeyValues::read(const Key& key, const std::function<void(const Item&)>& use) const {
  const auto use_item = [&](const Item& item) { reporting(findings, [&] { use(item); }); };
  const auto use_text = [&](std::string_view text) {
    const TomlNode node{.kind = TomlNode::Kind::scalar, .scalar = Value::text(std::string(text))};
    use_item({nullptr, &node, key.name, &findings});
  };
  const auto flag = key.flag ? flags.find(std::string(key.name)) : flags.end();
  std::vector<std::string_view> seen;
  for (const KeyTable& source : tables) {
    if (source.is_from_outside && key.stays_in_file) continue;
    const TomlNode* node = key.type.is_merged ? findings.table(*source.document, *source.table, key.name)
                                              : source.table->find(key.name);
    if (node == nullptr && flag != flags.end()) return use_text(flag->second);
    if (node == nullptr) continue;
    const Item item{source.document, node, key.name, &findings, &source != &tables.front()};
    if (!key.type.is_merged) return use_item(item);
    for (const Item& entry : item.children()) {
      if (std::find(seen.begin(), seen.end(), entry.key) != seen.end()) continue;
      seen.push_back(entry.key);
      use_item(entry);
    }
  }
  if (!key.fallback.empty()) use_text(key.fallback);
}

}  // namespace stint::workflow
