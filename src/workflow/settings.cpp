#include "stint/workflow/settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "stint/base/files.hpp"
#include "stint/base/host.hpp"
#include "stint/base/text.hpp"
#include "stint/expr/units.hpp"
#include "stint/workflow/workflow.hpp"

namespace stint::workflow {
namespace {

using expr::Value;

std::string text_of(const Value& value) { return std::string(trim(expr::scalar_text(value).value_or(""))); }

[[noreturn]] void refuse(std::string_view wanted, std::string hint) {
  throw Error(std::string(wanted), std::move(hint));
}

Value set_duration(Duration& setting, const Value& value, bool may_be_zero = false) {
  constexpr double a_year = 365 * 86400.0;
  const auto number = parse_number(text_of(value));
  const auto duration = number ? Duration(*number) : parse_duration(text_of(value));
  if (!duration || duration->count() < 0 || duration->count() > a_year ||
      (duration->count() == 0 && !may_be_zero)) {
    refuse("a positive time of at most a year",
           "write seconds, as in `30` or `0.5`, or use a unit, as in `2m`");
  }
  setting = *duration;
  return Value::number(setting.count());
}

Value set_switch(bool& setting, const Value& value) {
  const std::string word = to_lower(text_of(value));
  setting = word == "true" || word == "1" || word == "yes" || word == "on";
  if (!setting && word != "false" && word != "0" && word != "no" && word != "off") {
    refuse("true or false", "write `true` or `false`");
  }
  return Value::boolean(setting);
}

Value set_rate(Settings& settings, const Value& value) {
  settings.submit_rate = parse_number(text_of(value)).value_or(0);
  if (settings.submit_rate <= 0)
    refuse("a positive number", "write sbatch calls a second, as in `2` or `0.5`");
  return Value::number(settings.submit_rate);
}

Value set_partitions(Settings& settings, const Value& value) {
  expr::List names;
  for (const Value& item : value.is(Value::Kind::list) ? value.as_list() : expr::List{value}) {
    if (!item.is(Value::Kind::text))
      refuse("a list of names", "write `[\"short\", \"long\"]`, or `short,long`");
    for (const std::string_view name : split(item.as_text(), ',')) {
      if (!trim(name).empty()) names.push_back(Value::text(settings.partitions.emplace_back(trim(name))));
    }
  }
  return Value::list(std::move(names));
}

Value set_gpu_memory(Settings& settings, const Value& value) {
  const auto refuse_table = [] {
    refuse("a table of sizes", "write `gpu_memory = { a100 = \"40G\", t4 = \"16G\" }`");
  };
  if (!value.is(Value::Kind::table)) refuse_table();
  for (const auto& [type, amount] : value.as_table()) {
    const auto size = expr::read_literal(amount, Value::Kind::size);
    if (!size || !(size->amount() > 0 && size->amount() < 1e18)) refuse_table();
    settings.gpu_memory[type] = Mebibytes::at_least(size->amount());
  }
  return value;
}

Value set_executor(Settings& settings, const Value& value) {
  settings.executor = text_of(value);
  if (settings.executor != "slurm" && settings.executor != "local" && settings.executor != "auto") {
    refuse("`slurm`, `local` or `auto`", "`auto` is Slurm where sbatch is on PATH");
  }
  return Value::text(settings.executor);
}

Value set_text(std::string& setting, const Value& value) {
  if (!value.is(Value::Kind::text)) refuse("text", "put it in quotes");
  return Value::text(setting = value.as_text());
}

struct Rule {
  enum class Where { anywhere, files, site };

  SettingInfo info;
  std::string_view fallback;  ///< Empty if there is none.
  Value (*apply)(Settings&, const Value&);
  std::string_view slurm_variable;  ///< A variable that is read besides the STINT_ one.
  Where where = Where::anywhere;
};

using S = Settings&;
using V = const Value&;

const std::array rules{
    Rule{{"slurm", "queue_check_interval", "TIME", "Time between polls of squeue (default 30s)"},
         "30",
         [](S s, V v) { return set_duration(s.queue_check_interval, v); },
         "SLURM_QUEUE_CHECK_INTERVAL"},
    Rule{{"slurm", "min_queue_check_interval"},
         "1",
         [](S s, V v) { return set_duration(s.min_queue_check_interval, v, true); },
         "",
         Rule::Where::site},
    Rule{{"slurm", "submit_rate", "N", "sbatch calls a second, after a burst of 20 (default 2)"},
         "2",
         set_rate},
    Rule{{"slurm", "command_timeout", "TIME", "Longest wait for one Slurm command (default 150s)"},
         "150",
         [](S s, V v) { return set_duration(s.command_timeout, v); }},
    Rule{{"slurm", "file_wait", "TIME", "Longest wait for files that show up late (default 90s)"},
         "90",
         [](S s, V v) { return set_duration(s.file_wait, v, true); }},
    Rule{{"slurm", "use_mem_per_cpu", "", "Send memory as --mem-per-cpu, for sites that refuse --mem"},
         "false",
         [](S s, V v) { return set_switch(s.use_mem_per_cpu, v); }},
    Rule{{"slurm", "partitions", "A,B", "The candidates for partition = \"auto\""}, "", set_partitions},
    Rule{{"slurm", "gpu_memory"}, "", set_gpu_memory, "", Rule::Where::files},
    Rule{{"run", "executor", "NAME", "slurm or local (default: slurm where sbatch is on PATH)"},
         "auto",
         set_executor},
    Rule{{"run", "fail_fast", "", "After a failure, submit no more and let running jobs end"},
         "false",
         [](S s, V v) { return set_switch(s.fail_fast, v); }},
    Rule{{"run", "on_exit", "COMMAND", "Run this at the end, with the summary on its standard input"},
         "",
         [](S s, V v) { return set_text(s.on_exit, v); }},
    Rule{{"defaults", "account", "NAME", "The account of steps that name none"},
         "",
         nullptr,
         "SBATCH_ACCOUNT"},
    Rule{{"defaults", "partition", "NAME", "The partition of steps that name none"},
         "",
         nullptr,
         "SBATCH_PARTITION"},
    Rule{{"defaults", "qos", "NAME", "The QOS of steps that name none"}, "", nullptr, "SBATCH_QOS"},
    Rule{{"limits", "jobs", "N", "Most Slurm jobs in flight (default 1000)"}, "1000"},
    Rule{{"limits", "cpus", "N", "Most CPUs in use at once"}},
    Rule{{"limits", "mem", "SIZE", "Most memory in use at once"}},
    Rule{{"limits", "gpus", "N", "Most GPUs in use at once"}},
};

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
    std::string own = "STINT_" + key;
    std::transform(own.begin(), own.end(), own.begin(), [](unsigned char c) { return std::toupper(c); });
    for (const std::string& name : {own, std::string(rule.slurm_variable)}) {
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

std::vector<SettingInfo> settings_with_flags() {
  std::vector<SettingInfo> infos;
  for (const Rule& rule : rules) {
    if (rule.where == Rule::Where::anywhere) infos.push_back(rule.info);
  }
  return infos;
}

std::vector<std::string> setting_keys(std::string_view section) {
  std::vector<std::string> keys;
  for (const Rule& rule : rules) {
    if (rule.info.section == section) keys.emplace_back(rule.info.key);
  }
  return keys;
}

std::string flag_of(std::string_view key) {
  std::string flag = "--" + std::string(key);
  std::replace(flag.begin(), flag.end(), '_', '-');
  return flag;
}

bool is_built_in_limit(std::string_view name) {
  return name == "jobs" || name == "cpus" || name == "mem" || name == "gpus";
}

std::int64_t parse_limit(std::string_view name, std::string_view text) {
  const bool is_size = name == "mem";
  const auto value =
      expr::read_literal(Value::cell(std::string(text)), is_size ? Value::Kind::size : Value::Kind::number);
  const double amount = !value ? -1 : is_size ? std::floor(value->amount() / bytes_per_mib) : value->amount();
  const double least = name == "jobs" || name == "cpus" || is_size ? 1 : 0;
  if (amount >= least && amount < 1e15 && amount == std::floor(amount))
    return static_cast<std::int64_t>(amount);
  throw Error(fmt::format("the limit `{}` must be {}, but is `{}`", printable(name),
                          is_size ? "a positive size" : fmt::format("a whole number from {}", least),
                          printable(text)),
              is_size ? "write it as in `64G`" : "write it as in `8`");
}

SettingFiles find_setting_files(Sources& sources, const Document* workflow, const std::string& config_file,
                                Findings& findings) {
  SettingFiles result;
  if (workflow != nullptr) result.files.push_back(workflow);
  const auto add = [&](const std::string& path) {
    const Document* document = sources.add_file(absolute_path(path));
    if (document == nullptr) return document;
    findings.refuse_unknown_keys(*document, document->root, {"slurm", "limits", "defaults", "run"},
                                 "a configuration file");
    return result.files.emplace_back(document);
  };
  if (!config_file.empty() && add(config_file) == nullptr) {
    throw Error(fmt::format("the configuration file `{}` does not exist", config_file));
  }
  if (const auto folder = environment_variable("XDG_CONFIG_HOME")) {
    add(*folder + "/stint/config.toml");
  } else if (const auto home = environment_variable("HOME")) {
    add(*home + "/.config/stint/config.toml");
  }
  result.site = add(environment_variable("STINT_SITE_CONFIG").value_or("/etc/stint/config.toml"));
  return result;
}

Settings resolve_settings(const Flags& flags, const SettingFiles& files, Findings& findings) {
  Settings settings;
  for (const Document* document : files.files) check_sections(*document, files, findings);
  for (const Rule& rule : rules) {
    if (auto given = strongest(rule, flags, files)) {
      apply(rule, std::move(*given), settings, findings);
    } else {
      settings.entries.push_back({std::string(rule.info.section), std::string(rule.info.key), {}, "default"});
    }
  }
  for (const Document* document : files.files) add_free_form_keys(*document, settings, findings);
  enforce_site_minimum(settings);
  return settings;
}

}  // namespace stint::workflow
