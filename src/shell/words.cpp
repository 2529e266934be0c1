#include "lexer.hpp"
#include "stint/base/text.hpp"

namespace stint::shell {
namespace {

std::size_t name_length(std::string_view text) {
  const auto in_name = [](char c) { return is_name_character(c) || c == hole_mark; };
  return static_cast<std::size_t>(std::find_if_not(text.begin(), text.end(), in_name) - text.begin());
}

bool ends_in_variable(std::string_view text) {
  while (!text.empty() && is_name_character(text.back())) text.remove_suffix(1);
  return text.ends_with('$');
}

bool is_lone_hole(std::string_view written) {
  if (written.size() == 1) return written[0] == hole_mark;
  return written.size() == 3 && written[1] == hole_mark && written[0] == written[2] &&
         (written[0] == '"' || written[0] == '\'');
}

}  // namespace

std::optional<std::size_t> assignment_sign(std::string_view word) {
  std::size_t sign = name_length(word);
  if (sign == 0) return std::nullopt;
  if (word.substr(sign).starts_with('[')) {
    sign = std::min(word.find("]=", sign), word.find("]+=", sign));
    if (sign == std::string_view::npos) return std::nullopt;
    ++sign;
  }
  if (word.substr(sign).starts_with('+')) ++sign;
  return word.substr(sign).starts_with('=') ? std::optional(sign) : std::nullopt;
}

Word Lexer::read_word(Role role, std::string_view array) {
  const Level level(depth_);
  const std::size_t begin = at_;
  const std::size_t name_end = begin + name_length(text_.substr(begin));
  Word word;
  const Scope scope{&word};
  bool is_simple = true;
  bool in_braces = false;
  std::size_t open_patterns = 0;
  while (!done()) {
    const std::string_view written = text_.substr(begin, at_ - begin);
    const bool opens_pattern = next_is("(") && !written.empty() &&
                               contains("?*+@!", written.substr(written.size() - 1)) &&
                               !(role == Role::command && written == "!");
    if (opens_pattern || (open_patterns > 0 && next_in("()"))) {
      open_patterns = next_is("(") ? open_patterns + 1 : open_patterns - 1;
      is_simple = false;
      read_literal(scope);
    } else if (skip("<(") || skip(">(")) {
      word.text += "<()";
      read_substitution();
    } else if (next_is("(") && written.ends_with('=') && assignment_sign(written) == written.size() - 1) {
      read_array(word);
    } else if (next_is("[") &&
               (role == Role::array_item ? at_ == begin
                                         : role == Role::command && at_ == name_end && at_ > begin)) {
      read_subscript(scope, role == Role::array_item ? array : written);
    } else if (open_patterns == 0 && !at_word()) {
      break;
    } else if (in_braces && text_[at_] == hole_mark &&
               (written.ends_with("..") ||
                (written.ends_with('{') && text_.substr(at_ + 1).starts_with("..")))) {
      read_hole(scope).use = Use::range_end;
    } else {
      if (next_in("{}")) in_braces = next_is("{");
      if (next_in("{[~")) is_simple = false;
      read_unit(scope);
    }
  }
  // Digits straight before `>` would name a descriptor.
  settle(word, role, text_.substr(begin, at_ - begin), is_simple && !next_in("<>("));
  return word;
}

/// Records the facts about a word's holes that depend on the whole word.
void Lexer::settle(const Word& word, Role role, std::string_view written, bool is_simple) {
  const bool assigns = role == Role::command && assignment_sign(written);
  const bool can_paste =
      is_simple && (assigns || (role != Role::command && role != Role::descriptor && role != Role::pattern));
  for (const std::size_t hole : word.holes) {
    if (syntax_.places[hole].quoting == Quoting::bare && !can_paste) syntax_.places[hole].can_paste = false;
  }
  if (assigns) {
    const std::string_view name = written.substr(0, name_length(written));
    const auto holes_in_name = static_cast<std::size_t>(std::count(name.begin(), name.end(), hole_mark));
    for (std::size_t i = 0; i < holes_in_name; ++i) syntax_.places[word.holes[i]].use = Use::name;
  }
  if (!is_lone_hole(written)) return;
  Place& place = syntax_.places[word.holes.front()];
  place.can_paste = can_paste;
  switch (role) {
    case Role::command:
    case Role::argument:
    case Role::array_item: place.lists = ListForm::words; break;
    case Role::here_string: place.lists = ListForm::joined; break;
    case Role::file: place.lists = ListForm::one_item; break;
    case Role::descriptor:
    case Role::pattern: break;
  }
}

void Lexer::read_array(Word& word) {
  const std::string name = word.text.substr(0, name_length(word.text));
  word.is_array = true;
  read_literal({&word});
  for (skip_blank_lines(); at_word(); skip_blank_lines()) {
    const Word item = read_word(Role::array_item, name);
    word.text += item.text + " ";
    word.holes.insert(word.holes.end(), item.holes.begin(), item.holes.end());
  }
  skip(")");
}

/// Reads one character, hole, escape, quoted string or expansion.
void Lexer::read_unit(const Scope& scope) {
  const bool is_bare = scope.quoting == Quoting::bare;
  if (next_is("\\")) {
    read_escape(scope);
  } else if (next_is("$")) {
    read_dollar(scope);
  } else if (next_is("`")) {
    read_backticks(scope);
  } else if ((is_bare || scope.in_expansion) && skip("\"")) {
    read_quoted(scope, Quoting::double_quotes);
  } else if (is_bare && skip("'")) {
    read_quoted(scope, Quoting::single_quotes);
  } else {
    read_literal(scope);
  }
}

void Lexer::read_literal(const Scope& scope) {
  if (text_[at_] == hole_mark) {
    read_hole(scope);
  } else {
    scope.word->text += text_[at_++];
  }
}

void Lexer::read_escape(const Scope& scope) {
  ++at_;
  if (done() || skip("\n")) return;
  if (text_[at_] == hole_mark) {
    Place& place = read_hole(scope);
    place.refusal = "a value cannot come straight after `\\`";
    place.hint = "remove the backslash, since values need no escaping, or write `\\\\` for a real one";
    return;
  }
  if (scope.quoting != Quoting::bare && !next_in("$`\"\\")) scope.word->text += '\\';
  read_literal(scope);
}

void Lexer::read_quoted(Scope scope, Quoting quoting) {
  scope.quoting = quoting;
  const std::string_view closer = quoting == Quoting::double_quotes ? "\"" : "'";
  while (!done() && !skip(closer)) {
    if (quoting == Quoting::double_quotes) {
      read_unit(scope);
    } else if (quoting == Quoting::ansi_quotes && next_is("\\")) {
      read_escape(scope);
    } else {
      read_literal(scope);
    }
  }
}

void Lexer::read_dollar(const Scope& scope) {
  const Level level(depth_);
  ++at_;
  while (skip("\\\n")) {
  }
  if (scope.quoting == Quoting::bare && skip("'")) return read_quoted(scope, Quoting::ansi_quotes);
  scope.word->text += '$';
  note_variable(false);
  if (at_arithmetic()) {
    read_arithmetic(scope, '(', ')');
  } else if (next_is("[")) {
    read_arithmetic(scope, '[', ']');
  } else if (skip("(")) {
    scope.word->text += "()";
    read_substitution();
  } else if (next_is("{")) {
    read_parameter(scope);
  } else if (next_is("$")) {
    read_literal(scope);
  } else if (!done() && text_[at_] == hole_mark) {
    Place& place = read_hole(scope);
    place.refusal = "a value cannot come straight after `$`";
    place.hint = "write `{{ name }}` for a value, `${NAME}` for a shell variable, or `\\$` for a dollar sign";
  }
}

void Lexer::note_variable(bool in_braces) {
  const std::string_view name = text_.substr(at_, name_length(text_.substr(at_)));
  if (!is_identifier(name)) return;
  std::string_view rest = text_.substr(at_ + name.size());
  if (rest.starts_with(':')) rest.remove_prefix(1);
  syntax_.variables.push_back({std::string(name), in_braces && rest.substr(0, 1).find_first_of("-=+") == 0});
}

void Lexer::read_parameter(Scope scope) {
  read_literal(scope);
  scope.in_expansion = true;
  if (next_in("#!")) read_literal(scope);
  note_variable(true);
  const std::string_view name = text_.substr(at_, name_length(text_.substr(at_)));
  Scope in_name = scope;
  in_name.use = Use::name;
  for (std::size_t i = 0; i < name.size(); ++i) read_literal(in_name);
  if (name.empty() && next_in("@*?$!-")) read_literal(scope);
  if (next_is("[")) read_subscript(scope, name);

  const bool is_slice = next_is(":") && !next_is(":-") && !next_is(":=") && !next_is(":?") && !next_is(":+");
  if (is_slice) {
    scope.use = Use::integer;
    scope.array = {};
  }
  // Quotes work in a pattern even where the whole expansion is in double quotes.
  if (next_in("#%/^,")) scope.quoting = Quoting::bare;
  const std::size_t operand = scope.word->text.size();
  while (!done() && !next_is("}")) read_unit(scope);
  if (is_slice) syntax_.arithmetic += scope.word->text.substr(operand) + " ";
  if (!done()) read_literal(scope);
}

void Lexer::read_arithmetic(Scope scope, char open, char close) {
  scope.use = Use::integer;
  scope.in_expansion = true;
  if (open == '(') scope.array = {};
  const std::size_t begin = scope.word->text.size();
  std::size_t unclosed = 0;
  do {
    if (text_[at_] == open) ++unclosed;
    if (text_[at_] == close) --unclosed;
    read_unit(scope);
  } while (!done() && unclosed > 0);
  if (scope.array.empty()) syntax_.arithmetic += scope.word->text.substr(begin) + " ";
}

void Lexer::read_subscript(Scope scope, std::string_view array) {
  // Within arithmetic, even the key of an associative array can be expanded twice.
  scope.array = scope.use == Use::integer ? std::string_view() : array;
  scope.quoting = Quoting::bare;
  read_arithmetic(scope, '[', ']');
}

/// Bash removes one layer of backslashes from the text between backticks, and only then parses it.
void Lexer::read_backticks(const Scope& scope) {
  const std::size_t begin = ++at_;
  const std::string_view escapable = scope.quoting == Quoting::double_quotes ? "$`\\\"" : "$`\\";
  std::string inside;
  while (!done() && !next_is("`")) {
    if (skip("\\") && !next_in(escapable)) inside += '\\';
    if (!done()) inside += text_[at_++];
  }
  const std::string edited = Lexer(inside, syntax_, depth_).run();
  if (edited != inside) {
    std::string escaped;
    for (const char c : edited) {
      if (c == '\\' || c == '`') escaped += '\\';
      escaped += c;
    }
    edits_.push_back({begin, at_, escaped});
  }
  skip("`");
  scope.word->text += "$()";
}

Place& Lexer::read_hole(const Scope& scope) {
  const std::string& before = scope.word->text;
  const char last = before.empty() ? ' ' : before.back();
  const bool is_open_text = scope.quoting == Quoting::bare || scope.quoting == Quoting::double_quotes;
  Place& place = syntax_.places.emplace_back();
  place.quoting = scope.quoting;
  place.use = scope.use;
  place.can_paste = !scope.in_expansion &&
                    (scope.quoting == Quoting::single_quotes || (is_open_text && !ends_in_variable(before)));
  place.follows_digit = is_name_character(last) || last == '#' || last == hole_mark;
  place.blanks_ignored = scope.use == Use::integer;
  place.array = scope.array;
  scope.word->holes.push_back(syntax_.places.size() - 1);
  scope.word->text += text_[at_++];
  return place;
}

}  // namespace stint::shell
