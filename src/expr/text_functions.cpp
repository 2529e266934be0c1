#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "functions.hpp"
#include "operators.hpp"
#include "stint/base/files.hpp"
#include "stint/base/text.hpp"
#include "stint/base/utf8.hpp"

namespace stint::expr {
namespace {

using Kind = Value::Kind;

Value joined(const std::vector<std::string>& pieces, std::string_view separator, Span span) {
  std::size_t size = 0;
  for (const std::string& piece : pieces) size += piece.size() + separator.size();
  if (size > longest_text) refuse_length(span);
  return Value::text(join(pieces, separator));
}

std::vector<std::string> pieces_between(const Arguments& args) {
  const std::string text = args.text(0);
  const std::string separator = args.text(1);
  if (separator.empty()) args.refuse(1, "text to look for");
  std::vector<std::string> pieces;
  std::size_t begin = 0;
  for (std::size_t end = 0; (end = text.find(separator, begin)) != std::string::npos;
       begin = end + separator.size()) {
    if (pieces.size() >= longest_list) refuse_length(args.call().span);
    pieces.push_back(text.substr(begin, end - begin));
  }
  pieces.push_back(text.substr(begin));
  return pieces;
}

Value split_text(const Arguments& args) {
  List items;
  for (std::string& piece : pieces_between(args)) items.push_back(Value::cell(std::move(piece)));
  return Value::list(std::move(items));
}

/// Applies a function of text to the argument, or to each item of it.
template <class Change>
Value each_text(const Arguments& args, Change change) {
  if (!args[0].is(Kind::list)) return change(args.text(0));
  List items;
  for (const std::string& text : args.texts(0)) items.push_back(change(text));
  return Value::list(std::move(items));
}

Value base_name(std::string_view path) { return Value::text(std::string(name_of(path))); }
Value folder_name(std::string_view path) { return Value::text(std::string(parent_of(path))); }

Value stem(std::string_view path) {
  const std::string_view name = name_of(path);
  const std::size_t dot = name.rfind('.');
  return Value::text(std::string(dot == 0 ? name : name.substr(0, dot)));
}

Value here(const Arguments& args) {
  const std::string folder = scalar_text(args.call().value).value_or(".");
  return Value::text(args.size() == 0 ? folder : join_path(folder, args.text(0)));
}

Value pad(const Arguments& args) {
  const double width = args.number(1);
  if (!(width >= 0 && width <= 100)) args.refuse(1, "a width from 0 to 100");
  std::string text = args.text(0);
  const auto wanted = static_cast<std::size_t>(width);
  return Value::text(
      text.insert(text.starts_with('-') ? 1 : 0, wanted - std::min(wanted, characters_in(text)), '0'));
}

Value fixed(const Arguments& args) {
  const double digits = args.number(1);
  if (!(digits >= 0 && digits <= 20)) args.refuse(1, "from 0 to 20 digits");
  return Value::text(fmt::format("{:.{}f}", args.number(0), static_cast<int>(digits)));
}

Value upper(const Arguments& args) {
  std::string text = args.text(0);
  for (char& c : text) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return Value::text(std::move(text));
}

}  // namespace

std::vector<Function> text_functions() {
  using A = const Arguments&;
  return {
      Function{"str", 1, 1, [](A a) { return Value::text(a.text(0)); }},
      Function{"pad", 2, 2, pad},
      Function{"fixed", 2, 2, fixed},
      Function{"join", 1, 2,
               [](A a) { return joined(a.texts(0), a.size() > 1 ? a.text(1) : " ", a.call().span); }},
      Function{"split", 2, 2, split_text},
      Function{"replace", 3, 3, [](A a) { return joined(pieces_between(a), a.text(2), a.call().span); }},
      Function{"lower", 1, 1, [](A a) { return Value::text(to_lower(a.text(0))); }},
      Function{"upper", 1, 1, upper},
      Function{"startswith", 2, 2, [](A a) { return Value::boolean(a.text(0).starts_with(a.text(1))); }},
      Function{"endswith", 2, 2, [](A a) { return Value::boolean(a.text(0).ends_with(a.text(1))); }},
      Function{"basename", 1, 1, [](A a) { return each_text(a, base_name); }},
      Function{"dirname", 1, 1, [](A a) { return each_text(a, folder_name); }},
      Function{"stem", 1, 1, [](A a) { return each_text(a, stem); }},
      Function{"here", 0, 1, here},
      Function{"raw", 1, 1, [](A a) { return each_text(a, Value::raw); }},
  };
}

}  // namespace stint::expr
