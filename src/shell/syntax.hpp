#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// The structure of a script, before its values are known. A hole is a `{{ }}`.
#include "stint/base/text.hpp"

namespace stint::shell {

/// Stands for a hole in a script's text, where a NUL can have no other meaning.
inline constexpr char hole_mark = '\0';

enum class Quoting { bare, double_quotes, single_quotes, ansi_quotes, here_document, comment };

/// What bash does with a value, and so which values are safe.
enum class Use {
  text,
  integer,    ///< It is evaluated as arithmetic.
  counted,    ///< It is assigned to a variable that arithmetic mentions.
  name,       ///< It is all or part of a variable's name.
  range_end,  ///< It stands in `{1..9}`, which is expanded before variables are.
  plain,      ///< It may be parsed again, depending on options that are too many to know.
  code,       ///< It stands in another language's code, outside any string.
  code_text,  ///< It stands in a string, or a sed command, of another language.
};

enum class ListForm { refused, words, joined, one_item };

/// Where one hole stands.
struct Place {
  Quoting quoting = Quoting::bare;
  Use use = Use::text;
  ListForm lists = ListForm::refused;
  bool can_paste = false;      ///< A value with no special character can be written here directly.
  bool follows_digit = false;  ///< As in `10#{{ n }}`, where leading zeros must stay.
  bool blanks_ignored = false;
  bool in_quoted_document = false;
  std::string interpreter;  ///< The program in whose code it stands.
  std::string special;      ///< The characters that mean something there, for Use::code_text.
  std::string array;        ///< The array of which it is a subscript.
  std::string refusal;      ///< Why no value may stand here.
  std::string hint;
};

struct Word {
  std::string text;                ///< Without its quotes, and without the inside of any `$( )`.
  std::vector<std::size_t> holes;  ///< One for each mark in `text`.
  bool is_array = false;           ///< `name=(...)`
};

struct Command {
  std::vector<Word> assignments;
  std::vector<Word> words;
  std::vector<std::size_t> inputs;        ///< Positions in Syntax::inputs.
  std::optional<std::size_t> piped_from;  ///< A position in Syntax::commands.
};

/// The file after `<`, `>` or the like.
struct Redirection {
  Word file;
  bool writes = false;
};

/// Where the lexer stood, as the numbers of commands and redirections that it had read.
struct Position {
  std::size_t command = 0;
  std::size_t redirection = 0;
};

/// A command that ends in `&`, or the definition of a function, with all that is inside it.
struct Block {
  Position begin;
  Position end;
  bool is_function = false;  ///< Its first command is then its name.
};

struct VariableUse {
  std::string name;
  bool has_default = false;  ///< As in `${NAME:-none}`.
};

struct Syntax {
  /// The script, with quoted here-documents that hold a hole changed into unquoted ones.
  std::string text;
  std::vector<Place> places;
  std::vector<Command> commands;
  std::vector<Word> inputs;  ///< Here-documents and here-strings.
  std::string arithmetic;    ///< All the text that is evaluated as arithmetic.
  std::vector<Redirection> redirections;
  std::vector<Block> blocks;
  std::vector<VariableUse> variables;
};

/// Follows bash's quoting and grammar. It takes broken scripts too, and leaves bash to report them.
Syntax lex(std::string_view marked_text);
/// Restricts the values of each hole, by what its command does with them.
void apply_commands(Syntax& syntax);
/// Marks the holes in the code that `program` is given, if it is an interpreter such as `python3` or `awk`.
/// `is_first` means that it stands where a program is expected. `input` is the text on its standard input.
void mark_foreign_code(Syntax& syntax, std::string_view program, bool is_first,
                       std::span<const Word> arguments, std::span<const Word> input);

inline bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

inline std::string_view leading_name(std::string_view text) {
  const auto end = std::find_if_not(text.begin(), text.end(), is_name_character);
  return text.substr(0, static_cast<std::size_t>(end - text.begin()));
}

}  // namespace stint::shell
