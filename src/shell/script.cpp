#include "stint/shell/script.hpp"

#include <fmt/core.h>

#include <cassert>
#include <charconv>
#include <cstdint>
#include <numeric>

#include "stint/base/text.hpp"
#include "syntax.hpp"

namespace stint::shell {
namespace {

using expr::Value;

/// Exported values reach functions that child shells run, but they enlarge every program's environment.
constexpr std::size_t largest_exported = 4096;

/// A script that is ready for its values.
struct Form {
  std::vector<std::string> literals;
  std::vector<Place> places;
  std::vector<std::size_t> numbers;  ///< For each place, the hole that the user wrote.
  bool exports_functions = false;
};

Form prepare(std::string_view marked_text, std::vector<std::size_t> numbers,
             const std::vector<bool>& exempt) {
  if (numbers.empty()) return {.literals = {std::string(marked_text)}};
  Syntax syntax = lex(marked_text);
  apply_commands(syntax);
  for (std::size_t i = 0; i < syntax.places.size(); ++i) {
    const Place& place = syntax.places[i];
    if (!place.refusal.empty() && !exempt[i]) throw HoleError(numbers[i], place.refusal, place.hint);
  }
  const auto pieces = split(syntax.text, hole_mark);
  return {{pieces.begin(), pieces.end()},
          std::move(syntax.places),
          std::move(numbers),
          contains(marked_text, "export -f") || contains(marked_text, "declare -f")};
}

bool is_harmless_character(char c) {
  return is_name_character(c) || c == '.' || c == '/' || c == '-' || c == '+' || c == ':' || c == ',' ||
         c == '@';
}

bool is_harmless(std::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(), is_harmless_character) &&
         !is_one_of(text, {"in", "do", "done", "esac"});
}

bool stays_text_in_code(std::string_view text, const Place& place) {
  const auto holds_only = [&](auto is_allowed) { return std::all_of(text.begin(), text.end(), is_allowed); };
  if (place.use == Use::code_text)
    return text.find_first_of(place.special + "\n\r") == std::string_view::npos;
  // Outside a string, it may be one word or a row of numbers.
  return holds_only([](char c) {
           return is_name_character(c) || contains(".,:+-", {&c, 1});
         }) ||
         holds_only([](char c) {
           return contains("0123456789.,+-e ", {&c, 1});
         });
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::int64_t number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && stop == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

/// One word on one line.
void append_quoted(std::string& out, std::string_view text) {
  out += '\'';
  for (const char c : text) {
    if (c == '\'') {
      out += "'\\''";
    } else if (c == '\n') {
      out += "'$'\\n''";
    } else {
      out += c;
    }
  }
  out += '\'';
}

/// One word in which no byte of the text can have a meaning of its own.
void append_escaped(std::string& out, std::string_view text) {
  out += "$'";
  for (const char c : text) {
    out += is_harmless_character(c) ? std::string(1, c)
                                    : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  }
  out += '\'';
}

void flatten(const Value& value, std::vector<const Value*>& items) {
  if (!value.is(Value::Kind::list)) return items.push_back(&value);
  for (const Value& item : value.as_list()) flatten(item, items);
}

bool holds_raw(const Value& value) {
  if (!value.is(Value::Kind::list)) return value.is_raw();
  return std::any_of(value.as_list().begin(), value.as_list().end(), holds_raw);
}

std::string text_of(const Value& value, std::size_t hole) {
  if (value.is(Value::Kind::missing)) {
    const std::string_view why = value.why_missing();
    const std::string_view hint = value.hint_for_missing();
    throw HoleError(hole, fmt::format("this value is missing{}{}", why.empty() ? "" : ": ", why),
                    std::string(hint.empty() ? "give a default with `??`" : hint));
  }
  std::optional<std::string> text = expr::scalar_text(value);
  if (!text) {
    throw HoleError(hole, fmt::format("a table cannot go into a script: {}", expr::describe(value)),
                    "name one of its fields, or pass it as a file with `json_file(...)`");
  }
  if (text->find('\0') != std::string::npos) {
    throw HoleError(hole,
                    fmt::format("{} has a NUL byte, which a script cannot pass on", expr::describe(value)));
  }
  return std::move(*text);
}

[[noreturn]] void refuse_list(std::size_t hole) {
  throw HoleError(hole, "a list cannot be part of a word, or stand where one word is needed",
                  "put blanks around it for one word to an item, or make it one with `join(list, \",\")`");
}

/// Writes one script. Text that is not harmless is assigned once, on the first line, and then only named.
class Writer {
 public:
  explicit Writer(const Form& form) : form_(form) {}

  std::string write(std::span<const Value> values) {
    body_ = form_.literals[0];
    for (std::size_t i = 0; i < values.size(); ++i) {
      index_ = i;
      std::string_view next = form_.literals[i + 1];
      if (place().quoting == Quoting::comment) {
        const auto text = expr::scalar_text(values[i]);
        body_ += text && is_harmless(*text) ? *text : "...";
      } else if (values[i].is(Value::Kind::list)) {
        write_list(values[i], next);
      } else {
        write_scalar(text_of(values[i], hole()));
      }
      body_ += next;
    }
    return prologue_.empty() ? std::move(body_) : std::move(prologue_) + body_;
  }

 private:
  const Place& place() const { return form_.places[index_]; }
  std::size_t hole() const { return form_.numbers[index_]; }
  std::string variable() const { return "_stint_" + std::to_string(index_ + 1); }

  void check(std::string_view text) const {
    const auto require = [&](bool holds, std::string_view need, std::string hint) {
      if (!holds)
        throw HoleError(hole(), fmt::format("{}, not \"{}\"", need, printable(text, 80)), std::move(hint));
    };
    switch (place().use) {
      case Use::text: return;
      case Use::integer:
        return require(
            parse_integer(text).has_value(), "shell arithmetic needs a whole number",
            "work it out inside `{{ }}`, or use `round(...)`; divide a size by `1M` for a plain number");
      case Use::counted:
        return require(!contains(text, "[") || text.find_first_of("$`") == std::string_view::npos,
                       "this variable is used in shell arithmetic, which needs a whole number", {});
      case Use::name:
        return require(!text.empty() && std::all_of(text.begin(), text.end(), is_name_character),
                       "a shell variable's name needs letters, digits and `_`", {});
      case Use::range_end:
        return require(parse_integer(text) || (text.size() == 1 && is_name_character(text[0])),
                       "a range in braces needs a whole number or a letter", {});
      case Use::plain:
        return require(std::all_of(text.begin(), text.end(), is_harmless_character),
                       "this command may run its arguments as shell code, so it needs a plain word",
                       "export the value as a variable, and name that in single quotes");
      case Use::code:
      case Use::code_text:
        if (stays_text_in_code(text, place())) return;
        throw HoleError(
            hole(),
            fmt::format("`{}` would read part of \"{}\" as code", place().interpreter, printable(text, 80)),
            "pass the value as an argument or in `env`, as in `python3 -c 'import sys; print(sys.argv[1])' "
            "{{ value }}` or `awk -v name={{ value }}`; or use `raw(...)` if it is meant as code");
    }
  }

  void write_scalar(const std::string& text) {
    check(text);
    if (place().use == Use::integer) {
      // Bash would read `007` as octal, and `${s:-1}` as a default.
      if (place().blanks_ignored && text.starts_with('-')) body_ += ' ';
      body_ += place().follows_digit ? text : std::to_string(*parse_integer(text));
    } else if (place().use == Use::name || place().use == Use::range_end ||
               (place().can_paste && is_harmless(text))) {
      body_ += text;
    } else {
      write_variable(text);
    }
  }

  void write_variable(std::string_view text) {
    const std::string name = variable();
    if (text.size() < largest_exported || form_.exports_functions) prologue_ += "export ";
    prologue_.append(name).append("=");
    append_quoted(prologue_, text);
    prologue_ += "; ";

    // This form is one exact word whether or not double quotes are open.
    const Quoting quoting = place().quoting;
    if (quoting == Quoting::single_quotes || quoting == Quoting::ansi_quotes) body_ += '\'';
    body_.append("${").append(name).append("+\"$").append(name).append("\"}");
    if (quoting == Quoting::single_quotes) body_ += '\'';
    if (quoting == Quoting::ansi_quotes) body_ += "$'";
  }

  void write_list(const Value& list, std::string_view& next) {
    std::vector<const Value*> items;
    flatten(list, items);
    std::vector<std::string> texts;
    texts.reserve(items.size());
    for (const Value* item : items) texts.push_back(text_of(*item, hole()));

    if (place().lists == ListForm::joined) return write_scalar(join(texts, " "));
    if (place().lists == ListForm::one_item && texts.size() == 1) return write_scalar(texts[0]);
    if (place().lists != ListForm::words) refuse_list(hole());
    for (const std::string& text : texts) check(text);
    if (place().quoting != Quoting::bare) {  // Drop the quotes, which would make a word of an empty list.
      body_.pop_back();
      next.remove_prefix(1);
    }
    write_words(texts);
  }

  void write_words(const std::vector<std::string>& texts) {
    if (!texts.empty() && place().can_paste && std::all_of(texts.begin(), texts.end(), is_harmless)) {
      body_ += join(texts, " ");
    } else if (!texts.empty() && form_.exports_functions) {  // An array cannot be exported.
      for (const std::string& text : texts) {
        if (&text != texts.data()) body_ += ' ';
        append_escaped(body_, text);
      }
    } else {
      const std::string name = variable();
      prologue_.append(name).append("=(");
      for (const std::string& text : texts) {
        if (&text != texts.data()) prologue_ += ' ';
        append_quoted(prologue_, text);
      }
      prologue_ += "); ";
      body_.append("${").append(name).append("[@]+\"${").append(name).append("[@]}\"}");
    }
  }

  const Form& form_;
  std::size_t index_ = 0;
  std::string prologue_;
  std::string body_;
};

}  // namespace

std::vector<Context> contexts_between(const std::vector<std::string>& pieces) {
  std::vector<Context> contexts;
  for (const Place& place : lex(join(pieces, {&hole_mark, 1})).places) {
    const bool is_literal = place.quoting == Quoting::single_quotes ||
                            place.quoting == Quoting::ansi_quotes || place.in_quoted_document;
    contexts.push_back(place.quoting == Quoting::comment ? Context::comment
                       : place.quoting == Quoting::bare  ? Context::bare
                       : is_literal                      ? Context::literal
                                                         : Context::quoted);
  }
  return contexts;
}

struct Script::Parsed {
  std::vector<std::string> literals;
  std::vector<bool> is_raw;
  Form form;
};

Script::Script(std::vector<std::string> literals, std::vector<bool> is_raw) {
  assert(literals.size() == is_raw.size() + 1);
  for (const std::string& literal : literals) {
    if (literal.find('\0') != std::string::npos) throw Error("a script cannot hold a NUL byte");
  }
  std::vector<std::size_t> numbers(is_raw.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  Form form = prepare(join(literals, {&hole_mark, 1}), std::move(numbers), is_raw);
  parsed_ = std::make_shared<const Parsed>(Parsed{std::move(literals), std::move(is_raw), std::move(form)});
}

std::string Script::render(std::span<const Value> values) const {
  const auto& [literals, is_raw, form] = *parsed_;
  assert(values.size() == is_raw.size());
  if (std::find(is_raw.begin(), is_raw.end(), true) == is_raw.end() &&
      std::none_of(values.begin(), values.end(), holds_raw)) {
    return Writer(form).write(values);
  }

  // Raw text can open a quote or name a command, so the other holes must be placed again.
  std::string text = literals[0];
  std::vector<Value> others;
  std::vector<std::size_t> numbers;
  for (std::size_t hole = 0; hole < values.size(); ++hole) {
    std::vector<const Value*> items;
    if (is_raw[hole] || holds_raw(values[hole])) {
      flatten(values[hole], items);
    } else {
      items.push_back(&values[hole]);
    }
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (i > 0) text += ' ';
      if (items[i]->is_raw()) {
        text += text_of(*items[i], hole);
        continue;
      }
      if (items.size() > 1 && form.places[hole].lists == ListForm::refused) refuse_list(hole);
      text += hole_mark;
      others.push_back(*items[i]);
      numbers.push_back(hole);
    }
    text += literals[hole + 1];
  }
  return Writer(prepare(text, std::move(numbers), std::vector<bool>(others.size()))).write(others);
}

}  // namespace stint::shell
