#include "command.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace stint::cli {

std::string Invocation::value(std::string_view flag) const {
  const auto found = options.find(flag);
  return found == options.end() || found->second.empty() ? std::string() : found->second.back();
}

std::vector<std::string> Invocation::values(std::string_view flag) const {
  const auto found = options.find(flag);
  return found == options.end() ? std::vector<std::string>() : found->second;
}

std::vector<Command> all_commands() {
  return {each_command(),    init_command(),    run_command(),    check_command(),  plan_command(),
          prepare_command(), status_command(),  ls_command(),     logs_command(),   explain_command(),
          why_command(),     results_command(), report_command(), graph_command(),  cancel_command(),
          limit_command(),   clean_command(),   offers_command(), config_command(), doctor_command(),
          replay_command()};
}

std::vector<Option> global_options() {
  return {
      {"--file", "-f", "FILE", "The workflow file (default stint.toml)"},
      {"--directory", "-C", "DIR", "Change to this folder first"},
      {"--workdir", "", "DIR", "The project's folder, for relative paths and state (default the workflow's)"},
      {"--state-dir", "", "DIR", "Where state is kept (default .stint in the project's folder)"},
      {"--name", "", "NAME", "One of several runs of the workflow, each with its own state"},
      {"--config", "", "FILE", "A configuration file, which outranks the user's and the site's"},
      {"--quiet", "-q", "", "Print only failures and errors"},
      {"--verbose", "-v", "", "Print more"}};
}

std::vector<Option> options_of(const Command& command) {
  std::vector<Option> options = command.options;
  for (const std::string& section : command.setting_sections) {
    for (Option& option : setting_options(workflow::table_named(section)))
      options.push_back(std::move(option));
  }
  return options;
}

std::string flag_help(const workflow::Key& key) {
  std::string help(key.help.substr(0, std::min(key.help.find(". "), key.help.size() - 1)));
  for (std::size_t link = 0; (link = help.find("](")) != std::string::npos;) {
    help.erase(link, help.find(')', link) + 1 - link);
    help.erase(help.rfind('[', link), 1);
  }
  std::erase(help, '`');
  return help;
}

std::vector<Option> setting_options(const workflow::Table& table) {
  std::vector<Option> options;
  for (const workflow::Key& key : table.keys) {
    if (!key.flag) continue;
    std::string help = flag_help(key);
    if (table.name == "defaults") help += ", for steps that name none";
    if (!key.flag->empty() && !key.fallback.empty()) help += fmt::format(" (default {})", key.fallback);
    options.push_back({workflow::flag_of(key.name), "", std::string(*key.flag), help, key.type.choices,
                       std::string(key.name)});
  }
  return options;
}

std::vector<Option> controller_options() {
  return {{"--detach", "", "", "Go on in the background"},
          {"--cancel-on-signal", "", "", "Cancel the jobs if a signal stops the run, as a CI system's does"},
          {"--junit", "", "FILE", "Write the tasks' results as JUnit XML, for a CI system"},
          {"--json", "", "", "End with the summary as JSON, and print all else to standard error"}};
}

Option json_option() { return {"--json", "", "", "Print JSON"}; }

std::vector<Option> with_parameter_options(std::vector<Option> more) {
  more.insert(more.begin(), {{"--set", "", "KEY=VALUE", "Set a parameter; a.b=VALUE reaches into tables"},
                             {"--params", "", "FILE", "Replace parameters from a data file"},
                             {"--reset-params", "", "", "Go without the parameters of earlier runs"}});
  return more;
}

std::vector<std::string> every_setting_section() {
  std::vector<std::string> sections;
  for (const workflow::Table& table : workflow::tables()) {
    if (table.files == workflow::Table::Files::any) sections.emplace_back(table.name);
  }
  return sections;
}

}  // namespace stint::cli
