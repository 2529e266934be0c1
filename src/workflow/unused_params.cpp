// Refuses a `--set` or `--params` that nothing uses, since the run would silently use the defaults.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "stages.hpp"
#include "stint/base/text.hpp"

namespace stint::workflow {
namespace {

using expr::Node;
using expr::Value;

/// The names that lead from `params` to this node, if it is nothing more than such a path.
std::optional<std::vector<std::string>> path_of(const Node& node) {
  if (node.kind == Node::Kind::name && meaning_of(node) == Meaning::params) return std::vector<std::string>();
  const bool has_fixed_key = node.kind == Node::Kind::index && node.children[1].kind == Node::Kind::literal &&
                             node.children[1].value.is(Value::Kind::text);
  auto path = has_fixed_key || node.kind == Node::Kind::field ? path_of(node.children[0]) : std::nullopt;
  if (path) path->push_back(has_fixed_key ? node.children[1].value.as_text() : node.name);
  return path;
}

/// Missing unless `holder` is a table with exactly this key.
Value entry_of(const Value& holder, std::string_view key) {
  if (!holder.is(Value::Kind::table)) return {};
  const auto& table = holder.as_table();
  const Value* found = table.find(key);
  return found == nullptr ? Value() : *found;
}

std::vector<std::string> keys_of(const Value& value) {
  return value.is(Value::Kind::table) ? value.as_table().names() : std::vector<std::string>();
}

bool has(const std::vector<std::string>& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

/// The key that an expression's `name` finds, which may be in another letter case.
std::string key_found(const Value& holder, const std::string& name) {
  const std::vector<std::string> keys = keys_of(holder);
  const auto found = std::find_if(keys.begin(), keys.end(),
                                  [&](const std::string& key) { return to_lower(key) == to_lower(name); });
  return has(keys, name) || found == keys.end() ? name : *found;
}

/// What the expressions read of one parameter, or of all.
struct Usage {
  bool is_whole = false;  ///< It is used as it is, so any key in it may matter.
  std::map<std::string, Usage, std::less<>> fields;

  void collect(const Node& node, const Value& params) {
    const auto path = path_of(node);
    if (!path) {
      for (const Node& child : node.children) collect(child, params);
      return;
    }
    Usage* usage = this;
    Value value = params;
    for (auto name = path->begin(); name != path->end() && !value.is(Value::Kind::list); ++name) {
      const std::string key = key_found(value, *name);
      usage = &usage->fields[key];
      value = entry_of(value, key);
    }
    usage->is_whole = true;
  }

  const Usage& within(std::string_view key) const {
    static const Usage none;
    const auto found = fields.find(key);
    return found == fields.end() ? none : found->second;
  }

  std::vector<std::string> names() const {
    std::vector<std::string> all;
    for (const auto& field : fields) all.push_back(field.first);
    return all;
  }

  /// The names that are read, and those that [params] declares at this level.
  std::vector<std::string> names_and(const Value& declared) const {
    std::vector<std::string> all = names();
    for (std::string& key : keys_of(declared)) all.push_back(std::move(key));
    return all;
  }
};

void refuse_misspelling(std::string_view source, std::string_view key, std::string_view meant,
                        Findings& findings) {
  findings.error(
      {},
      fmt::format("`{}` gives `{}`, which this workflow neither declares nor names", printable(source),
                  printable(key)),
      fmt::format("did you mean `{}`? If it is another parameter, declare it in [params]", printable(meant)));
}

void check_setting(std::string_view key, const Usage& all, Value declared, Findings& findings) {
  const Usage* usage = &all;
  bool is_used_whole = false;
  for (const std::string_view part : split(key, '.')) {
    is_used_whole |= usage->is_whole;
    if (!is_used_whole && !usage->fields.contains(part)) {
      return findings.error(
          {}, fmt::format("`--set` gives `{}`, which this workflow does not use", printable(key)),
          usage->fields.empty() ? "no expression names `params`" : suggest(part, usage->names(), "it uses"));
    }
    const std::vector<std::string> known = usage->names_and(declared);
    if (const std::string meant = has(known, part) ? "" : misspelt_name(part, known); !meant.empty())
      return refuse_misspelling("--set", key, meant, findings);
    usage = &usage->within(part);
    declared = entry_of(declared, part);
  }
}

/// A file may serve other programs too, so an unused key is a mistake only if it resembles one that the file
/// leaves out.
void check_keys(const Override& file, const std::string& prefix, const Value& given, const Usage& usage,
                const Value& declared, Findings& findings) {
  // A file replaces a declared table, whose keys may have been mere sample data.
  const bool holds_data = usage.is_whole && !prefix.empty();
  const std::vector<std::string> known = usage.names_and(holds_data ? Value() : declared);
  const std::vector<std::string> keys = keys_of(given);
  std::vector<std::string> left_out = known;
  std::erase_if(left_out, [&](const std::string& name) { return has(keys, name); });
  for (const std::string& key : keys) {
    if (usage.fields.contains(key)) {
      check_keys(file, prefix + key + ".", entry_of(given, key), usage.within(key), entry_of(declared, key),
                 findings);
    } else if (const std::string meant = has(known, key) ? "" : misspelt_name(key, left_out);
               !meant.empty()) {
      refuse_misspelling(file.file, prefix + key, meant, findings);
    }
  }
}

void check_file(const Override& file, const Usage& usage, const Value& declared, Findings& findings) {
  expr::Table given;
  merge_file(given, file);
  const std::vector<std::string> keys = given.names();
  const std::size_t reported = findings.reported();
  check_keys(file, "", Value::table(std::move(given)), usage, declared, findings);
  const auto is_used = [&](const std::string& key) { return usage.is_whole || usage.fields.contains(key); };
  if (keys.empty() || findings.reported() > reported || std::any_of(keys.begin(), keys.end(), is_used))
    return;
  findings.error(
      {},
      fmt::format("this workflow uses nothing of `{}`, which gives `params.{}`{}", printable(file.file),
                  printable(keys.front()), keys.size() > 1 ? " and more" : ""),
      usage.fields.empty() ? "no expression names `params`"
                           : "a sheet or list is named after its file; " +
                                 suggest(keys.front(), usage.names(), "the workflow uses"));
}

}  // namespace

void check_overrides(const Workflow& workflow, const expr::Table& declared,
                     const std::vector<Override>& overrides, Findings& findings) {
  if (overrides.empty()) return;
  Usage usage;
  for (const Let& let : workflow.lets) usage.collect(let.expression, workflow.params);
  for (const Step& step : workflow.steps)
    for_each_expression(step,
                        [&](const Node& node, Role, std::size_t) { usage.collect(node, workflow.params); });
  const Value defaults = Value::table(declared);
  for (const Override& given : overrides) {
    if (given.file.empty()) {
      check_setting(key_of(given), usage, defaults, findings);
    } else {
      check_file(given, usage, defaults, findings);
    }
  }
}

}  // namespace stint::workflow
