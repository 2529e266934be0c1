#include "setting_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "stint/base/text.hpp"
#include "stint/expr/units.hpp"

namespace stint::workflow {
namespace {

using expr::Value;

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

}  // namespace

std::span<const Rule> setting_rules() { return rules; }

std::string text_of(const Value& value) { return std::string(trim(expr::scalar_text(value).value_or(""))); }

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

std::string variable_of(std::string_view key) {
  std::string name = "STINT_" + std::string(key);
  std::transform(name.begin(), name.end(), name.begin(), [](unsigned char c) { return std::toupper(c); });
  return name;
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

}  // namespace stint::workflow
