#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "stint/expr/value.hpp"
#include "stint/workflow/settings.hpp"

// How a command describes itself. The parser, the help, the completions and the man page are all made from
// this.
namespace stint::cli {

enum ExitStatus : int {
  exit_done = 0,
  exit_failed = 1,
  exit_usage = 2,
  exit_work_remains = 75,
  exit_signal_base = 128
};

struct Option {
  std::string flag;         ///< `--set`
  std::string short_flag;   ///< `-n`, or empty.
  std::string placeholder;  ///< Empty for a switch.
  std::string help;
  std::vector<std::string> choices;  ///< What completion offers for its value.
  /// The key that it sets, if it is a setting. A switch then also takes `=false`, to outrank a file.
  std::string setting;
};

struct Positional {
  std::string placeholder;  ///< Empty if the command takes none.
  std::string help;
  int fewest = 0;
  int most = 0;               ///< Negative for any number.
  bool ends_options = false;  ///< From the first of them on, every word is one, as after `--`.
};

struct ItemList;

/// A parsed command line.
struct Invocation {
  std::map<std::string, std::vector<std::string>, std::less<>> options;  ///< By their long flags.
  std::vector<std::string> arguments;
  workflow::Flags settings;
  std::shared_ptr<const ItemList> list;  ///< From `stint each`, in place of the workflow file.

  bool has(std::string_view flag) const { return options.contains(flag); }
  /// The last one given, or empty.
  std::string value(std::string_view flag) const;
  std::vector<std::string> values(std::string_view flag) const;
};

struct Command {
  std::string name;
  std::string summary;
  int (*run)(const Invocation&);
  Positional positional;
  std::vector<Option> options;
  /// The sections of settings that it has flags for.
  std::vector<std::string> setting_sections;
};

/// In the order of `stint --help`.
std::vector<Command> all_commands();
/// Those that every command takes, before or after its name.
std::vector<Option> global_options();
/// A command's own options, and those of its settings.
std::vector<Option> options_of(const Command& command);

/// The flags of a table's keys.
std::vector<Option> setting_options(const workflow::Table& table);

/// The first sentence of the key's help, as plain text.
std::string flag_help(const workflow::Key& key);

/// Those of `run` that `each` has too.
std::vector<Option> controller_options();
Option json_option();
/// `--set` and `--params`, then `more`.
std::vector<Option> with_parameter_options(std::vector<Option> more);
std::vector<std::string> every_setting_section();

Command cancel_command();
Command check_command();
Command clean_command();
Command config_command();
Command doctor_command();
Command each_command();
Command explain_command();
Command graph_command();
Command init_command();
Command limit_command();
Command logs_command();
Command ls_command();
Command offers_command();
Command plan_command();
Command prepare_command();
Command replay_command();
Command report_command();
Command results_command();
Command run_command();
Command status_command();
Command why_command();

/// `stint __pull ADDRESS FILE [MODULE...]`, which a task calls if its image is not there. It prints only the
/// cause of a failure on standard output.
int pull_for_task(const std::vector<std::string>& words);

}  // namespace stint::cli
