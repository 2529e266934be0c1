#include "command.hpp"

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
  return {init_command(),   run_command(),    check_command(),   plan_command(),
          status_command(), logs_command(),   explain_command(), report_command(),
          graph_command(),  cancel_command(), limit_command(),   clean_command(),
          offers_command(), config_command(), doctor_command(),  replay_command()};
}

std::vector<Option> global_options() {
  return {{"--file", "-f", "FILE", "The workflow file (default stint.toml)"},
          {"--directory", "-C", "DIR", "Change to this folder first"},
          {"--state-dir", "", "DIR", "Where state is kept (default .stint beside the workflow)"},
          {"--config", "", "FILE", "A configuration file, which outranks the user's and the site's"},
          {"--quiet", "-q", "", "Print only failures and errors"},
          {"--verbose", "-v", "", "Print more"}};
}

std::vector<Option> options_of(const Command& command) {
  std::vector<Option> options = command.options;
  const std::vector<std::string>& sections = command.setting_sections;
  for (const workflow::SettingInfo& setting : workflow::settings_with_flags()) {
    if (std::find(sections.begin(), sections.end(), setting.section) == sections.end()) continue;
    options.push_back({workflow::flag_of(setting.key), "", std::string(setting.placeholder),
                       std::string(setting.help), true});
  }
  return options;
}

Option json_option() { return {"--json", "", "", "Print JSON"}; }

std::vector<Option> with_parameter_options(std::vector<Option> more) {
  more.insert(more.begin(), {{"--set", "", "KEY=VALUE", "Set a parameter; a.b=VALUE reaches into tables"},
                             {"--params", "", "FILE", "Replace parameters from a data file"},
                             {"--reset-params", "", "", "Go without the parameters of earlier runs"}});
  return more;
}

std::vector<std::string> every_setting_section() { return {"slurm", "run", "defaults", "limits"}; }

}  // namespace stint::cli
