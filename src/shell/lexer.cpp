#include "lexer.hpp"

#include <fmt/core.h>

#include <cassert>
#include <utility>

#include "stint/base/text.hpp"
#include "stint/shell/script.hpp"

namespace stint::shell {
namespace {

constexpr int deepest_nesting = 200;

bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\n'; }

bool is_continued(std::string_view line) {
  return (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1;
}

}  // namespace

Lexer::Level::Level(int& depth) : depth_(depth) {
  if (++depth_ > deepest_nesting) {
    throw HoleError(0, fmt::format("the script is nested more than {} deep", deepest_nesting));
  }
}

std::string Lexer::run() {
  read_commands(false);
  std::stable_sort(edits_.begin(), edits_.end(),
                   [](const Edit& a, const Edit& b) { return a.begin < b.begin; });
  std::string edited;
  std::size_t copied = 0;
  for (const Edit& edit : edits_) {
    edited.append(text_.substr(copied, edit.begin - copied)).append(edit.text);
    copied = edit.end;
  }
  return edited.append(text_.substr(copied));
}

void Lexer::read_commands(bool in_parentheses) {
  const Level level(depth_);
  Command command;
  BlockFinder blocks(syntax_);
  const auto finish = [&](bool pipes) {
    if (command.words.empty() && command.assignments.empty()) return;
    syntax_.commands.push_back(std::exchange(command, {}));
    if (pipes) command.piped_from = syntax_.commands.size() - 1;
  };
  for (skip_blanks(); !done(); skip_blanks()) {
    if (next_in("\n#")) {
      finish(false);
      blocks.end_list(false);
      skip_blank_lines();
    } else if (skip(";;&") || skip(";;") || skip(";&")) {
      finish(false);
      read_patterns();
    } else if (at_word()) {
      read_command_word(command, blocks);
    } else if (next_in("<>") || next_is("&>")) {
      read_redirection(command);
    } else if (at_arithmetic()) {
      finish(false);
      Word expression;
      read_arithmetic({&expression}, '(', ')');
    } else if (skip("(")) {
      if (command.words.size() == 1 && next_is(")")) blocks.define_function();
      finish(false);
      read_commands(true);
    } else if (skip(")")) {
      finish(false);
      if (in_parentheses) return;
    } else if (skip("||") || skip("&&")) {
      finish(false);
    } else if (next_in(";&")) {
      finish(false);
      blocks.end_list(text_[at_++] == '&');
    } else {
      if (!skip("|&")) ++at_;
      finish(true);
    }
  }
  finish(false);
}

void Lexer::read_command_word(Command& command, BlockFinder& blocks) {
  const std::size_t begin = at_;
  Word word = read_word(command.words.empty() ? Role::command : Role::argument);
  const std::string_view written = text_.substr(begin, at_ - begin);
  if (next_in("<>") && written.find_first_not_of("0123456789") == std::string_view::npos) return;
  if (command.words.empty()) {
    if (is_one_of(written, {"if", "while", "until", "for", "select", "{"})) blocks.open();
    if (is_one_of(written, {"fi", "done", "}"})) blocks.close();
  } else if (written == "{" && command.words[0].text == "function") {
    syntax_.commands.push_back({.words = {{command.words.back().text}}});
    blocks.define_function();
    blocks.open();
  }

  if (!command.words.empty()) {
    const bool opens_body =
        (command.words.size() == 2 && written == "do" && command.words[0].text == "for") ||
        (written == "{" && command.words[0].text == "function");
    command.words.push_back(std::move(word));
    if (opens_body) command = {};
  } else if (assignment_sign(written)) {
    command.assignments.push_back(std::move(word));
  } else if (written == "case") {
    skip_blanks();
    read_word(Role::pattern);
    skip_blank_lines();
    skip("in");
    read_patterns();
  } else if (!is_one_of(written, {"if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac",
                                  "{", "}", "!", "time", "-p", "coproc"})) {
    command.words.push_back(std::move(word));
    if (written == "[[") read_condition(command);
  }
}

void Lexer::read_substitution() {
  // A here-document that began before `$(` has its body after the line on which `)` stands.
  std::vector<HereDocument> outer = std::exchange(pending_, {});
  const bool was_in_substitution = std::exchange(in_substitution_, true);
  read_commands(true);
  in_substitution_ = was_in_substitution;
  outer.insert(outer.end(), pending_.begin(), pending_.end());
  pending_ = std::move(outer);
}

void Lexer::read_patterns() {
  skip_blank_lines();
  skip("(");
  for (bool first = true; skip_blanks(), at_word(); first = false) {
    const std::size_t begin = at_;
    read_word(Role::pattern);
    if (first && text_.substr(begin, at_ - begin) == "esac") return;
    skip_blanks();
    if (!skip("|")) break;
  }
  skip(")");
}

void Lexer::read_condition(Command& command) {
  while (!done()) {
    if (next_in(" \t\n") || next_is("\\\n")) {
      skip_blank_lines();
    } else if (at_word()) {
      const std::size_t begin = at_;
      command.words.push_back(read_word(Role::pattern));
      if (text_.substr(begin, at_ - begin) == "]]") return;
    } else {
      ++at_;
    }
  }
}

void Lexer::read_redirection(Command& command) {
  if (skip("<<<")) {
    skip_blanks();
    Word word = read_word(Role::here_string);
    command.inputs.push_back(syntax_.inputs.size());
    syntax_.inputs.push_back(std::move(word));
  } else if (skip("<<")) {
    const bool strips_tabs = skip("-");
    skip_blanks();
    const std::size_t begin = at_;
    const std::size_t first_hole = syntax_.places.size();
    const std::size_t edit_count = edits_.size();
    const std::size_t pending_count = pending_.size();
    Word delimiter = read_word(Role::pattern);
    // Bash expands nothing in a here-document's delimiter, so forget any expansion that was found in it.
    edits_.resize(edit_count);
    pending_.resize(pending_count);
    for (std::size_t hole = first_hole; hole < syntax_.places.size(); ++hole) {
      syntax_.places[hole].refusal = "a value cannot be the delimiter of a here-document";
      syntax_.places[hole].hint = "use a fixed word such as `EOF`, or `<<<` to send the value as input";
    }
    if (first_hole == syntax_.places.size()) {
      pending_.push_back({std::move(delimiter.text), begin, at_, strips_tabs, syntax_.inputs.size()});
      command.inputs.push_back(syntax_.inputs.size());
      syntax_.inputs.emplace_back();
    }
  } else {
    const bool writes = !next_is("<") || next_is("<>");
    const bool duplicates = skip(">&") || skip("<&");
    if (!duplicates && !skip("&>>") && !skip("&>") && !skip(">>") && !skip(">|") && !skip("<>")) ++at_;
    skip_blanks();
    Word file = read_word(duplicates ? Role::descriptor : Role::file);
    syntax_.redirections.push_back({std::move(file), writes});
  }
}

void Lexer::read_here_document(const HereDocument& document) {
  const bool is_quoted =
      text_.substr(document.delimiter_begin, document.delimiter_end - document.delimiter_begin)
          .find_first_of("'\"\\") != std::string_view::npos;
  const std::size_t body_begin = at_;
  std::size_t last_line = at_;
  std::size_t after = text_.size();
  for (bool continues = false; last_line < text_.size();) {
    const std::size_t line_end = std::min(text_.find('\n', last_line), text_.size());
    std::string_view line = text_.substr(last_line, line_end - last_line);
    while (document.strips_tabs && line.starts_with('\t')) line.remove_prefix(1);
    if (!continues && line.starts_with(document.delimiter)) {
      const std::string_view rest = line.substr(document.delimiter.size());
      if (rest.empty() || (in_substitution_ && rest.starts_with(')'))) {
        last_line = line_end - line.size();
        after = line_end - rest.size();
        break;
      }
    }
    continues = !is_quoted && is_continued(line);
    last_line = std::min(line_end + 1, text_.size());
  }

  const std::string_view whole = std::exchange(text_, text_.substr(0, last_line));
  std::vector<HereDocument> later = std::exchange(pending_, {});
  Word body;
  const Scope scope{&body, Quoting::here_document};
  while (!done()) {
    if (text_[at_] == hole_mark) {
      const bool stands_alone =
          is_blank(text_[at_ - 1]) && (at_ + 1 == text_.size() || is_blank(text_[at_ + 1]));
      Place& place = read_hole(scope);
      place.lists = stands_alone ? ListForm::joined : ListForm::refused;
      place.in_quoted_document = is_quoted;
    } else if (is_quoted) {
      read_literal(scope);
    } else {
      read_unit(scope);
    }
  }
  text_ = whole;
  pending_ = std::move(later);
  at_ = after;
  if (is_quoted && !body.holes.empty()) unquote_here_document(document, body_begin, last_line);
  if (at_ < text_.size() && text_[at_] == '\n') ++at_;
  syntax_.inputs[document.input] = std::move(body);
}

void Lexer::unquote_here_document(const HereDocument& document, std::size_t body_begin,
                                  std::size_t last_line) {
  std::string body;
  for (const char c : text_.substr(body_begin, last_line - body_begin)) {
    if (c == '\\' || c == '$' || c == '`') body += '\\';
    body += c;
  }
  std::string delimiter = document.delimiter;
  if (!is_identifier(delimiter)) {
    for (int number = 0; contains(body, delimiter = fmt::format("END{}", number));) ++number;
  }
  std::string opening = delimiter;
  for (std::size_t i = document.delimiter_begin; i < document.delimiter_end; ++i) {
    if (text_[i] == '\n') opening += "\\\n";
  }
  edits_.push_back({document.delimiter_begin, document.delimiter_end, opening});
  edits_.push_back({body_begin, at_, last_line < text_.size() ? body + delimiter : body});
}

void Lexer::skip_blanks() {
  while (skip(" ") || skip("\t") || skip("\\\n")) {
  }
}

void Lexer::skip_blank_lines() {
  for (skip_blanks(); next_in("\n#"); skip_blanks()) {
    skip_comment();
    if (!skip("\n")) continue;
    for (const HereDocument& document : std::exchange(pending_, {})) read_here_document(document);
  }
}

void Lexer::skip_comment() {
  Word comment;
  while (!done() && !next_is("\n")) read_literal({&comment, Quoting::comment});
}

bool Lexer::at_word() const {
  return !done() && (!next_in(" \t\n;&|()<>") || next_is("<(") || next_is(">("));
}

/// As in bash, `((` is arithmetic only if both parentheses close together.
bool Lexer::at_arithmetic() const {
  if (!next_is("((")) return false;
  std::size_t open = 0;
  for (std::size_t i = at_ + 1; i < text_.size(); ++i) {
    const char c = text_[i];
    if (c == '\\') {
      ++i;
    } else if (c == '\'' || c == '"') {
      while (++i < text_.size() && text_[i] != c) i += c == '"' && text_[i] == '\\' ? 1 : 0;
    } else if (c == '(') {
      ++open;
    } else if (c == ')' && --open == 0) {
      return text_.substr(i).starts_with("))");
    }
  }
  return true;
}

Syntax lex(std::string_view marked_text) {
  Syntax syntax;
  syntax.text = Lexer(marked_text, syntax, 0).run();
  assert(std::cmp_equal(syntax.places.size(), std::count(syntax.text.begin(), syntax.text.end(), hole_mark)));
  return syntax;
}

}  // namespace stint::shell
