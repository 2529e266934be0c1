// Finds the strongest source of each setting.
#include "stint/workflow/settings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "setting_rules.hpp"
#include "site_budget.hpp"
#include "stint/base/files.hpp"
#include "stint/base/host.hpp"
#include "stint/base/text.hpp"
#include "stint/workflow/workflow.hpp"

namespace stint::workflow {
namespace {

using expr::Value;

/// A value, and enough about where it was given to point at it.
struct Given {
  Value value;
  std::string origin;
  Diagnostic place;
  bool in_file = false;
};

Given typed(const std::string& name, const std::string& text) {
  const SourceFile line{name.starts_with('-') ? "command line" : "environment", name + "=" + text};
  return {Value::text(text), name, diagnose(line, {name.size() + 1, line.text.size()}, "")};
}

Given written(const Document& document, const data::TomlNode& node) {
  Diagnostic place = diagnose(document.source, node.span, "");
  return {node.to_value(), fmt::format("{}:{}", place.file, place.line), place, true};
}

const data::TomlNode* find_in(const Document& document, std::string_view section, std::string_view key) {
  const data::TomlNode* table = document.root.find(section);
  return table == nullptr ? nullptr : table->find(key);
}

std::optional<Given> strongest(const Rule& rule, const Flags& flags, const SettingFiles& files) {
  const std::string key(rule.info.key);
  if (rule.where == Rule::Where::anywhere) {
    if (const auto flag = flags.find(key); flag != flags.end()) return typed(flag_of(key), flag->second);
    for (const std::string& name : {variable_of(key), std::string(rule.slurm_variable)}) {
      if (const auto text = environment_variable(name.c_str())) return typed(name, *text);
    }
  }
  for (const Document* document : files.files) {
    if (rule.where == Rule::Where::site && document != files.site) continue;
    if (const auto* node = find_in(*document, rule.info.section, key)) return written(*document, *node);
  }
  if (rule.fallback.empty()) return std::nullopt;
  return Given{Value::text(std::string(rule.fallback)), "default"};
}

void apply(const Rule& rule, Given given, Settings& settings, Findings& findings) {
  const std::string key(rule.info.key);
  try {
    if (rule.apply != nullptr) {
      given.value = rule.apply(settings, given.value);
    } else if (rule.info.section == "limits") {
      given.value =
          Value::number(static_cast<double>(settings.limits[key] = parse_limit(key, text_of(given.value))));
    } else if (!given.in_file) {
      settings.step_defaults[key] = given.value.as_text();
    }
  } catch (const Error& error) {
    given.place.message = rule.apply == nullptr ? error.what()
                                                : fmt::format("`{}` must be {}, but is {}", key, error.what(),
                                                              expr::describe(given.value));
    given.place.hint = error.hint();
    findings.add(std::move(given.place));
  }
  settings.entries.push_back({std::string(rule.info.section), key, given.value, given.origin});
}

void check_sections(const Document& document, const SettingFiles& files, Findings& findings) {
  for (const char* section : {"slurm", "run"}) {
    if (const auto* table = findings.table(document, document.root, section)) {
      findings.refuse_unknown_keys(document, *table, setting_keys(section), fmt::format("[{}]", section));
    }
  }
  if (const auto* defaults = findings.table(document, document.root, "defaults")) {
    findings.refuse_unknown_keys(document, *defaults, step_keys(), "[defaults]");
  }
  const data::TomlNode* minimum = find_in(document, "slurm", "min_queue_check_interval");
  if (minimum != nullptr && &document != files.site) {
    findings.warn(document.place(minimum->key_span), "`min_queue_check_interval` is ignored here",
                  "only the site's configuration file sets it");
  }
}

/// Pools, and the [defaults] that have no flag, take the strongest file's value.
void add_free_form_keys(const Document& document, Settings& settings, Findings& findings) {
  for (const std::string_view section : {"limits", "defaults"}) {
    const data::TomlNode* table = findings.table(document, document.root, section);
    if (table == nullptr) continue;
    for (const data::TomlNode& node : table->children) {
      const bool is_set = std::any_of(
          settings.entries.begin(), settings.entries.end(),
          [&](const Settings::Entry& entry) { return entry.section == section && entry.key == node.key; });
      if (!is_set) apply({{section, node.key}}, written(document, node), settings, findings);
    }
  }
}

void enforce_site_minimum(Settings& settings) {
  if (settings.queue_check_interval >= settings.min_queue_check_interval) return;
  settings.queue_check_interval = settings.min_queue_check_interval;
  Settings::Entry& entry = settings.entries.front();
  entry.origin =
      fmt::format("the site's minimum, which outranks {} from {}", expr::describe(entry.value), entry.origin);
  entry.value = Value::number(settings.queue_check_interval.count());
}

}  // namespace

SettingFiles find_setting_files(Sources& sources, const Document* workflow, const std::string& config_file,
                                Findings& findings) {
  SettingFiles result;
  if (workflow != nullptr) result.files.push_back(workflow);
  const auto add = [&](const std::string& path, bool is_sites = false) {
    const Document* document = sources.add_file(absolute_path(path));
    if (document == nullptr) return document;
    std::vector<std::string> sections{"slurm", "limits", "defaults", "run"};
    if (is_sites) sections.emplace_back("site");
    findings.refuse_unknown_keys(*document, document->root, sections, "a configuration file");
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
  Settings settings;
  for (const Document* document : files.files) check_sections(*document, files, findings);
  for (const Rule& rule : setting_rules()) {
    if (auto given = strongest(rule, flags, files)) {
      apply(rule, std::move(*given), settings, findings);
    } else {
      settings.entries.push_back({std::string(rule.info.section), std::string(rule.info.key), {}, "default"});
    }
  }
  for (const Document* document : files.files) add_free_form_keys(*document, settings, findings);
  apply_site_budget(files.budgets, settings, findings);
  enforce_site_minimum(settings);
  return settings;
}

}  // namespace stint::workflow
