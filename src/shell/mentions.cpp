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

Word part_of(const Word& word, std::size_t begin, std::size_t end = std::string::npos) {
  const std::string_view before = std::string_view(word.text).substr(0, begin);
  Word part{word.text.substr(begin, end - begin)};
  const auto first = word.holes.begin() + std::count(before.begin(), before.end(), hole_mark);
  part.holes.assign(first, first + std::count(part.text.begin(), part.text.end(), hole_mark));
  return part;
}

Word joined(Word first, const Word& second) {
  first.text += second.text;
  first.holes.insert(first.holes.end(), second.holes.begin(), second.holes.end());
  return first;
}

std::vector<Word> split_at(const Word& word, std::string_view separators) {
  std::vector<Word> parts;
  for (std::size_t begin = 0; begin <= word.text.size();) {
    const std::size_t end = std::min(word.text.find_first_of(separators, begin), word.text.size());
    parts.push_back(part_of(word, begin, end));
    begin = end + 1;
  }
  return parts;
}

/// The paths in `F=(a b)`, `{a,b}.txt` and `a.txt,b.txt`. Empty for any other word.
std::vector<Word> items_in(const Word& word) {
  if (word.is_array) return split_at(part_of(word, word.text.find('(') + 1), " ");
  const std::size_t comma = word.text.find(',');
  if (comma == std::string::npos || contains(word.text, " ")) return {};
  const std::size_t open = word.text.rfind('{', comma);
  const std::size_t close = word.text.find('}', open);
  if (close == std::string::npos || close < comma) return split_at(word, ",");
  std::vector<Word> items = split_at(part_of(word, open + 1, close), ",");
  for (Word& item : items) item = joined(joined(part_of(word, 0, open), item), part_of(word, close + 1));
  return items;
}

/// What follows the `=` of `NAME=value` or `--option=value`.
std::optional<Word> value_in(const Word& word) {
  const std::size_t sign = word.text.find('=');
  return sign == std::string::npos || word.is_array ? std::nullopt : std::optional(part_of(word, sign + 1));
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

/// What a script names, before its values are known.
struct Outline {
  std::vector<Candidate> candidates;
  std::vector<Word> folders;  ///< The arguments of its `cd` commands.
  /// The variables that it sets, with their value if they get just one.
  std::map<std::string, std::optional<Word>, std::less<>> assigned;
  std::map<std::string, bool> inherited;  ///< Variables that it reads, and whether each is optional.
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
      if (outline_.assigned.contains(use.name) && !extended_.contains(use.name) && !use.has_default) continue;
      outline_.inherited[use.name] |= use.has_default;
    }
    // Arithmetic needs no `$`.
    for (std::string_view rest = syntax_.arithmetic; !rest.empty();) {
      const std::string_view name = leading_name(rest);
      if (is_identifier(name) && !outline_.assigned.contains(name)) outline_.inherited.emplace(name, false);
      rest.remove_prefix(std::max<std::size_t>(name.size(), 1));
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

  void add_word(const Word& word, Role role, bool is_left_running) {
    const std::optional<Word> value = value_in(word);
    if (value) outline_.candidates.push_back({*value, Role::argument, is_left_running});
    if (!word.text.starts_with('-') && !word.is_array)
      outline_.candidates.push_back({word, role, is_left_running});
    for (Word& item : items_in(value.value_or(word)))
      outline_.candidates.push_back({std::move(item), Role::argument, is_left_running});
  }

  /// What follows `bash -c` and `python -m`.
  void add_code(std::string_view program, const Word& option, const Word& word) {
    if (!option.text.starts_with('-') || option.text.starts_with("--") || !word.holes.empty()) return;
    if (is_one_of(program, {"bash", "sh"}) && option.text.ends_with('c')) Outliner(outline_, word.text);
    if (!program.starts_with("python") || option.text != "-m") return;
    std::string module = word.text;
    std::replace(module.begin(), module.end(), '.', '/');
    for (const char* ending : {".py", "/__main__.py"})
      outline_.candidates.push_back({{module + ending}, Role::program});
  }

  void add(const Command& command, bool is_left_running) {
    for (const Word& word : command.assignments) {
      if (command.words.empty()) assign(word);
      add_word(value_in(word).value_or(word), Role::argument, is_left_running);
    }
    const std::string_view name = command.words.empty() ? std::string_view() : command.words.front().text;
    std::string_view interpreter;
    bool awaits_program = true;
    for (std::size_t i = 0; i < command.words.size(); ++i) {
      const Word& word = command.words[i];
      const bool is_option = word.text.starts_with('-');
      // A command with no slash is found through PATH.
      if (i > 0 || contains(word.text, "/") || !word.holes.empty() || word.text.starts_with('$'))
        add_word(word, awaits_program && !is_option ? Role::program : Role::argument, is_left_running);
      if (i > 0) add_code(interpreter, command.words[i - 1], word);
      if (!is_option) awaits_program = is_interpreter(stint::name_of(word.text));
      if (!is_option && awaits_program) interpreter = stint::name_of(word.text);
      if (i == 0) continue;
      if (is_one_of(name, {"cd", "pushd"})) outline_.folders.push_back(word);
      if (is_one_of(name, {"export", "declare", "local", "readonly", "typeset"}) && contains(word.text, "="))
        assign(word);
      if (is_one_of(name, {"read", "mapfile", "readarray", "getopts"}) || (name == "for" && i == 1))
        assign({std::string(leading_name(word.text))});
    }
  }

  Outline& outline_;
  Syntax syntax_;
  std::vector<bool> background_commands_;
  std::vector<bool> background_redirections_;
  std::set<std::string> extended_;  ///< Variables that are set from their inherited value.
};

/// Expands words as far as it can without running anything.
class Expander {
 public:
  Expander(const Outline& outline, std::span<const Value> values, const Environment& environment)
      : outline_(outline), values_(values), environment_(environment) {}

  /// False if it could expand only the start of the word.
  bool expand(const Word& word, std::string& text, int depth = 0) const {
    if (depth > deepest_expansion) return false;
    auto hole = word.holes.begin();
    for (std::size_t at = 0; at < word.text.size(); ++at) {
      const char next = word.text[at];
      if (next == hole_mark) {
        const auto value = hole == word.holes.end() ? std::nullopt : expr::scalar_text(values_[*hole++]);
        if (!value) return false;
        text += *value;
      } else if (at == 0 && word.text.starts_with("~/")) {
        if (!expand_variable("HOME", text, depth)) return false;
      } else if (next == '$') {
        return expand_dollar(part_of(word, at + 1), text, depth);
      } else if (contains("*?[{<", {&next, 1})) {
        return false;
      } else {
        text += next;
      }
    }
    return true;
  }

  /// For a word that cannot be expanded. Empty if nothing is known of its start, or if it is no pattern.
  std::string pattern_of(const Word& word) const {
    std::string pattern;
    for (std::size_t at = 0; at < word.text.size();) {
      const std::size_t end = end_of_piece(word.text, at);
      const Word piece = part_of(word, at, end);
      if (std::string text; contains("*?[]", piece.text)) {
        pattern += piece.text;
      } else if (expand(piece, text)) {
        for (const char c : text) (pattern += contains("*?[\\", {&c, 1}) ? "\\" : "") += c;
      } else if (at == 0) {
        return {};
      } else {
        pattern += '*';
      }
      at = end;
    }
    return pattern;
  }

 private:
  /// Of the variable, the braces or the one character that starts at `at`.
  static std::size_t end_of_piece(std::string_view text, std::size_t at) {
    const std::string_view rest = text.substr(at);
    if (at == 0 && (rest.starts_with("~/") || rest.starts_with("$()/"))) return rest.find('/') + 1;
    if (rest.starts_with('{') || rest.starts_with("${"))
      return std::min(text.find('}', at), text.size() - 1) + 1;
    if (rest.starts_with("$()")) return at + 3;
    if (!rest.starts_with('$')) return at + 1;
    return std::min(text.size(), at + 1 + std::max<std::size_t>(1, leading_name(rest.substr(1)).size()));
  }

  /// `rest` is all of a word that follows a `$`.
  bool expand_dollar(const Word& rest, std::string& text, int depth) const {
    // A command that starts a path, such as `$(pwd)`, most often gives the project's folder.
    if (text.empty() && rest.text.starts_with("()/")) return expand(part_of(rest, 2), text += '.', depth + 1);
    const bool has_braces = rest.text.starts_with('{');
    const std::string name(leading_name(std::string_view(rest.text).substr(has_braces ? 1 : 0)));
    const std::size_t end = has_braces ? rest.text.find('}') : name.size();
    if (name.empty() || end == std::string::npos) return false;
    const Word operation = part_of(rest, has_braces ? name.size() + 1 : end, end);
    const std::size_t sign = operation.text.starts_with(':') ? 1 : 0;
    const bool has_default = operation.text.find_first_of("-=") == sign;
    if (!operation.text.empty() && !has_default) return false;
    const std::size_t length = text.size();
    if (!expand_variable(name, text, depth) &&
        (!has_default || text.size() != length || !expand(part_of(operation, sign + 1), text, depth + 1)))
      return false;
    return expand(part_of(rest, has_braces ? end + 1 : end), text, depth + 1);
  }

  bool expand_variable(const std::string& name, std::string& text, int depth) const {
    const auto own = outline_.assigned.find(name);
    // In `A=${A:-default}`, the inner one is inherited.
    if (own != outline_.assigned.end() && !being_expanded_.contains(name)) {
      being_expanded_.insert(name);
      const bool is_whole = own->second && expand(*own->second, text, depth + 1);
      being_expanded_.erase(name);
      return is_whole;
    }
    const auto value = name == "PWD" ? "." : environment_(name);
    if (value) text += *value;
    return value.has_value();
  }

  mutable std::set<std::string> being_expanded_;
  const Outline& outline_;
  std::span<const Value> values_;
  const Environment& environment_;
};

std::vector<std::string> folders_entered(const Outline& outline, const Expander& expander) {
  std::vector<std::string> folders;
  for (const Word& word : outline.folders) {
    std::string folder;
    if (!expander.expand(word, folder)) continue;
    // A `cd` may start from the previous one's folder, or after a subshell, from the workflow's.
    if (!folders.empty()) folders.push_back(join_path(folders.back(), folder));
    folders.insert(folders.end() - (folders.empty() ? 0 : 1), std::move(folder));
  }
  return folders;
}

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
  const std::vector<std::string> folders = folders_entered(*parsed_, expander);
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

std::vector<std::string> MentionFinder::patterns(std::span<const Value> values,
                                                 const Environment& environment) const {
  const Expander expander(*parsed_, values, environment);
  const std::vector<std::string> folders = folders_entered(*parsed_, expander);
  std::vector<std::string> found;
  for (const Candidate& candidate : parsed_->candidates) {
    std::string text;
    if (candidate.role == Role::written || candidate.word.is_array || expander.expand(candidate.word, text))
      continue;
    const std::string pattern = expander.pattern_of(candidate.word);
    if (pattern.empty() || pattern.size() > longest_path) continue;
    for (const std::string& folder : folders) found.push_back(join_path(folder, pattern));
    found.push_back(pattern);
  }
  for_each_raw(values, [&](const MentionFinder& raw) {
    for (std::string& pattern : raw.patterns({}, environment)) found.push_back(std::move(pattern));
  });
  return found;
}

std::set<std::string> commands_in(std::string_view script) {
  std::set<std::string> found;
  Syntax syntax;
  try {
    if (!contains(script, {&hole_mark, 1})) syntax = lex(script);
  } catch (const Error&) {
    // It is nested too deeply to follow.
  }
  for (const Command& command : syntax.commands) {
    if (command.words.empty()) continue;
    const std::string& first = command.words.front().text;
    found.insert(first);
    if (!is_one_of(stint::name_of(first),
                   {"bash", "sh", "command", "env", "eval", "exec", "find", "mpiexec", "mpirun", "nice",
                    "nohup", "parallel", "srun", "stdbuf", "time", "timeout", "xargs"}))
      continue;
    for (const Word& word : command.words) {
      for (const Word& part : split_at(word, " \t\n;|&()")) found.insert(part.text);
    }
  }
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
