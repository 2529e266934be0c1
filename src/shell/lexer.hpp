#pragma once

#include "blocks.hpp"
#include "syntax.hpp"

namespace stint::shell {

/// Reads one piece of bash: commands in lexer.cpp, and the words in them in words.cpp.
class Lexer {
 public:
  Lexer(std::string_view text, Syntax& syntax, int depth) : text_(text), syntax_(syntax), depth_(depth) {}

  /// Adds to the syntax, and gives the text as it is to be run.
  std::string run();

 private:
  /// What surrounds the character being read.
  struct Scope {
    Word* word;
    Quoting quoting = Quoting::bare;
    Use use = Use::text;
    bool in_expansion = false;
    std::string_view array;
  };
  enum class Role { command, argument, array_item, file, descriptor, here_string, pattern };
  struct Edit {
    std::size_t begin;
    std::size_t end;
    std::string text;
  };
  struct HereDocument {
    std::string delimiter;
    std::size_t delimiter_begin;
    std::size_t delimiter_end;
    bool strips_tabs;
    std::size_t input;
  };
  /// Bounds the recursion while it lives.
  class Level {
   public:
    explicit Level(int& depth);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --depth_; }

   private:
    int& depth_;
  };

  bool done() const { return at_ >= text_.size(); }
  bool next_is(std::string_view wanted) const { return text_.substr(at_).starts_with(wanted); }
  bool next_in(std::string_view choices) const {
    return !done() && choices.find(text_[at_]) != std::string_view::npos;
  }
  bool skip(std::string_view wanted) {
    const bool found = next_is(wanted);
    if (found) at_ += wanted.size();
    return found;
  }

  void read_commands(bool in_parentheses);
  void read_command_word(Command& command, BlockFinder& blocks);
  void read_substitution();
  void read_patterns();
  void read_condition(Command& command);
  void read_redirection(Command& command);
  void read_here_document(const HereDocument& document);
  void unquote_here_document(const HereDocument& document, std::size_t body_begin, std::size_t last_line);
  void skip_blanks();
  /// Also skips comments, and the here-documents that a line end begins.
  void skip_blank_lines();
  void skip_comment();
  bool at_word() const;
  bool at_arithmetic() const;

  Word read_word(Role role, std::string_view array = {});
  void settle(const Word& word, Role role, std::string_view written, bool is_simple);
  void read_array(Word& word);
  void read_unit(const Scope& scope);
  void read_literal(const Scope& scope);
  void read_escape(const Scope& scope);
  void read_quoted(Scope scope, Quoting quoting);
  void read_dollar(const Scope& scope);
  void note_variable(bool in_braces);
  void read_parameter(Scope scope);
  void read_arithmetic(Scope scope, char open, char close);
  void read_subscript(Scope scope, std::string_view array);
  void read_backticks(const Scope& scope);
  Place& read_hole(const Scope& scope);

  std::string_view text_;
  Syntax& syntax_;
  int depth_;
  std::size_t at_ = 0;
  bool in_substitution_ = false;
  std::vector<Edit> edits_;
  std::vector<HereDocument> pending_;
};

/// Where the `=` of `name=value`, `name+=value` or `name[i]=value` is. The name may have holes.
std::optional<std::size_t> assignment_sign(std::string_view word);

}  // namespace stint::shell
