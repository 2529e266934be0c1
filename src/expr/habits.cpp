#include "habits.hpp"

#include <fmt/core.h>

#include <map>

#include "functions.hpp"
#include "stint/base/text.hpp"
#include "stint/base/units.hpp"

namespace stint::expr {
namespace {

using Hints = std::map<std::string_view, std::string_view>;

std::string look_up(const Hints& hints, std::string_view key) {
  const auto found = hints.find(key);
  return found == hints.end() ? std::string() : std::string(found->second);
}

std::string stand_in_for(std::string_view function) {
  constexpr std::string_view fallback = "for a value that may be missing, write `value ?? fallback`";
  constexpr std::string_view backwards = "write `list[::-1]`";
  constexpr std::string_view no_list = "write `[x for x in list if condition]`, or use the list as it is";
  static const Hints hints{{"default", fallback},
                           {"get", fallback},
                           {"format", hint_for_formatting},
                           {"zfill", "write `pad(value, width)`"},
                           {"length", "write `len(value)`"},
                           {"first", "write `list[0]`"},
                           {"last", "write `list[-1]`"},
                           {"sort", "write `sorted(list)`"},
                           {"set", "write `unique(list)`"},
                           {"reverse", backwards},
                           {"reversed", backwards},
                           {"list", no_list},
                           {"map", no_list},
                           {"filter", no_list},
                           {"expand", "write `['out/' + x + '.txt' for x in list]`, or gather `STEP.output`"},
                           {"items", "loop over `keys(table)`, and write `table[key]`"},
                           {"enumerate", "loop over `range(len(list))`, and write `list[i]`"},
                           {"isnan", "write `not isfinite(x)`"},
                           {"pow", "write `x ** y`"},
                           {"log", "write `log2(x)`, or for another base `log2(x) / log2(base)`"},
                           {"log10", "write `log2(x) / log2(10)`"},
                           {"removesuffix", "write `stem(path)`, `replace(text, old, '')` or `text[:-3]`"},
                           {"open", "write `read(path)`"},
                           {"getenv", "pass the value in with `--set`, or write `$NAME` in the script"},
                           {"tojson", "write `json_file(value)`, which gives a file's path"},
                           {"quote", "values need no quoting, so leave it out"}};
  return look_up(hints, function);
}

}  // namespace

std::string hint_for_symbol(std::string_view symbol, std::string_view rest) {
  if (symbol == "|") {
    rest = trim(rest);
    const std::string_view word = rest.substr(0, rest.find_first_of(" \n(|}"));
    const bool is_filter = find_function(word) != nullptr || !stand_in_for(word).empty();
    return is_filter ? hint_for_method(word) : "write `or`; in place of a filter, call a function as `f(x)`";
  }
  constexpr std::string_view straight = "use straight quotes";
  static const Hints hints{
      {"&", "write `and`"},
      {"!", "write `not`"},
      {"?", "write `a if condition else b`"},
      {"^", "write `**` for a power"},
      {"~", hint_for_formatting},
      {"#", "a comment goes outside the quotes"},
      {"$", "shell variables mean nothing inside an expression; pass values in with `--set`"},
      {"“", straight},
      {"”", straight},
      {"‘", straight},
      {"’", straight}};
  const std::string hint = look_up(hints, symbol);
  return hint.empty() ? "text needs quotes, and a field with an unusual name is written `a[\"b c\"]`" : hint;
}

std::string hint_for_token(std::string_view token) {
  static const Hints hints{
      {"=", "to compare, write `==`"},
      {"{", "an expression needs no `{{ }}`; text is joined as in `'out/' + name`"},
      {"is", "compare with `==`; for a missing value, write `'field' in table` or `value ?? fallback`"},
      {",", "a list is written `[a, b]`, and a number has no commas"},
      {"for", "a list is made with `[f for x in list]`; a table cannot be made that way"}};
  if (std::string hint = look_up(hints, token); !hint.empty()) return hint;
  if (token.size() > 1 && token.starts_with('.'))
    return "an item is `list[0]`, and a range is `range(1, 10)`";
  if (size_unit(token) || duration_unit(token)) return "write a unit with no space, as in `4G`";
  return "expressions look like Python's: `a.b * 2`, `x if c else y`, `'text'`";
}

std::string hint_for_function(std::string_view name) {
  const std::string hint = stand_in_for(name);
  return hint.empty() ? suggest(name, function_names(), "the functions include") : hint;
}

std::string hint_for_method(std::string_view name) {
  if (name == "join") return "write `join(list, ',')`; a path is joined as in `folder + '/' + name`";
  const Function* function = find_function(name);
  if (function == nullptr) return hint_for_function(name);
  return fmt::format("write `{}(value{})`", name, function->fewest_arguments > 1 ? ", ..." : "");
}

}  // namespace stint::expr
