#include "setting_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "stint/base/text.hpp"
#include "stint/expr/units.hpp"
#include "stint/workflow/home.hpp"

namespace stint::workflow {

using expr::Value;

Value read_duration(const Value& value, Duration& setting, bool may_be_zero) {
  constexpr double a_year = 365 * 86400.0;
  const auto number = parse_number(text_of(value));
  const auto duration = number ? Duration(*number) : parse_duration(text_of(value));
  if (!duration || duration->count() < 0 || duration->count() > a_year ||
      (duration->count() == 0 && !may_be_zero)) {
    throw WrongValue("a positive time of at most a year",
                     "write seconds, as in `30` or `0.5`, or use a unit, as in `2m`");
  }
  setting = *duration;
  return Value::number(setting.count());
}

Value read_switch(const Value& value, bool& setting) {
  const std::string word = to_lower(text_of(value));
  setting = word == "true" || word == "1" || word == "yes" || word == "on";
  if (!setting && word != "false" && word != "0" && word != "no" && word != "off") {
    throw WrongValue("true or false", "write `true` or `false`");
  }
  return Value::boolean(setting);
}

Value read_submit_rate(const Value& value, Settings& settings) {
  settings.submit_rate = parse_number(text_of(value)).value_or(0);
  if (settings.submit_rate <= 0)
    throw WrongValue("a positive number", "write sbatch calls a second, as in `2` or `0.5`");
  return Value::number(settings.submit_rate);
}

Value read_partitions(const Value& value, Settings& settings) {
  expr::List names;
  for (const Value& item : value.is(Value::Kind::list) ? value.as_list() : expr::List{value}) {
    if (!item.is(Value::Kind::text))
      throw WrongValue("a list of names", "write `[\"short\", \"long\"]`, or `short,long`");
    for (const std::string_view name : split(item.as_text(), ',')) {
      if (!trim(name).empty()) names.push_back(Value::text(settings.partitions.emplace_back(trim(name))));
    }
  }
  return Value::list(std::move(names));
}

Value read_gpu_memory(const Value& value, Settings& settings) {
  const auto refuse_table = [] {
    throw WrongValue("a table of sizes", "write `gpu_memory = { a100 = \"40G\", t4 = \"16G\" }`");
  };
  if (!value.is(Value::Kind::table)) refuse_table();
  for (const auto& [type, amount] : value.as_table()) {
    const auto size = expr::read_literal(amount, Value::Kind::size);
    if (!size || !(size->amount() > 0 && size->amount() < 1e18)) refuse_table();
    settings.gpu_memory[type] = Mebibytes::at_least(size->amount());
  }
  return value;
}

Value read_executor(const Value& value, Settings& settings) {
  const std::string word = text_of(value);
  std::vector<std::string> names = table_named("run").find("executor")->type.choices;
  if (std::find(names.begin(), names.end(), word) == names.end()) {
    const std::string last = names.back();
    names.pop_back();
    throw WrongValue(fmt::format("`{}` or `{}`", join(names, "`, `"), last),
                     "`auto` is Slurm where sbatch is on PATH");
  }
  settings.executor = parse_executor(word);
  return Value::text(word);
}

Value read_cache_dir(const Value& value, Settings& settings) {
  read_text(value, settings.cache_dir);
  return Value::text(settings.cache_dir = expand_home(settings.cache_dir));
}

Value read_missing(const Value& value, Settings& settings) {
  const std::string word = text_of(value);
  if (word != "remake" && word != "keep")
    throw WrongValue("`remake` or `keep`", "`keep` leaves a task done when its files have been purged");
  settings.keeps_missing = word == "keep";
  return Value::text(word);
}

Value read_temp_space(const Value& value, Settings& settings) {
  const double bytes = parse_size(text_of(value)).value_or(0);
  if (bytes < 1 || bytes > 1e18) throw WrongValue("a positive size", "write it as in `500G`");
  settings.temp_space = static_cast<std::int64_t>(bytes);
  return Value::text(text_of(value));
}

Value read_text(const Value& value, std::string& setting) {
  if (!value.is(Value::Kind::text)) throw WrongValue("text", "put it in quotes");
  return Value::text(setting = value.as_text());
}

Value read_path(const Value& value, std::string& setting) {
  read_text(value, setting);
  if (setting.find_first_of(std::string_view("$\0", 2)) != std::string::npos || contains(setting, "{{"))
    throw WrongValue("a plain path", "no shell reads it, and it takes no template; `~/` is your home folder");
  return Value::text(setting = expand_home(setting));
}

Value read_limit(const Value& value, std::string_view name, Limits& limits) {
  return Value::number(static_cast<double>(limits[std::string(name)] = parse_limit(name, text_of(value))));
}

Value read_budget(const Value& value, std::optional<int>& setting) {
  const double number = parse_number(text_of(value)).value_or(0);
  if (number < 1 || number > 1e9 || number != std::floor(number))
    throw WrongValue("a whole number from 1", "leave it out for no limit");
  setting = static_cast<int>(number);
  return Value::number(number);
}

std::string text_of(const Value& value) { return std::string(trim(expr::scalar_text(value).value_or(""))); }

bool is_built_in_limit(std::string_view name) {
  static const Table& limits = table_named("limits");
  return limits.find(name) != nullptr;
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
