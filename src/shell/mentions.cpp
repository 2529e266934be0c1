#include "stint/shell/mentions.hpp"

#include <map>
#include <set>

#include "stint/base/error.hpp"
#include "stint/base/files.hpp"
#include "stint/base/text.hpp"
#include "syntax.hpp"

namespace stint::shell {
namespace {

using expr::Value;
using Role = Mention::Role;

constexpr std::size_t longest_path = 4096;
constexpr int deepest_expansion = 8;

bool is_interpreter(std::string_view program) {
  return program.starts_with("python") ||
         is_one_of(program, {"bash", "sh", "zsh", "source", ".", "Rscript", "perl", "ruby", "julia", "node",
                             "awk", "gawk", "torchrun", "octave", "gnuplot"});
}

std::string_view leading_name(std::string_view text) {
  const auto end = std::find_if_not(text.begin(), text.end(), is_name_character);
  return text.substr(0, static_cast<std::size_t>(end - text.begin()));
}

/// What follows the `=` of `NAME=value` or `--option=value`.
std::optional<Word> value_in(const Word& word) {
  const std::size_t sign = word.text.find('=');
  if (sign == std::string::npos || word.is_array) return std::nullopt;
  const auto skipped =
      std::count(word.text.begin(), word.text.begin() + static_cast<std::ptrdiff_t>(sign), hole_mark);
  return Word{word.text.substr(sign + 1), {word.holes.begin() + skipped, word.holes.end()}};
}

void for_each_scalar(const Value& value, const std::function<void(const Value&)>& visit) {
  if (!value.is(Value::Kind::list)) return visit(value);
  for (const Value& item : value.as_list()) for_each_scalar(item, visit);
}

struct Candidate {
  Word word;
  Role role = Role::argument;
  bool is_left_running = false;
};

/// What can be told of a script before its values are known.
struct Outline {
  std::vector<Candidate> candidates;
  std::vector<Word> folders;  ///< That it changes to.
  /// The variables that it sets, with their value if they get just one.
  std::map<std::string, std::optional<Word>, std::less<>> assigned;
  std::map<std::string, bool> inherited;  ///< With whether each is optional.
};

class Outliner {
 public:
  Outliner(Outline& outline, std::string_view marked_text)
      : outline_(outline),
        syntax_(lex(marked_text)),
        background_commands_(syntax_.commands.size()),
        background_redirections_(syntax_.redirections.size()) {
    find_background();
    for (std::size_t i = 0; i < syntax_.commands.size(); ++i)
      add(syntax_.commands[i], background_commands_[i]);
    for (std::size_t i = 0; i < syntax_.redirections.size(); ++i) {
      const Redirection& redirection = syntax_.redirections[i];
      outline_.candidates.push_back({redirection.file, redirection.writes ? Role::written : Role::argument,
                                     background_redirections_[i]});
    }
    for (const VariableUse& use : syntax_.variables) {
      if (outline_.assigned.contains(use.name) && !extended_.contains(use.name)) continue;
      outline_.inherited[use.name] |= use.has_default;
    }
  }

 private:
  std::string_view name_of_command(std::size_t command) const {
    const std::vector<Word>& words = syntax_.commands[command].words;
    return words.empty() ? std::string_view() : words.front().text;
  }

  void put_in_background(const Block& block) {
    for (std::size_t i = block.begin.redirection; i < block.end.redirection; ++i)
      background_redirections_[i] = true;
    for (std::size_t i = block.begin.command; i < block.end.command; ++i) {
      if (background_commands_[i]) continue;
      background_commands_[i] = true;
      for (const Block& function : syntax_.blocks) {
        if (function.is_function && name_of_command(function.begin.command) == name_of_command(i))
          put_in_background(function);
      }
    }
  }

  void find_background() {
    for (std::size_t i = 0; i < syntax_.commands.size(); ++i) {
      if (name_of_command(i) == "wait") return;
    }
    for (const Block& block : syntax_.blocks) {
      if (!block.is_function) put_in_background(block);
    }
  }

  void assign(const Word& word) {
    const std::string name(leading_name(word.text));
    const std::optional<Word> value = value_in(word);
    const auto [entry, is_first] = outline_.assigned.try_emplace(name, value);
    if (!is_first) entry->second.reset();
    // As in `GENOME=${GENOME:-hg38}`.
    if (is_first && value && (contains(value->text, "${" + name) || contains(value->text, "$" + name)))
      extended_.insert(name);
  }

  void add(const Command& command, bool is_left_running) {
    const auto add_word = [&](const Word& word, Role role) {
      if (!word.text.starts_with('-')) outline_.candidates.push_back({word, role, is_left_running});
      if (auto value = value_in(word))
        outline_.candidates.push_back({std::move(*value), Role::argument, is_left_running});
    };
    for (const Word& word : command.assignments) {
      if (command.words.empty()) assign(word);
      if (auto value = value_in(word)) add_word(*value, Role::argument);
    }
    const std::string_view name = command.words.empty() ? std::string_view() : command.words.front().text;
    bool awaits_program = true;
    for (std::size_t i = 0; i < command.words.size(); ++i) {
      const Word& word = command.words[i];
      const bool is_option = word.text.starts_with('-');
      // A command with no slash is found through PATH.
      if (i > 0 || contains(word.text, "/") || !word.holes.empty() || word.text.starts_with('$'))
        add_word(word, awaits_program && !is_option ? Role::program : Role::argument);
      if (!is_option) awaits_program = is_interpreter(stint::name_of(word.text));
      if (i == 0) continue;
      if (is_one_of(name, {"cd", "pushd"})) outline_.folders.push_back(word);
      if (is_one_of(name, {"export", "declare", "local", "readonly", "typeset"}) && contains(word.text, "="))
        assign(word);
      if (is_one_of(name, {"read", "mapfile", "readarray", "getopts"}) || (name == "for" && i == 1))
        assign({word.text});
      if (command.words[i - 1].text == "-c" && word.holes.empty() && i >= 2 &&
          is_one_of(stint::name_of(command.words[i - 2].text), {"bash", "sh"}))
        Outliner(outline_, word.text);
    }
  }

  Outline& outline_;
  Syntax syntax_;
  std::vector<bool> background_commands_;
  std::vector<bool> background_redirections_;
  std::set<std::string> extended_;  ///< Variables that are set from their inherited value.
};

/// Works out words as far as that takes no running.
class Expander {
 public:
  Expander(const Outline& outline, std::span<const Value> values, const Environment& environment)
      : outline_(outline), values_(values), environment_(environment) {}

  /// False if it had to stop short.
  bool expand(const Word& word, std::string& text, int depth = 0) const {
    auto hole = word.holes.begin();
    for (std::string_view rest = word.text; !rest.empty();) {
      const char next = rest.front();
      const bool is_home = next == '~' && rest.size() == word.text.size() && rest.starts_with("~/");
      rest.remove_prefix(1);
      if (next == hole_mark) {
        const auto value = hole == word.holes.end() ? std::nullopt : expr::scalar_text(values_[*hole++]);
        if (!value) return false;
        text += *value;
      } else if (is_home || next == '$') {
        if (!expand_variable(is_home ? "HOME" : take_name(rest), text, depth)) return false;
      } else if (contains("*?[{<", {&next, 1})) {
        return false;
      } else {
        text += next;
      }
    }
    return true;
  }

 private:
  /// Empty for anything but `$NAME` and `${NAME}`.
  static std::string take_name(std::string_view& rest) {
    const bool has_braces = rest.starts_with('{');
    std::string name(leading_name(rest.substr(has_braces ? 1 : 0)));
    if (has_braces && !rest.substr(1 + name.size()).starts_with('}')) return {};
    rest.remove_prefix(name.size() + (has_braces ? 2 : 0));
    return name;
  }

  bool expand_variable(const std::string& name, std::string& text, int depth) const {
    if (const auto own = outline_.assigned.find(name); own != outline_.assigned.end())
      return own->second && depth < deepest_expansion && expand(*own->second, text, depth + 1);
    const auto value = name.empty() ? std::nullopt : environment_(name);
    if (value) text += *value;
    return value.has_value();
  }

  const Outline& outline_;
  std::span<const Value> values_;
  const Environment& environment_;
};

/// `raw(...)` text is a piece of script of its own.
void for_each_raw(std::span<const Value> values, const std::function<void(const MentionFinder&)>& visit) {
  for (const Value& value : values) {
    for_each_scalar(value, [&](const Value& item) {
      const auto text = item.is_raw() ? expr::scalar_text(item) : std::nullopt;
      // It usually continues a command, so its first word is an argument.
      if (text && !contains(*text, {&hole_mark, 1})) visit(MentionFinder(std::vector{": " + *text}));
    });
  }
}

}  // namespace

struct MentionFinder::Parsed : Outline {};

MentionFinder::MentionFinder(std::span<const std::string> literals) {
  auto parsed = std::make_shared<Parsed>();
  try {
    Outliner(*parsed, join({literals.begin(), literals.end()}, {&hole_mark, 1}));
  } catch (const Error&) {
    // It is nested too deeply to follow, and so names nothing that we know of.
  }
  parsed_ = std::move(parsed);
}

std::vector<Mention> MentionFinder::paths(std::span<const Value> values,
                                          const Environment& environment) const {
  const Expander expander(*parsed_, values, environment);
  std::vector<std::string> folders;
  for (const Word& word : parsed_->folders) {
    if (std::string folder; expander.expand(word, folder)) folders.push_back(std::move(folder));
  }
  std::vector<Mention> found;
  const auto add = [&](std::string path, Role role, bool is_left_running) {
    if (path.empty() || path.size() > longest_path || contains(path, {&hole_mark, 1})) return;
    if (role == Role::argument && is_source_code(path)) role = Role::program;
    for (const std::string& folder : folders)
      found.push_back({join_path(folder, path), role, is_left_running});
    found.push_back({std::move(path), role, is_left_running});
  };
  for (const Candidate& candidate : parsed_->candidates) {
    const Word& word = candidate.word;
    if (word.text.size() == 1 && word.holes.size() == 1) {
      Role role = candidate.role;
      for_each_scalar(values[word.holes.front()], [&](const Value& item) {
        if (!item.is_raw()) add(expr::scalar_text(item).value_or(""), role, candidate.is_left_running);
        if (role == Role::program) role = Role::argument;
      });
    } else if (std::string text; expander.expand(word, text)) {
      add(std::move(text), candidate.role, candidate.is_left_running);
    } else if (const std::size_t slash = text.rfind('/'); slash != std::string::npos) {
      add(text.substr(0, slash), Role::prefix, candidate.is_left_running);
    }
  }
  for_each_raw(values, [&](const MentionFinder& raw) {
    for (Mention& mention : raw.paths({}, environment)) found.push_back(std::move(mention));
  });
  return found;
}

std::vector<InheritedVariable> MentionFinder::variables(std::span<const Value> values) const {
  std::map<std::string, bool> all = parsed_->inherited;
  for_each_raw(values, [&](const MentionFinder& raw) {
    for (const auto& [name, is_optional] : raw.parsed_->inherited) {
      if (!parsed_->assigned.contains(name)) all[name] |= is_optional;
    }
  });
  std::vector<InheritedVariable> found;
  found.reserve(all.size());
  for (const auto& [name, is_optional] : all) found.push_back({name, is_optional});
  return found;
}

bool is_source_code(std::string_view path) {
  const std::size_t dot = path.rfind('.');
  return dot != std::string_view::npos &&
         is_one_of(path.substr(dot + 1), {"py", "R", "r", "Rmd", "qmd", "sh", "bash", "pl", "rb", "jl", "m",
                                          "js", "awk", "jar", "sql", "do", "sas"});
}

}  // namespace stint::shell
