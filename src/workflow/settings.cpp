// Finds the strongest source of each setting.
#include "stint/workflow/settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "rows.hpp"
#include "setting_reader.hpp"
#include "stages.hpp"
#include "stint/base/files.hpp"
#include "stint/base/host.hpp"
#include "stint/base/text.hpp"
#include "stint/workflow/workflow.hpp"

namespace stint::workflow {
namespace {

using expr::Value;

constexpr std::array<std::string_view, 3> executor_words{"slurm", "local", "allocation"};

/// A value, and enough about where it was given to point at it.
struct Given {
  Value value;
  std::string origin;
  Diagnostic place;
  bool is_typed = false;  ///< It comes from a flag or a variable.
};

Given typed(const std::string& name, const std::string& text) {
  const SourceFile line{name.starts_with('-') ? "command line" : "environment", name + "=" + text};
  return {Value::text(text), name, diagnose(line, {name.size() + 1, line.text.size()}, ""), true};
}

Given written(const Document& document, const data::TomlNode& node) {
  Diagnostic place = diagnose(document.source, node.span, "");
  return {node.to_value(), fmt::format("{}:{}", place.file, place.line), place};
}

const data::TomlNode* find_in(const Document& document, std::string_view section, std::string_view key) {
  const data::TomlNode* table = document.root.find(section);
  return table == nullptr ? nullptr : table->find(key);
}

Settings::Entry* find_entry(Settings& settings, std::string_view table, std::string_view key) {
  for (Settings::Entry& entry : settings.entries) {
    if (entry.section == table && entry.key == key) return &entry;
  }
  return nullptr;
}

/// The value that wins: a flag, a variable, the files in their order, and then the default.
std::optional<Given> first_value(const Table& table, const Key& key, const Flags& flags,
                                 const SettingFiles& files) {
  if (key.flag) {
    if (const auto flag = flags.find(std::string(key.name)); flag != flags.end())
      return typed(flag_of(key.name), flag->second);
    for (const std::string& name : {variable_of(key.name), std::string(key.other_variable)}) {
      if (const auto text = environment_variable(name.c_str())) return typed(name, *text);
    }
  }
  for (const Document* document : files.files) {
    if (key.is_for_site && document != files.site) continue;
    if (const auto* node = find_in(*document, table.name, key.name)) return written(*document, *node);
  }
  if (key.fallback.empty()) return std::nullopt;
  return Given{Value::text(std::string(key.fallback)), "default"};
}

/// Each value that a budget has, from the highest down, so that all are checked and the lowest stays.
std::vector<Given> budget_values(const Table& table, const Key& key, const SettingFiles& files) {
  std::vector<Given> values;
  for (const Document* document : files.budgets) {
    if (const auto* node = find_in(*document, table.name, key.name))
      values.push_back(written(*document, *node));
  }
  std::sort(values.begin(), values.end(), [](const Given& a, const Given& b) {
    return parse_number(text_of(a.value)) > parse_number(text_of(b.value));
  });
  return values;
}

/// Fills in Settings, with an entry for each value that it takes.
class Resolver {
 public:
  Resolver(const Flags& flags, const SettingFiles& files, Findings& findings)
      : flags_(flags), files_(files), findings_(findings) {}

  Settings resolve() && {
    for (const Table& table : tables()) {
      for (const auto& row : setting_rows(table.name)) add_setting(table, row);
      if (table.name == "defaults") add_step_defaults(table);
      if (table.name == "limits") add_pools(table);
    }
    return std::move(settings_);
  }

 private:
  void add_setting(const Table& table, const Row<ReadSetting>& row) {
    add_entry(table, row.name).unit = row.type.unit;
    if (table.files == Table::Files::site) {
      for (const Given& given : budget_values(table, row, files_)) apply(given, row.read);
    } else if (const auto given = first_value(table, row, flags_, files_)) {
      apply(*given, row.read);
    }
  }

  /// Steps read [defaults] themselves, so only what a flag or a variable gives is stored.
  void add_step_defaults(const Table& table) {
    const auto unchanged = [](const Value& value, Settings&) { return value; };
    for (const Key& key : table.keys) {
      if (!key.flag) continue;
      add_entry(table, key.name);
      const auto given = first_value(table, key, flags_, files_);
      if (given) apply(*given, unchanged);
      if (given && given->is_typed) settings_.step_defaults[std::string(key.name)] = given->value.as_text();
    }
    add_other_keys(table, unchanged);
  }

  void add_pools(const Table& table) {
    add_other_keys(table, [](const Value& value, Settings& settings) {
      return read_limit(value, settings.entries.back().key, settings.limits);
    });
  }

  /// Adds the keys in the files that have no entry yet.
  void add_other_keys(const Table& table, const std::function<ReadSetting>& read) {
    for (const Document* document : files_.files) {
      const data::TomlNode* nodes = findings_.table(*document, document->root, table.name);
      if (nodes == nullptr) continue;
      for (const data::TomlNode& node : nodes->children) {
        if (find_entry(settings_, table.name, node.key) != nullptr) continue;
        add_entry(table, node.key);
        apply(written(*document, node), read);
      }
    }
  }

  Settings::Entry& add_entry(const Table& table, std::string_view key) {
    settings_.entries.push_back({std::string(table.name), std::string(key), {}, "default"});
    return settings_.entries.back();
  }

  /// Gives the newest entry its value.
  void apply(Given given, const std::function<ReadSetting>& read) {
    Settings::Entry& entry = settings_.entries.back();
    entry.origin = given.origin;
    try {
      entry.value = read(given.value, settings_);
    } catch (const Error& error) {
      given.place.message = dynamic_cast<const WrongValue*>(&error) == nullptr
                                ? error.what()
                                : fmt::format("`{}` must be {}, but is {}", entry.key, error.what(),
                                              expr::describe(given.value));
      given.place.hint = error.hint();
      findings_.add(std::move(given.place));
    }
  }

  const Flags& flags_;
  const SettingFiles& files_;
  Findings& findings_;
  Settings settings_;
};

void warn_of_site_keys(const Document& document, Findings& findings) {
  for (const Table& table : tables()) {
    for (const Key& key : table.keys) {
      const data::TomlNode* node = key.is_for_site ? find_in(document, table.name, key.name) : nullptr;
      if (node == nullptr) continue;
      findings.warn(document.place(node->key_span), fmt::format("`{}` is ignored here", key.name),
                    "only the site's configuration file sets it");
    }
  }
}

void enforce_site_minimum(Settings& settings) {
  // Polls take at most half of the budget, so that a submission seldom has to wait.
  if (const auto calls = settings.site.calls_per_minute)
    settings.min_queue_check_interval = std::max(settings.min_queue_check_interval, Duration(120.0 / *calls));
  if (settings.queue_check_interval >= settings.min_queue_check_interval) return;
  settings.queue_check_interval = settings.min_queue_check_interval;
  Settings::Entry& entry = *find_entry(settings, "slurm", "queue_check_interval");
  entry.origin =
      fmt::format("the site's minimum, which outranks {} from {}", expr::describe(entry.value), entry.origin);
  entry.value = Value::number(settings.queue_check_interval.count());
}

}  // namespace

std::string_view word_for(ExecutorKind executor) {
  return executor_words.at(static_cast<std::size_t>(executor));
}

std::optional<ExecutorKind> parse_executor(std::string_view word) {
  const auto* found = std::ranges::find(executor_words, word);
  if (found == executor_words.end()) return std::nullopt;
  return static_cast<ExecutorKind>(found - executor_words.begin());
}

SettingFiles find_setting_files(Sources& sources, const Document* workflow, const std::string& config_file,
                                Findings& findings) {
  SettingFiles result;
  if (workflow != nullptr) result.files.push_back(workflow);
  const auto add = [&](const std::string& path, bool is_sites = false) {
    const Document* document = sources.add_file(absolute_path(path));
    if (document == nullptr) return document;
    refuse_unknown_tables(*document, is_sites ? Table::Files::site : Table::Files::any, findings);
    return result.files.emplace_back(document);
  };
  if (!config_file.empty() && add(config_file) == nullptr) {
    throw Error(fmt::format("the configuration file `{}` does not exist", config_file),
                contains(config_file, "=")
                    ? fmt::format("to set a parameter, write `--set {}`", printable(shell_quote(config_file)))
                    : "");
  }
  if (const auto folder = environment_variable("XDG_CONFIG_HOME")) {
    add(*folder + "/stint/config.toml");
  } else if (const auto home = environment_variable("HOME")) {
    add(*home + "/.config/stint/config.toml");
  }
  const std::string usual = "/etc/stint/config.toml";
  const std::string chosen = environment_variable("STINT_SITE_CONFIG").value_or(usual);
  result.site = add(chosen, true);
  result.budgets = {result.site, chosen == usual ? nullptr : sources.add_file(usual)};
  std::erase(result.budgets, nullptr);
  return result;
}

Settings resolve_settings(const Flags& flags, const SettingFiles& files, Findings& findings) {
  for (const Document* document : files.files) {
    check_tables(*document, Table::Files::any, findings);
    if (document != files.site) warn_of_site_keys(*document, findings);
  }
  for (const Document* document : files.budgets) check_tables(*document, Table::Files::site, findings);
  Settings settings = Resolver(flags, files, findings).resolve();
  enforce_site_minimum(settings);
  return settings;
}

}  // namespace stint::workflow
