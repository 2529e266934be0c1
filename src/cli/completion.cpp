#include "completion.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "command.hpp"
#include "stint/base/files.hpp"
#include "stint/base/text.hpp"
#include "stint/workflow/workflow.hpp"

namespace stint::cli {
namespace {

/// An unfinished command line. Unlike the real parser, it passes over what it does not know.
class TypedLine {
 public:
  explicit TypedLine(const std::vector<std::string>& words) {
    for (const std::string& word : words) take(word);
  }

  std::string complete(std::string_view word) const {
    if (awaited_) return complete_value(*awaited_, word);
    if (const std::size_t equals = word.find('='); word.starts_with("--") && equals != std::string::npos) {
      const Option* option = find_option(word.substr(0, equals));
      return option == nullptr ? offer({}, word) : complete_value(*option, word.substr(equals + 1));
    }
    Candidates candidates;
    if (word.starts_with('-')) {
      for (const Option& option : options_) candidates.emplace_back(option.flag, option.help);
      candidates.emplace_back("--help", "List the commands, or a command's options");
      if (!command_) candidates.emplace_back("--version", "Print the version");
    } else if (!command_) {
      for (const Command& command : all_commands()) candidates.emplace_back(command.name, command.summary);
    } else if (command_->name == "limit") {
      if (arguments_ == 0) candidates = limits();
    } else if (contains(command_->positional.placeholder, "TASK")) {
      candidates = steps();
    } else if (!command_->positional.placeholder.empty()) {
      return "files\n";
    }
    return offer(candidates, word);
  }

 private:
  /// Words and their descriptions.
  using Candidates = std::vector<std::pair<std::string, std::string>>;

  static std::string offer(const Candidates& candidates, std::string_view typed) {
    std::string text = "words\n";
    for (const auto& [word, description] : candidates) {
      if (word.starts_with(typed)) text += fmt::format("{}\t{}\n", word, description);
    }
    return text;
  }

  void take(const std::string& word) {
    const auto awaited = std::exchange(awaited_, std::nullopt);
    if (awaited && (!may_mean_follow(*awaited) || word.ends_with(".toml"))) {
      values_[awaited->flag] = word;
    } else if (word.starts_with('-')) {
      const std::size_t equals = word.find('=');
      const Option* option = find_option(word.substr(0, equals));
      if (option == nullptr || option->placeholder.empty()) return;
      if (equals == std::string::npos) {
        awaited_ = *option;
      } else {
        values_[option->flag] = word.substr(equals + 1);
      }
    } else if (command_) {
      ++arguments_;
    } else {
      choose_command(word);
    }
  }

  void choose_command(std::string_view name) {
    for (const Command& command : all_commands()) {
      if (command.name != name) continue;
      command_ = command;
      for (Option& option : options_of(command)) options_.push_back(std::move(option));
    }
  }

  /// After `logs`, `-f` is also short for `--follow`.
  bool may_mean_follow(const Option& option) const {
    return command_ && command_->name == "logs" && option.short_flag == "-f";
  }

  const Option* find_option(std::string_view flag) const {
    const auto found = std::find_if(options_.begin(), options_.end(), [&](const Option& option) {
      return option.flag == flag || option.short_flag == flag;
    });
    return found == options_.end() ? nullptr : &*found;
  }

  std::string complete_value(const Option& option, std::string_view word) const {
    if (option.placeholder == "TASK" || (awaited_ && may_mean_follow(option))) return offer(steps(), word);
    if (option.placeholder == "FILE") return "files\n";
    if (option.placeholder == "DIR") return "folders\n";
    Candidates candidates;
    for (const std::string& choice : option.choices) candidates.emplace_back(choice, "");
    return offer(candidates, word);
  }

  Candidates limits() const {
    Candidates candidates = steps();
    for (const workflow::Key& key : workflow::table_named("limits").keys)
      candidates.emplace_back(key.name, "limit");
    for (const auto& pool : names_in("limits", "pool")) {
      if (!workflow::is_built_in_limit(pool.first)) candidates.push_back(pool);
    }
    return candidates;
  }

  std::string workflow_path() const { return join_path(values_.at("--directory"), values_.at("--file")); }

  /// The steps, and the parts that hold some.
  Candidates steps() const {
    Candidates names = names_in("use", "part");
    try {
      for (std::string& name : workflow::step_names_in(workflow_path())) {
        if (shell_quote(name) == name) names.emplace_back(std::move(name), "step");
      }
    } catch (const Error&) {
      // A message would garble the line that is being typed.
    }
    return names;
  }

  /// The keys of a table in the workflow file, which need only be TOML. Those that a shell would have to
  /// quote are left out.
  Candidates names_in(std::string_view table, const char* description) const {
    Candidates names;
    try {
      workflow::Sources sources;
      const auto* document = sources.add_file(workflow_path());
      const data::TomlNode* node = document == nullptr ? nullptr : document->root.find(table);
      if (node == nullptr) return names;
      for (const data::TomlNode& child : node->children) {
        if (shell_quote(child.key) == child.key) names.emplace_back(child.key, description);
      }
    } catch (const Error&) {
      // A message would garble the line that is being typed.
    }
    return names;
  }

  std::vector<Option> options_ = global_options();
  std::map<std::string, std::string> values_{{"--file", "stint.toml"}, {"--directory", ""}};
  std::optional<Command> command_;
  std::optional<Option> awaited_;  ///< The option whose value comes next.
  int arguments_ = 0;
};

}  // namespace

std::string complete(std::vector<std::string> words) {
  const std::string last = std::move(words.back());
  words.pop_back();
  return TypedLine(words).complete(last);
}

}  // namespace stint::cli
