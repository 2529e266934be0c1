#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "stages.hpp"
#include "stint/base/text.hpp"
#include "stint/base/units.hpp"
#include "stint/expr/evaluate.hpp"
#include "stint/expr/units.hpp"

namespace stint::workflow {
namespace {

using data::TomlNode;
using expr::ExprError;
using expr::Value;

constexpr std::size_t most_loops = 100;

/// A value in some file. Its methods throw ExprError.
struct Item {
  const Document* document;
  const TomlNode* node;
  std::string_view key;

  Span place() const { return document->place(node->span); }
  Span key_place() const { return document->place(node->key_span); }
  bool is_table() const { return node->kind == TomlNode::Kind::table; }
  bool is_array() const { return node->kind == TomlNode::Kind::array; }
  bool is_text() const { return node->scalar.is(Value::Kind::text); }

  [[noreturn]] void refuse(std::string_view wanted, std::string hint) const {
    throw ExprError(
        place(),
        fmt::format("`{}` must be {}, but is {}", printable(key), wanted, expr::describe(node->to_value())),
        std::move(hint));
  }

  std::vector<Item> children() const {
    std::vector<Item> items;
    for (const TomlNode& child : node->children)
      items.push_back({document, &child, is_table() ? child.key : key});
    return items;
  }

  /// An array's items, or else itself.
  std::vector<Item> each() const { return is_array() ? children() : std::vector{*this}; }

  const std::string& text() const {
    if (!is_text()) refuse("text", "put it in quotes");
    return node->scalar.as_text();
  }

  expr::Node expression() const {
    if (!is_text()) return expr::literal(node->to_value(), place());
    return expr::parse_expression(text(), document->locator(*node));
  }

  expr::Node amount(Value::Kind kind) const {
    if (node->kind != TomlNode::Kind::scalar)
      refuse("a number or an expression", "write it as in `4`, or `\"a.b * 2\"`");
    const auto value = expr::read_literal(node->scalar, kind);
    if (value) return expr::literal(*value, place());
    if (key == "gpus" && is_text() && is_identifier(text().substr(0, text().find(':'))) &&
        contains(text(), ":"))
      refuse("a number", "give the type by itself, as in `gpu_type = \"a100\"`");
    return expression();
  }

  expr::Template as_template() const {
    if (is_text()) return expr::parse_template(text(), document->locator(*node));
    if (node->kind != TomlNode::Kind::scalar)
      refuse("text", "write one string; for several lines, use `'''`");
    return {.literals = {expr::scalar_text(node->scalar).value_or("")}, .span = place()};
  }

  std::vector<expr::Template> templates() const {
    std::vector<expr::Template> all;
    for (const Item& item : each()) all.push_back(item.as_template());
    return all;
  }

  int whole_number(int least, std::string hint = "write it as in `3`") const {
    const auto value = expr::read_literal(node->scalar, Value::Kind::number);
    const double number = value ? value->amount() : -1;
    if (!(number >= least && number <= 1e9 && number == std::floor(number))) {
      refuse(fmt::format("a whole number from {}", least), std::move(hint));
    }
    return static_cast<int>(number);
  }

  bool boolean() const {
    if (!node->scalar.is(Value::Kind::boolean)) refuse("true or false", "write it without quotes");
    return node->scalar.as_boolean();
  }

  void require_name(std::string_view of_what) const {
    if (is_identifier(key) && !expr::is_keyword(key)) return;
    throw ExprError(
        key_place(), fmt::format("`{}` cannot be the name of {}", printable(key), of_what),
        "names are used in expressions, so they hold letters, digits and `_`, and are no keyword");
  }
};

// A `let`, path or loop that cannot be parsed still gets its name, or each use would be one more error.

Let read_let(const Item& item, Findings& findings) {
  Let let{std::string(item.key), item.key_place()};
  reporting(findings, [&] {
    item.require_name("a `let`");
    let.expression = item.expression();
  });
  return let;
}

Paths read_paths(const Item& item, Findings& findings) {
  if (!item.is_table())
    return {{{.name_span = item.place(), .templates = item.templates(), .is_list = item.is_array()}}};
  Paths paths;
  for (const Item& entry : item.children()) {
    paths.entries.push_back({std::string(entry.key), entry.key_place(), {}, entry.is_array()});
    reporting(findings, [&] { paths.entries.back().templates = entry.templates(); });
  }
  return paths;
}

expr::Loop read_loop(const Item& clause, Findings& findings) {
  if (!clause.is_text()) clause.refuse("`\"NAME in LIST\"`", "write it as in `foreach = \"x in [1, 2, 3]\"`");
  const std::string_view text = trim(clause.text());
  const std::string_view before_in = text.substr(0, text.find(" in "));
  expr::Loop loop{.variable = std::string(before_in.substr(before_in.rfind(' ') + 1)),
                  .variable_span = clause.place()};
  reporting(findings,
            [&] { loop = expr::parse_loop(clause.text(), clause.document->locator(*clause.node)); });
  return loop;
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

void read_loops(const Item& item, Step& step, Findings& findings) {
  if (item.each().size() > most_loops)
    item.refuse(fmt::format("at most {} loops", most_loops), "loop over a list of tables");
  for (const Item& clause : item.each()) step.loops.push_back(read_loop(clause, findings));
}

void read_after(const Item& item, bool is_default, Step& step) {
  for (const Item& entry : item.each()) {
    expr::Node node = entry.expression();
    if (node.kind != expr::Node::Kind::name && node.kind != expr::Node::Kind::select) {
      entry.refuse("a step or a selector", "write `after = \"a\"`, or `after = [\"a\", \"b[x = 1]\"]`");
    }
    if (!is_default || node.name != step.name) step.after.push_back(std::move(node));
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

class StepReader {
 public:
  StepReader(const std::vector<KeyTable>& tables, Findings& findings)
      : tables_(tables), findings_(findings) {}

  /// Calls `read` with the strongest value of the key, if it has one.
  void key(std::string_view name, const std::function<void(const Item&)>& read) const {
    for (const KeyTable& source : tables_) {
      if (const TomlNode* node = source.table->find(name)) {
        return reporting(findings_, [&] { read({source.document, node, name}); });
      }
    }
  }

  /// Calls `read` with the strongest value of each entry of a table, so that defaults add to it.
  void entries(std::string_view name, const std::function<void(const Item&)>& read) const {
    std::vector<std::string_view> seen;
    for (const KeyTable& source : tables_) {
      const TomlNode* table = findings_.table(*source.document, *source.table, name);
      if (table == nullptr) continue;
      for (const Item& entry : Item{source.document, table, name}.children()) {
        if (std::find(seen.begin(), seen.end(), entry.key) != seen.end()) continue;
        seen.push_back(entry.key);
        reporting(findings_, [&] { read(entry); });
      }
    }
  }

  bool is_own(std::string_view name) const { return tables_.front().table->find(name) != nullptr; }

 private:
  const std::vector<KeyTable>& tables_;
  Findings& findings_;
};

void read_work(const StepReader& reader, Step& step, Findings& findings) {
  reader.key("run", [&](const Item& item) { read_script(item, step); });
  reader.key("foreach", [&](const Item& item) { read_loops(item, step, findings); });
  reader.entries("let", [&](const Item& item) { step.lets.push_back(read_let(item, findings)); });
  reader.key("when", [&](const Item& item) { step.when = item.expression(); });
  reader.key("after", [&](const Item& item) { read_after(item, !reader.is_own("after"), step); });
  reader.key("inputs", [&](const Item& item) { step.inputs = read_paths(item, findings); });
  reader.key("outputs", [&](const Item& item) { step.outputs = read_paths(item, findings); });
  reader.key("temp", [&](const Item& item) { read_temp(item, step); });
  reader.key("result", [&](const Item& item) { step.result = item.as_template(); });
  reader.entries("env", [&](const Item& item) {
    if (!is_identifier(item.key)) item.require_name("an environment variable");
    step.env.emplace_back(item.key, item.as_template());
  });
  reader.key("modules", [&](const Item& item) { step.modules = item.templates(); });
  reader.key("conda", [&](const Item& item) { step.conda = item.as_template(); });
  reader.key("container", [&](const Item& item) { step.container = item.as_template(); });
}

void read_request(const StepReader& reader, const Settings& settings, Step& step) {
  for (std::size_t i = 0; i < amount_keys.size(); ++i) {
    reader.key(amount_keys[i],
               [&](const Item& item) { step.amounts[i] = item.amount(kind_of(static_cast<Amount>(i))); });
  }
  for (std::size_t i = 0; i < choice_keys.size(); ++i) {
    const auto given = settings.step_defaults.find(std::string(choice_keys[i]));
    if (given != settings.step_defaults.end() && !reader.is_own(choice_keys[i])) {
      step.choices[i].literals = {given->second};
    } else {
      reader.key(choice_keys[i], [&](const Item& item) { step.choices[i] = item.as_template(); });
    }
  }
  reader.key("sbatch_args", [&](const Item& item) { step.sbatch_args = item.templates(); });
}

void read_policy(const StepReader& reader, Step& step) {
  reader.key("max_parallel", [&](const Item& item) { step.max_parallel = item.amount(Value::Kind::number); });
  reader.entries("uses", [&](const Item& item) {
    step.uses.push_back({std::string(item.key), item.key_place(), item.amount(Value::Kind::number)});
  });
  reader.key("retries", [&](const Item& item) { step.retries = item.whole_number(0); });
  reader.key("max_failures", [&](const Item& item) { step.max_failures = item.whole_number(0); });
  reader.key("resume", [&](const Item& item) { step.resume = item.whole_number(0); });
  reader.key("pack", [&](const Item& item) {
    const bool is_automatic = item.is_text() && item.text() == "auto";
    step.pack =
        is_automatic ? Step::automatic_pack : item.whole_number(1, "write it as in `20`, or `\"auto\"`");
  });
  reader.key("reuse", [&](const Item& item) { step.reuse = item.boolean(); });
  reader.key("local", [&](const Item& item) { step.local = item.boolean(); });
}

}  // namespace

std::vector<std::string> step_keys() {
  std::vector<std::string> keys{"run",    "foreach", "let",    "when", "after",
                                "inputs", "outputs", "result", "env"};
  keys.insert(keys.end(), amount_keys.begin(), amount_keys.end());
  keys.insert(keys.end(), choice_keys.begin(), choice_keys.end());
  keys.insert(keys.end(), {"temp", "sbatch_args", "max_parallel", "uses", "retries", "max_failures", "resume",
                           "pack", "reuse", "local", "modules", "conda", "container"});
  return keys;
}

std::vector<Let> read_lets(const Document& document, const TomlNode& table, Findings& findings) {
  std::vector<Let> lets;
  for (const Item& item : Item{&document, &table, "let"}.children()) {
    lets.push_back(read_let(item, findings));
  }
  return lets;
}

Step read_step(const std::vector<KeyTable>& tables, const Settings& settings, Findings& findings) {
  const Item own{tables.front().document, tables.front().table, tables.front().table->key};
  Step step{.name = own.node->key, .name_span = own.key_place()};
  reporting(findings, [&] { own.require_name("a step"); });
  findings.refuse_unknown_keys(*own.document, *own.node, step_keys(),
                               fmt::format("step `{}`", printable(step.name)));

  const StepReader reader(tables, findings);
  read_work(reader, step, findings);
  read_request(reader, settings, step);
  read_policy(reader, step);
  return step;
}

}  // namespace stint::workflow
