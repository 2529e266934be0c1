// What well-known commands do with their arguments, beyond taking them as text.
#include <fmt/core.h>

#include <set>
#include <span>

#include "stint/base/files.hpp"
#include "stint/base/text.hpp"
#include "syntax.hpp"

namespace stint::shell {
namespace {

using Words = std::span<const Word>;

constexpr std::string_view hint_for_shells =
    "pass the value as an argument, as in `bash -c 'ls \"$1\"' _ {{ value }}`, or use `raw(...)` if it is "
    "meant as code";
constexpr std::string_view hint_for_builtins =
    "set a variable first, as in `v={{ value }}`, and name it in single quotes, as in `'rm \"$v\"'`; or use "
    "`raw(...)` if it is meant as code";
constexpr std::string_view hint_for_others =
    "set a variable first, as in `v={{ value }}`, and pass `\"${v@Q}\"`; or use `raw(...)` if it is meant as "
    "code";

bool is_shell(std::string_view program) {
  return is_one_of(program,
                   {"bash", "sh", "dash", "ksh", "zsh", "ash", "csh", "tcsh", "fish", "$SHELL", "$BASH"});
}

/// Programs that run the rest of their command line.
bool is_launcher(std::string_view program) {
  return is_one_of(program, {"command", "builtin", "exec",      "env",         "sudo",   "nohup", "nice",
                             "ionice",  "time",    "timeout",   "stdbuf",      "xargs",  "srun",  "mpirun",
                             "mpiexec", "sshpass", "apptainer", "singularity", "docker", "podman"});
}

bool takes_code(std::string_view program) {
  return is_shell(program) ||
         is_one_of(program, {"eval", "ssh", "su", "runuser", "flock", "sbatch", "parallel", "watch"});
}

bool is_option(const Word& word) { return word.text.size() > 1 && word.text[0] == '-'; }

bool has_flag(const Word& word, char flag) {
  return is_option(word) && word.text[1] != '-' && word.text.find(flag) != std::string::npos;
}

/// The words after the options. `with_value` lists the short options that take the next word.
Words operands(Words arguments, std::string_view with_value) {
  while (!arguments.empty() && is_option(arguments[0])) {
    const std::string& option = arguments[0].text;
    const bool takes_next = option[1] != '-' && option.find_first_of(with_value) == option.size() - 1;
    arguments = arguments.subspan(std::min<std::size_t>(takes_next ? 2 : 1, arguments.size()));
  }
  return arguments;
}

Words first_of(Words words) { return words.first(std::min<std::size_t>(1, words.size())); }
Words rest_of(Words words) { return words.subspan(first_of(words).size()); }

/// The word after the first that is one of `options`, if there is any.
Words value_of(Words arguments, std::initializer_list<std::string_view> options) {
  while (!arguments.empty() && !is_one_of(arguments[0].text, options)) arguments = rest_of(arguments);
  return first_of(rest_of(arguments));
}

class Rules {
 public:
  explicit Rules(Syntax& syntax) : syntax_(syntax) {}

  void apply() {
    for (const Command& command : syntax_.commands) {
      for (const Word& word : command.assignments)
        assignments_.push_back({leading_name(word.text), {&word, 1}});
      apply_to(command);
    }
    for (Place& place : syntax_.places) {
      if (place.use == Use::integer && associative_.contains(place.array)) place.use = Use::text;
    }
    std::set<std::string_view> counters;
    for (std::string_view rest = syntax_.arithmetic; !rest.empty();) {
      const std::string_view name = leading_name(rest);
      counters.insert(name);
      rest.remove_prefix(std::max<std::size_t>(name.size(), 1));
    }
    for (const auto& [name, words] : assignments_) {
      if (integers_.contains(name)) require(words, Use::integer);
      if (!name.empty() && counters.contains(name)) require(words, Use::counted);
    }
  }

 private:
  void apply_to(const Command& command) {
    Words words = command.words;
    while (!words.empty() && is_one_of(words[0].text, {"command", "builtin"}))
      words = operands(rest_of(words), "");
    if (words.empty()) return;
    apply_builtin(words[0].text, rest_of(words));

    // `bash -c` counts anywhere in a command. Other names count only where a program is expected.
    const bool launches = is_launcher(name_of(words[0].text));
    const bool only_mentions = is_one_of(words[0].text, {"echo", "printf", "grep", "for"});
    const std::vector<Word> input = input_of(command);
    for (std::size_t i = 0; i < words.size() && !only_mentions; ++i) {
      const std::string_view program = name_of(words[i].text);
      const bool runs = i == 0 || launches;
      if (runs ? is_shell(program) : program == "bash" || program == "sh") {
        apply_shell(command, program, words.subspan(i + 1), runs);
      } else if (runs && takes_code(program)) {
        apply_program(command, program, words.subspan(i + 1), i == 0);
      } else {
        mark_foreign_code(syntax_, program, runs, words.subspan(i + 1), input);
      }
    }
  }

  void apply_builtin(std::string_view name, Words arguments) {
    if (name == "trap") {
      refuse(first_of(operands(arguments, "")), name, hint_for_builtins);
    } else if (name == "let") {
      evaluate(arguments);
    } else if (name == "[[") {
      for (std::size_t i = 1; i + 1 < arguments.size(); ++i) {
        if (!is_one_of(arguments[i].text, {"-eq", "-ne", "-lt", "-le", "-gt", "-ge"})) continue;
        evaluate(arguments.subspan(i - 1, 3));
      }
    } else if (name == "read") {
      require(operands(arguments, "dinNptu"), Use::name);
    } else if (name == "unset") {
      require(arguments, Use::name);
    } else if (name == "printf") {
      require(value_of(arguments.first(std::min<std::size_t>(2, arguments.size())), {"-v"}), Use::name);
    } else if (name == "for" || name == "select") {
      require(first_of(arguments), Use::name);
      if (!arguments.empty()) assignments_.push_back({arguments[0].text, rest_of(arguments)});
    } else if (is_one_of(name, {"declare", "typeset", "local", "export", "readonly"})) {
      apply_declaration(name, arguments);
    }
    if (is_one_of(name, {"[[", "[", "test"})) {
      for (std::size_t i = 1; i < arguments.size(); ++i) {
        if (arguments[i - 1].text == "-v") require(arguments.subspan(i, 1), Use::name);
      }
    }
  }

  void apply_declaration(std::string_view builtin, Words arguments) {
    const Words variables = operands(arguments, "");
    const Words options = arguments.first(arguments.size() - variables.size());
    const auto has = [options](char flag) {
      return std::any_of(options.begin(), options.end(),
                         [flag](const Word& word) { return has_flag(word, flag); });
    };
    for (const Word& word : variables) {
      const std::string_view name = leading_name(word.text);
      if (has('A') && !name.empty()) associative_.insert(name);
      if (has('i') && !name.empty()) integers_.insert(name);
      assignments_.push_back({name, {&word, 1}});
      // `export` takes no subscripts, so a whole `NAME=value` may come from a value.
      if (builtin == "export" && options.empty()) continue;
      const std::string_view target = std::string_view(word.text).substr(0, word.text.find('='));
      const auto holes_in_target =
          static_cast<std::size_t>(std::count(target.begin(), target.end(), hole_mark));
      for (std::size_t i = 0; i < word.holes.size(); ++i) {
        Place& place = syntax_.places[word.holes[i]];
        if (i < holes_in_target || has('n')) {
          tighten(place, Use::name);
        } else if (has('i')) {
          tighten(place, Use::integer);
        } else if ((has('a') || has('A')) && !word.is_array) {
          tighten(place, Use::plain);
        }
      }
    }
  }

  void apply_shell(const Command& command, std::string_view shell, Words arguments, bool runs) {
    const Words rest = operands(arguments, "oO");
    bool reads_input = rest.empty() || is_one_of(rest[0].text, {"-", "/dev/stdin"});
    for (const Word& option : arguments.first(arguments.size() - rest.size())) {
      if (has_flag(option, 'c')) return refuse(first_of(rest), fmt::format("{} -c", shell), hint_for_shells);
      reads_input = reads_input || has_flag(option, 's');
    }
    if (runs && reads_input) refuse_input(command, shell);
  }

  void apply_program(const Command& command, std::string_view program, Words arguments, bool is_first) {
    if (program == "eval") {
      if (is_first) refuse(arguments, program, hint_for_builtins);
    } else if (program == "ssh") {
      constexpr std::string_view with_value = "BbcDEeFIiJLlmOoPpQRSWw";
      const Words remote = operands(rest_of(operands(arguments, with_value)), with_value);
      refuse(remote, program, hint_for_others);
      if (remote.empty() || is_shell(name_of(remote[0].text))) refuse_input(command, program);
    } else if (program == "sbatch") {
      refuse(value_of(arguments, {"--wrap"}), "sbatch --wrap", hint_for_others);
      for (const Word& word : arguments) {
        if (word.text.starts_with("--wrap=")) refuse({&word, 1}, "sbatch --wrap", hint_for_others);
      }
      refuse_input(command, program);
    } else if (program == "parallel" || program == "watch") {
      for (std::size_t i = 0; i < arguments.size() && !arguments[i].text.starts_with(":::"); ++i) {
        require(arguments.subspan(i, 1), Use::plain);
      }
    } else {
      refuse(value_of(arguments, {"-c", "--command"}), fmt::format("{} -c", program), hint_for_others);
    }
  }

  void refuse_input(const Command& command, std::string_view parser) {
    constexpr std::string_view hint =
        "pass the value as an argument, as in `bash -s {{ value }} <<'EOF'` with `\"$1\"` in the text, or "
        "use "
        "`raw(...)` if it is meant as code";
    refuse(input_of(command), parser, hint);
  }

  /// What the script itself writes to a command's standard input.
  std::vector<Word> input_of(const Command& command) const {
    std::vector<Word> words;
    for (const std::size_t input : command.inputs) words.push_back(syntax_.inputs[input]);
    if (!command.piped_from) return words;
    const Command& source = syntax_.commands[*command.piped_from];
    if (source.words.empty()) return words;
    if (is_one_of(source.words[0].text, {"echo", "printf"}))
      words.insert(words.end(), source.words.begin(), source.words.end());
    if (source.words[0].text != "cat") return words;
    for (const std::size_t input : source.inputs) words.push_back(syntax_.inputs[input]);
    return words;
  }

  void refuse(Words words, std::string_view parser, std::string_view hint) {
    for (const Word& word : words) {
      for (const std::size_t hole : word.holes) {
        syntax_.places[hole].refusal = fmt::format("`{}` would run this value as shell code", parser);
        syntax_.places[hole].hint = hint;
      }
    }
  }

  void evaluate(Words words) {
    require(words, Use::integer);
    for (const Word& word : words) syntax_.arithmetic += word.text + " ";
  }

  void require(Words words, Use use) {
    for (const Word& word : words) {
      for (const std::size_t hole : word.holes) tighten(syntax_.places[hole], use);
    }
  }

  static void tighten(Place& place, Use use) {
    if (place.use == Use::text) place.use = use;
  }

  struct Assignment {
    std::string_view name;
    Words words;
  };

  Syntax& syntax_;
  std::vector<Assignment> assignments_;
  std::set<std::string_view> associative_;
  std::set<std::string_view> integers_{"RANDOM", "SRANDOM", "SECONDS", "OPTIND", "HISTCMD"};
};

}  // namespace

void apply_commands(Syntax& syntax) { Rules(syntax).apply(); }

}  // namespace stint::shell
