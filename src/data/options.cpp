#include <fmt/core.h>

#include <cmath>

#include "formats.hpp"
#include "stint/base/text.hpp"
#include "stint/expr/evaluate.hpp"

namespace stint::data {
namespace {

std::optional<Format> format_named(std::string_view name) {
  using enum Format;
  static const std::map<std::string, Format> formats{
      {"json", json}, {"jsonl", json_lines}, {"ndjson", json_lines}, {"toml", toml},        {"yaml", yaml},
      {"yml", yaml},  {"env", pairs},        {"ini", pairs},         {"properties", pairs}, {"lines", lines},
      {"csv", csv},   {"tsv", tsv},          {"tab", tsv},           {"bed", bed},          {"fai", fai}};
  const auto found = formats.find(to_lower(name));
  return found == formats.end() ? std::nullopt : std::optional(found->second);
}

void set_option(Options& options, const std::string& name, const Value& value) {
  const std::map<std::string, std::optional<bool>*> switches{{"header", &options.header},
                                                             {"units", &options.units},
                                                             {"totals", &options.totals},
                                                             {"comments", &options.comments},
                                                             {"quotes", &options.quotes}};
  const auto require = [&](bool holds, std::string_view wanted) {
    if (!holds) throw Error(fmt::format("`{}` of `read` must be {}, not {}", name, wanted, describe(value)));
  };
  const std::string text = scalar_text(value).value_or("??");
  if (name == "format") {
    options.format = format_named(text);
    require(options.format.has_value(), "csv, tsv, bed, fai, json, jsonl, yaml, toml, env or lines");
  } else if (name == "skip") {
    const double lines = as_quantity(value).value_or(Value::number(-1)).amount();
    require(lines >= 0 && lines <= largest_file && lines == std::floor(lines), "a number of lines");
    options.skip = static_cast<std::size_t>(lines);
  } else if (name == "separator") {
    require(text.size() <= 1 && text != "\"", "one character, or '' for a single column");
    options.separator = text.empty() ? '\n' : text[0];
  } else if (name == "decimal") {
    require(text == "." || text == ",", "'.' or ','");
    options.decimal = text[0];
  } else if (name == "header" && value.is(Value::Kind::list)) {
    options.header = false;
    append_texts(value, {}, options.names);
  } else if (switches.contains(name)) {
    require(text == "true" || text == "false", "true or false");
    *switches.at(name) = text == "true";
  } else {
    std::vector<std::string> names{"format", "skip", "separator", "decimal"};
    for (const auto& known : switches) names.push_back(known.first);
    throw Error(fmt::format("`read` has no option `{}`", printable(name)), suggest(name, names, "it has"));
  }
}

}  // namespace

std::optional<Format> format_of_file(std::string_view name) {
  return contains(name, ".") ? format_named(name.substr(name.rfind('.') + 1)) : std::nullopt;
}

Options parse_options(const expr::Table& given, std::string_view name) {
  Options options{.format = format_of_file(name)};
  for (const auto& [option, value] : given) set_option(options, option, value);
  for (const std::string& option : given.names()) {
    if (option == "format" || option == "skip" || option == "comments") continue;
    if (!options.format) options.format = Format::csv;
    if (options.format < Format::csv)
      throw Error(fmt::format("`{}` is an option for sheets", option), "remove it, or add `format: 'csv'`");
  }
  return options;
}

}  // namespace stint::data
