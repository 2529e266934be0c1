#include "step_reader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "rows.hpp"
#include "stages.hpp"
#include "stint/base/text.hpp"
#include "stint/expr/evaluate.hpp"

namespace stint::workflow {
namespace {

using expr::ExprError;
using expr::Value;

constexpr std::size_t most_loops = 100;

// A `let`, path or loop that cannot be parsed keeps its name, so that each use of it is not one more error.

expr::Loop read_loop(const Item& clause) {
  if (!clause.is_text()) clause.refuse("`\"NAME in LIST\"`", "write it as in `foreach = \"x in [1, 2, 3]\"`");
  const std::string_view text = trim(clause.text());
  const std::string_view before_in = text.substr(0, text.find(" in "));
  expr::Loop loop{.variable = std::string(before_in.substr(before_in.rfind(' ') + 1)),
                  .variable_span = clause.place()};
  reporting(*clause.findings,
            [&] { loop = expr::parse_loop(clause.text(), clause.document->locator(*clause.node)); });
  return loop;
}

}  // namespace

Let read_named_expression(const Item& entry) {
  Let let{std::string(entry.key), entry.key_place()};
  reporting(*entry.findings, [&] { let.expression = entry.expression(); });
  return let;
}

Let read_let(const Item& entry) {
  reporting(*entry.findings, [&] { entry.require_name("a `let`"); });
  return read_named_expression(entry);
}

Paths read_paths(const Item& item) {
  if (!item.is_table())
    return {{{.name_span = item.place(), .templates = item.templates(), .is_list = item.is_array()}}};
  Paths paths;
  for (const Item& entry : item.children()) {
    paths.entries.push_back({std::string(entry.key), entry.key_place(), {}, entry.is_array()});
    reporting(*item.findings, [&] { paths.entries.back().templates = entry.templates(); });
  }
  return paths;
}

void read_script(const Item& item, Step& step) {
  step.run = item.as_template();
  item.text();  // Refuses a number or a boolean too.
  std::vector<bool> is_raw;
  for (const expr::Node& hole : step.run->holes)
    is_raw.push_back(hole.function != nullptr && hole.function->name == "raw");
  try {
    step.script.emplace(step.run->literals, std::move(is_raw));
  } catch (const shell::HoleError& error) {
    throw ExprError(step.run->holes.at(error.hole).span, error.what(), error.hint());
  }
}

void read_loops(const Item& item, Step& step) {
  if (item.each().size() > most_loops)
    item.refuse(fmt::format("at most {} loops", most_loops), "loop over a list of tables");
  for (const Item& clause : item.each()) step.loops.push_back(read_loop(clause));
}

void read_after(const Item& item, Step& step) {
  for (const Item& entry : item.each()) {
    expr::Node node = entry.expression();
    if (!expr::dotted_name(node) && node.kind != expr::Node::Kind::select) {
      entry.refuse("a step or a selector", "write `after = \"a\"`, or `after = [\"a\", \"b[x = 1]\"]`");
    }
    if (!item.is_inherited || expr::dotted_name(node).value_or(node.name) != step.name)
      step.after.push_back(std::move(node));
  }
}

void read_temp(const Item& item, Step& step) {
  std::vector<Paths::Entry>& outputs = step.outputs.entries;
  if (item.node->scalar.is(Value::Kind::boolean)) {
    for (Paths::Entry& output : outputs) step.has_temp = output.is_temp = item.boolean();
    return;
  }
  std::vector<std::string> names;
  for (const Paths::Entry& output : outputs) names.push_back(output.name);
  for (const Item& name : item.each()) {
    const auto found = std::find(names.begin(), names.end(), name.text());
    if (found == names.end()) {
      throw ExprError(
          name.place(), fmt::format("step `{}` has no output named `{}`", step.name, printable(name.text())),
          names.empty() || names.front().empty()
              ? "name the outputs, as in `outputs = { bam = \"a.bam\" }`, or write `temp = true` for all"
              : suggest(name.text(), names, "its outputs are"));
    }
    step.has_temp = outputs[static_cast<std::size_t>(found - names.begin())].is_temp = true;
  }
}

void read_pack(const Item& item, Step& step) {
  const bool is_automatic = item.is_text() && item.text() == "auto";
  step.pack =
      is_automatic ? Step::automatic_pack : item.whole_number(1, "write it as in `20`, or `\"auto\"`");
}

void read_variable(const Item& entry, Step& step) {
  if (!is_identifier(entry.key)) entry.require_name("an environment variable");
  step.env.emplace_back(entry.key, entry.as_template());
}

void read_use(const Item& entry, Step& step) {
  step.uses.push_back({std::string(entry.key), entry.key_place(), entry.amount(Value::Kind::number)});
}

Step read_step(const std::vector<KeyTable>& tables, const Settings& settings, Findings& findings) {
  const Item own{tables.front().document, tables.front().table, tables.front().table->key};
  Step step{.name = own.node->key, .name_span = own.key_place()};
  reporting(findings, [&] { own.require_name("a step"); });
  read_rows(step_rows(), {tables, settings.step_defaults, findings}, step);
  return step;
}

}  // namespace stint::workflow
