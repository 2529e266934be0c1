// The one file that talks to CLI11, and the one place where errors become an exit status.
#include <fmt/core.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iterator>

#include "command.hpp"
#include "completion.hpp"
#include "foreign_flags.hpp"
#include "stint/base/error.hpp"
#include "stint/base/text.hpp"
#include "stint/base/units.hpp"
#include "stint/cli/main.hpp"
#include "stint/job/run.hpp"
#include "terminal.hpp"

namespace stint::cli {
namespace {

/// `stint __job STATE_ROOT TOKEN ELEMENT`, which a batch script runs on a node.
int run_job(int argc, char** argv) {
  const auto token = argc == 5 ? protocol::Token::parse(argv[3]) : std::nullopt;
  const double element = !token                                ? -1
                         : std::string_view(argv[4]) == "node" ? job::own_node()
                                                               : parse_number(argv[4]).value_or(-1);
  if (element < 0 || element > 1e9) throw Error("`__job` is for stint's own batch script");
  return job::run(argv[2], {*token, static_cast<int>(element)});
}

using Declared = std::vector<std::pair<std::string, CLI::Option*>>;

void declare(CLI::App& app, const std::vector<Option>& options, Declared& declared) {
  for (const Option& option : options) {
    const std::string names = option.short_flag.empty() ? option.flag : option.short_flag + "," + option.flag;
    CLI::Option* added =
        option.placeholder.empty()
            ? app.add_flag(names)->description(option.help)
            : app.add_option(names)->description(option.help)->type_name(option.placeholder)->expected(1);
    // A vector option would otherwise swallow the task after it.
    added->allow_extra_args(false)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    added->disable_flag_override(option.placeholder.empty() && option.setting.empty());
    declared.emplace_back(option.flag, added);
  }
}

[[noreturn]] void refuse_unknown(const std::string& word, const Command* command,
                                 const std::vector<Command>& commands) {
  std::vector<std::string> known;
  if (command == nullptr && !word.starts_with('-')) {
    for (const Command& other : commands) known.push_back(other.name);
    throw Error(fmt::format("there is no command `{}`", printable(word)),
                suggest(word, known, "the commands include"));
  }
  for (const Option& option : command == nullptr ? global_options() : options_of(*command))
    known.push_back(option.flag);
  const std::string name = command == nullptr ? "stint" : "stint " + command->name;
  const std::string flag = word.substr(0, word.find('='));
  if (command != nullptr && std::find(known.begin(), known.end(), flag) != known.end())
    throw Error(fmt::format("`{}` goes after the command's name", flag),
                fmt::format("write `{} {}`", name, flag));
  const std::string guess = nearest(flag, known);
  std::string hint(hint_for_foreign_flag(flag));
  if (hint.empty())
    hint = guess.empty() ? fmt::format("see `{} --help`", name) : fmt::format("did you mean `{}`?", guess);
  throw Error(fmt::format("`{}` does not take `{}`", name, printable(word)), hint);
}

Invocation invocation_of(const Command& command, const Declared& declared,
                         std::vector<std::string> arguments) {
  Invocation invocation{.arguments = std::move(arguments)};
  for (const auto& [flag, option] : declared) {
    if (option->count() > 0) invocation.options[flag] = option->results();
  }
  for (const Option& option : options_of(command)) {
    if (option.setting.empty() || !invocation.has(option.flag)) continue;
    const std::string given = invocation.value(option.flag);
    invocation.settings[option.setting] = given.empty() && option.placeholder.empty() ? "true" : given;
  }
  const auto count = static_cast<int>(invocation.arguments.size());
  if (count < command.positional.fewest ||
      (command.positional.most >= 0 && count > command.positional.most)) {
    throw Error(fmt::format("usage: stint {} {}", command.name, command.positional.placeholder),
                fmt::format("see `stint {} --help`", command.name));
  }
  return invocation;
}

/// The positions, from `first` on, of the words that are neither options nor the values of these.
std::vector<std::size_t> operands_of(const std::vector<std::string>& words, std::size_t first,
                                     const std::vector<Option>& options) {
  std::vector<std::size_t> operands;
  for (std::size_t i = first; i < words.size(); ++i) {
    if (!words[i].starts_with('-')) {
      operands.push_back(i);
    } else if (std::any_of(options.begin(), options.end(), [&](const Option& option) {
                 return !option.placeholder.empty() &&
                        (option.flag == words[i] || option.short_flag == words[i]);
               })) {
      ++i;
    }
  }
  return operands;
}

/// After `logs`, people type `-f` to follow. So there it names the workflow only if a word is left for the
/// task.
void spell_out_follow(std::vector<std::string>& words, std::size_t first) {
  std::vector<Option> options = options_of(logs_command());
  for (Option& option : global_options()) {
    if (option.short_flag == "-f") option.short_flag.clear();
    options.push_back(std::move(option));
  }
  const std::vector<std::size_t> operands = operands_of(words, first, options);
  std::size_t file = 0;
  for (const std::size_t operand : operands) {
    if (operands.size() > 1 && words[operand - 1] == "-f" && (file == 0 || words[operand].ends_with(".toml")))
      file = operand;
  }
  for (std::size_t i = first; i < words.size(); ++i) {
    if (words[i] == "-f" && i + 1 != file) words[i] = "--follow";
  }
}

/// Takes the words that hold another program's command off the end. CLI11 would read its flags, and split a
/// word such as `[a,b]`.
std::vector<std::string> take_command_words(std::vector<std::string>& words, std::size_t first,
                                            const Command& command) {
  std::vector<Option> options = options_of(command);
  std::ranges::move(global_options(), std::back_inserter(options));
  const std::vector<std::size_t> operands = operands_of(words, first, options);
  if (operands.empty()) return {};
  std::vector<std::string> taken(words.begin() + static_cast<std::ptrdiff_t>(operands.front()), words.end());
  words.resize(operands.front());
  return taken;
}

/// The words of the command line, last first, as CLI11 takes them. Those that it must not see go in `kept`.
std::vector<std::string> words_of(int argc, char** argv, const std::vector<Command>& commands,
                                  std::vector<std::string>& kept) {
  std::vector<std::string> words(argv + 1, argv + argc);
  if (!words.empty() && words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  const std::vector<std::size_t> operands = operands_of(words, 0, global_options());
  if (!operands.empty() && words[operands.front()] == "logs") spell_out_follow(words, operands.front() + 1);
  for (const Command& command : commands) {
    if (!operands.empty() && words[operands.front()] == command.name && command.positional.ends_options)
      kept = take_command_words(words, operands.front() + 1, command);
  }
  std::reverse(words.begin(), words.end());
  return words;
}

/// `stint __complete WORD...`, which the scripts in share/completions/ call.
int print_completions(int argc, char** argv) {
  print(complete({argv + 2, argv + argc}));
  return exit_done;
}

int parse_and_run(int argc, char** argv) {
  if (argc > 2 && std::string_view(argv[1]) == "__complete") return print_completions(argc, argv);
  if (argc > 1 && std::string_view(argv[1]) == "__pull") return pull_for_task({argv + 2, argv + argc});
  CLI::App app("A workflow runner for Slurm that sizes each job from earlier results.", "stint");
  app.set_version_flag("--version", "stint " STINT_VERSION);
  app.get_formatter()->column_width(34);
  app.allow_extras()->fallthrough()->require_subcommand(0, 1);
  Declared globals;
  declare(app, global_options(), globals);

  const std::vector<Command> commands = all_commands();
  std::vector<Declared> declared(commands.size(), globals);
  std::vector<std::string> arguments;
  for (std::size_t i = 0; i < commands.size(); ++i) {
    CLI::App* subcommand = app.add_subcommand(commands[i].name, commands[i].summary);
    subcommand->footer(
        "Also takes -f, -C, --workdir, --state-dir, --name, --config, -q and -v; see `stint --help`.");
    declare(*subcommand, options_of(commands[i]), declared[i]);
    const Positional& positional = commands[i].positional;
    if (!positional.placeholder.empty())
      subcommand->add_option("arguments", arguments, positional.help)->type_name(positional.placeholder);
  }
  try {
    std::vector<std::string> kept;
    app.parse(words_of(argc, argv, commands, kept));
    arguments.insert(arguments.end(), kept.begin(), kept.end());
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw Error(error.what(), "see `stint --help`");
  }

  const auto chosen = std::find_if(commands.begin(), commands.end(),
                                   [&](const Command& command) { return app.got_subcommand(command.name); });
  for (const std::string& extra : app.remaining(true)) {
    if (extra != "--") refuse_unknown(extra, chosen == commands.end() ? nullptr : &*chosen, commands);
  }
  if (chosen == commands.end()) {
    print_error(app.help());
    return exit_usage;
  }
  const Invocation invocation = invocation_of(
      *chosen, declared[static_cast<std::size_t>(chosen - commands.begin())], std::move(arguments));
  if (const std::string folder = invocation.value("--directory");
      !folder.empty() && ::chdir(folder.c_str()) != 0) {
    throw_system_error("change to the folder", folder);
  }
  return chosen->run(invocation);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return argc > 1 && std::string_view(argv[1]) == "__job" ? run_job(argc, argv) : parse_and_run(argc, argv);
  } catch (const Error& error) {
    print_error(error.render() + "\n");
  } catch (const std::bad_alloc&) {
    print_error("stint: error: out of memory\n");
  } catch (const std::exception& error) {
    print_error(fmt::format("stint: error: {}\nhint: this is a fault in stint; finished work is kept\n",
                            error.what()));
  }
  return exit_usage;
}

}  // namespace stint::cli
