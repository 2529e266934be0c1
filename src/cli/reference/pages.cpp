#include <fmt/core.h>

#include "../command.hpp"
#include "reference.hpp"
#include "stint/base/text.hpp"

namespace stint::cli {
namespace {

using workflow::Key;
using workflow::Table;

/// Markdown in scdoc's format, with code in bold.
std::string to_scdoc(std::string_view markdown) {
  std::string text;
  for (const char c : without_links(markdown)) {
    if (c == '*' || c == '_' || c == '\\') text += '\\';
    text += c == '`' ? '*' : c;
  }
  return text;
}

std::string scdoc_entry(std::string_view term, std::string_view markdown) {
  return fmt::format("{}\n\t{}\n\n", term, to_scdoc(markdown));
}

std::string bold(std::string_view word) { return to_scdoc(fmt::format("`{}`", word)); }

std::string list_tables(bool is_markdown) {
  std::string text = is_markdown ? "| Table | Holds |\n|---|---|\n" : "";
  for (const Table& table : workflow::tables()) {
    if (table.files == Table::Files::site) continue;
    text += is_markdown ? fmt::format("| `{}` | {} |\n", table.heading(), table.help)
                        : scdoc_entry(bold(table.heading()), table.help);
  }
  return text;
}

std::string list_keys(const Table& table, bool is_markdown) {
  std::string text = is_markdown ? "| Key | Takes | Meaning |\n|---|---|---|\n" : "";
  for (const Key& key : table.keys) {
    std::string help(key.help);
    if (!key.fallback.empty()) help += fmt::format(" The default is `{}`.", key.fallback);
    if (key.flag && !table.entry.empty())
      help += fmt::format(" `{}` sets it for steps that do not.", workflow::flag_of(key.name));
    if (!key.other_variable.empty()) help += fmt::format(" `{}` is read too.", key.other_variable);
    text += is_markdown ? fmt::format("| `{}` | {} | {} |\n", key.name, key.type.words, help)
                        : scdoc_entry(fmt::format("{} ({})", bold(key.name), to_scdoc(key.type.words)), help);
  }
  return text;
}

std::string list_settings() {
  std::string text;
  for (const Table& table : workflow::tables()) {
    if (table.files == Table::Files::workflow || table.name == "defaults") continue;
    text += fmt::format("## {}\n\n{}\n\n{}", to_scdoc(table.heading()), to_scdoc(table.help),
                        list_keys(table, false));
  }
  return text;
}

std::string list_options(const std::vector<Option>& options) {
  std::string text;
  for (const Option& option : options) {
    std::string term = option.short_flag.empty() ? "" : bold(option.short_flag) + ", ";
    term += bold(option.flag);
    if (!option.placeholder.empty()) term += fmt::format(" _{}_", option.placeholder);
    text += scdoc_entry(term, option.help + ".");
  }
  return text;
}

std::string list_setting_flags() {
  std::string text;
  for (const std::string& name : every_setting_section())
    text += list_options(setting_options(workflow::table_named(name)));
  return text;
}

std::string list_variables() {
  std::string text;
  for (const std::string& name : every_setting_section()) {
    for (const Key& key : workflow::table_named(name).keys) {
      if (key.other_variable.empty()) continue;
      text += scdoc_entry(bold(key.other_variable),
                          fmt::format("As `{}`, which outranks it.", workflow::variable_of(key.name)));
    }
  }
  return text;
}

std::string describe_command(const Command& command) {
  return fmt::format("## {}\n\n{}.\n\n{}", trim(command.name + " " + command.positional.placeholder),
                     to_scdoc(command.summary), list_options(command.options));
}

std::string generate(std::string_view what, bool is_markdown) {
  if (what == "tables") return list_tables(is_markdown);
  if (what == "settings") return list_settings();
  if (what == "options") return list_options(global_options());
  if (what == "flags") return list_setting_flags();
  if (what == "variables") return list_variables();
  for (const Table& table : workflow::tables()) {
    if (what == fmt::format("keys {}", table.name)) return list_keys(table, is_markdown);
  }
  for (const Command& command : all_commands()) {
    if (what == "command " + command.name) return describe_command(command);
  }
  throw Error(fmt::format("there is no list `{}` to generate", what));
}

}  // namespace

std::string without_links(std::string_view markdown) {
  std::string text(markdown);
  for (std::size_t end = 0; (end = text.find("](")) != std::string::npos;) {
    text.erase(end, text.find(')', end) + 1 - end);
    text.erase(text.rfind('[', end - 1), 1);
  }
  return text;
}

std::string fill_page(std::string_view page, bool is_markdown) {
  const std::string_view marker = is_markdown ? "<!-- generated: " : "; generated: ";
  std::vector<std::string> lines;
  bool is_replaced = false;
  for (const std::string_view line : split(page, '\n')) {
    is_replaced = is_replaced && !line.empty();
    if (is_replaced) continue;
    lines.emplace_back(line);
    if (!line.starts_with(marker)) continue;
    const std::string_view what = line.substr(0, line.find(" -->")).substr(marker.size());
    lines.emplace_back(trim(generate(what, is_markdown)));
    is_replaced = true;
  }
  return join(lines, "\n");
}

}  // namespace stint::cli
