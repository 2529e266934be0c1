// Finds the values that stand in another language's code, where quoting for bash does not protect them.
#include <array>
#include <cctype>

#include "stint/base/text.hpp"
#include "syntax.hpp"

namespace stint::shell {
namespace {

using Words = std::span<const Word>;

/// What an interpreter does with the arguments that are not options.
enum class Operands {
  script,         ///< The first is a file of code. With none, the code is on standard input.
  code,           ///< The first is code, unless an option gave it. Standard input is data.
  database,       ///< They say what to connect to. Standard input is code, unless an option gave it.
  database_code,  ///< The first is a database, and the others or standard input are code.
};

/// Lists are separated by spaces.
struct Interpreter {
  std::string_view names;
  Operands operands;
  std::string_view code_options;
  std::string_view file_options;   ///< They name the code's file or module.
  std::string_view value_options;  ///< Each takes the next word. One that is listed twice takes two.
  std::string_view interpolated;   ///< Special between double quotes.
};

constexpr std::array<Interpreter, 16> interpreters{{
    {"python pypy ipython", Operands::script, "-c", "-m", "-W -X", ""},
    {"Rscript R", Operands::script, "-e", "-f --file", "", ""},
    {"perl", Operands::script, "-e -E", "", "-I", "$@"},
    {"ruby", Operands::script, "-e", "", "-I -r", "#"},
    {"node nodejs", Operands::script, "-e -p --eval --print", "", "-r", ""},
    {"julia", Operands::script, "-e -E --eval --print", "", "-t -p --threads", "$"},
    {"php", Operands::script, "-r", "-f", "-d", "$"},
    {"lua", Operands::script, "-e", "", "-l", ""},
    {"octave octave-cli matlab", Operands::script, "--eval -batch -r", "", "-sd", ""},
    {"gnuplot", Operands::script, "-e", "-c", "", "`"},
    {"awk gawk mawk nawk", Operands::code, "-e --source", "-f --file", "-v -F -i", ""},
    {"sed", Operands::code, "-e --expression", "-f --file", "", ""},
    {"jq", Operands::code, "", "-f --from-file",
     "--arg --arg --argjson --argjson --slurpfile --slurpfile --rawfile --rawfile --indent -L", ""},
    {"psql", Operands::database, "-c --command", "-f --file", "", ""},
    {"mysql mariadb", Operands::database, "-e --execute", "", "", ""},
    {"sqlite duckdb", Operands::database_code, "-c", "", "-separator -nullvalue -init -cmd", ""},
}};

std::size_t times_listed(std::string_view list, std::string_view word) {
  const std::vector<std::string_view> words = split(list, ' ');
  return word.empty() ? 0 : static_cast<std::size_t>(std::count(words.begin(), words.end(), word));
}

const Interpreter* find_interpreter(std::string_view program) {
  const std::string_view name = program.substr(0, program.find_last_not_of("0123456789.") + 1);
  const auto found = std::find_if(interpreters.begin(), interpreters.end(), [&](const Interpreter& known) {
    return times_listed(known.names, name) > 0;
  });
  return found == interpreters.end() ? nullptr : &*found;
}

/// Whether it is one of the options, or ends a few joined letters such as `-lane`.
bool is_among(std::string_view option, std::string_view options) {
  constexpr std::size_t most_joined = 6;
  const bool is_joined = option.size() <= most_joined && is_identifier(option.substr(1));
  return times_listed(options, option) > 0 ||
         (is_joined && times_listed(options, std::string{'-', option.back()}) > 0);
}

std::vector<const Word*> code_of(const Interpreter& interpreter, Words arguments, Words input) {
  std::vector<const Word*> code;
  std::size_t operands_seen = 0;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view text = arguments[i].text;
    const std::string_view option = text.substr(0, text.find('='));
    if (text == "-" || text == "/dev/stdin" || text == "--args") break;
    if (!text.starts_with('-')) {
      if (interpreter.operands == Operands::script) return code;
      const bool is_code = interpreter.operands == Operands::code
                               ? code.empty()
                               : interpreter.operands == Operands::database_code && operands_seen > 0;
      if (is_code) code.push_back(&arguments[i]);
      ++operands_seen;
    } else if (const std::size_t values = times_listed(interpreter.value_options, text); values > 0) {
      i += values;
    } else if (is_among(option, interpreter.code_options)) {
      if (option == text) ++i;
      if (i < arguments.size()) code.push_back(&arguments[i]);
    } else if (is_among(option, interpreter.file_options)) {
      return code;
    }
  }
  if (code.empty() && interpreter.operands != Operands::code) {
    for (const Word& word : input) code.push_back(&word);
  }
  return code;
}

/// What is special after this text of a sed script. Empty where a line number or a command would come.
std::string special_in_sed(std::string_view text) {
  const std::size_t last = text.find_last_not_of(std::string("0123456789,~+ ") + hole_mark);
  if (last == std::string_view::npos) return {};
  char delimiter = '/';
  for (std::size_t i = 0; i + 1 < text.size(); ++i) {
    const bool starts_command = i == 0 || contains(" \n;{!$0123456789", text.substr(i - 1, 1));
    if (starts_command && text[i] == 's' && std::ispunct(static_cast<unsigned char>(text[i + 1])) != 0)
      delimiter = text[i + 1];
  }
  const bool follows_command =
      contains(";\n{", text.substr(last, 1)) && text.find(delimiter) == std::string_view::npos;
  return follows_command ? "" : std::string("\\&*[^$") + delimiter;
}

/// What is special in the string that opens at `begin`.
std::string special_in_string(const Interpreter& interpreter, std::string_view code, std::size_t begin) {
  std::string special{'\\', code[begin]};
  if (code[begin] == '"') special += interpreter.interpolated;
  if (begin > 0 && (code[begin - 1] == 'f' || code[begin - 1] == 'F')) special += "{}";
  return special;
}

/// The languages agree well enough on strings and comments for one scan to serve them all.
void mark(Syntax& syntax, const Interpreter& interpreter, std::string_view program, const Word& word) {
  const std::string_view code = word.text;
  std::optional<std::size_t> string_begin;
  bool in_comment = false;
  std::size_t holes_seen = 0;
  for (std::size_t at = 0; at < code.size(); ++at) {
    const char c = code[at];
    if (c == hole_mark) {
      Place& place = syntax.places[word.holes[holes_seen++]];
      if (place.use != Use::text) continue;
      if (program == "sed") {
        place.special = special_in_sed(code.substr(0, at));
      } else if (string_begin) {
        place.special = special_in_string(interpreter, code, *string_begin);
      } else if (in_comment) {
        place.special = "\\'\"(;";
      }
      place.use = place.special.empty() ? Use::code : Use::code_text;
      place.interpreter = program;
    } else if (in_comment) {
      in_comment = c != '\n';
    } else if (c == '\\') {
      if (at + 1 < code.size() && code[at + 1] != hole_mark) ++at;
    } else if (string_begin) {
      if (c == code[*string_begin]) string_begin.reset();
    } else if (c == '\'' || c == '"') {
      string_begin = at;
    } else {
      in_comment = c == '#' && (at == 0 || std::isspace(static_cast<unsigned char>(code[at - 1])) != 0);
    }
  }
}

}  // namespace

void mark_foreign_code(Syntax& syntax, std::string_view program, bool is_first, Words arguments,
                       Words input) {
  const Interpreter* interpreter = find_interpreter(program);
  if (interpreter == nullptr) return;
  // Later in a command, as after `conda run`, a short name such as `R` or `sed` may be an ordinary argument.
  if (!is_first && !program.starts_with("python") && !is_one_of(program, {"Rscript", "perl", "julia"}))
    return;
  for (const Word* word : code_of(*interpreter, arguments, input)) mark(syntax, *interpreter, program, *word);
}

}  // namespace stint::shell
