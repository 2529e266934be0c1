#include "item_command.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "stint/base/error.hpp"
#include "stint/base/text.hpp"
#include "stint/shell/script.hpp"

namespace stint::cli {
namespace {

using Text = std::string_view;

Text whole(Text path) { return path; }
Text base_name(Text path) { return path.substr(path.rfind('/') + 1); }

Text without_extension(Text path) {
  const std::size_t last = path.find_last_of("./");
  return last != Text::npos && path[last] == '.' ? path.substr(0, last) : path;
}

Text stem(Text path) { return without_extension(base_name(path)); }

/// As dirname(1).
Text folder(Text path) {
  const std::size_t slash = path.rfind('/', path.find_last_not_of('/'));
  if (slash == Text::npos) return ".";
  const std::size_t end = path.find_last_not_of('/', slash);
  return end == Text::npos ? "/" : path.substr(0, end + 1);
}

struct Form {
  Text written;  ///< Between the braces.
  Text column;
  Text (*of)(Text);  ///< Null for the item's position.
};

constexpr std::array<Form, 6> forms{{{"", "argument", whole},
                                     {".", "no_extension", without_extension},
                                     {"/", "basename", base_name},
                                     {"/.", "stem", stem},
                                     {"//", "dirname", folder},
                                     {"#", "position", nullptr}}};

std::string column_of(std::size_t form, std::size_t source) {
  return std::string(forms.at(form).column) + (source == 0 ? "" : std::to_string(source + 1));
}

/// After `;`, `&` or `|` a word is a program to run, and after `#` it is nothing.
bool takes_another_argument(Text command) {
  try {
    if (shell::contexts_between({std::string(command) + ' ', ""}).front() == shell::Context::comment)
      return false;
  } catch (const shell::HoleError&) {
    // Loading the script says what is wrong with it.
  }
  const std::size_t last = command.size() - 1;
  const bool is_escaped = last > 0 && command[last - 1] == '\\';
  return is_escaped || !contains(";&|", command.substr(last));
}

}  // namespace

ItemCommand::ItemCommand(Text command, std::size_t sources) : sources_(sources) {
  for (std::size_t at = 0; at < command.size(); ++at) {
    const std::size_t end = command[at] == '{' ? command.find('}', at) : Text::npos;
    const bool is_variable = at > 0 && command[at - 1] == '$';
    if (end != Text::npos && !is_variable && add_replacement(command.substr(at + 1, end - at - 1))) {
      at = end;
    } else if (command.substr(at).starts_with("{{")) {
      script_ += "{{ raw('{') }}";
    } else {
      script_ += command[at];
    }
  }
  if (!fields_.empty()) return;
  if (!takes_another_argument(command)) {
    throw Error(
        fmt::format("the command has no `{{}}`, and an item at its end would not be an argument: `{}`",
                    printable(command, 60)),
        "write `{}` where the item goes");
  }
  script_ += ' ';
  add_replacement("");
}

bool ItemCommand::add_replacement(Text inside) {
  if (inside == "%" || (inside.size() > 1 && inside.starts_with('=') && inside.ends_with('='))) {
    throw Error(
        fmt::format("`stint each` does not have the replacement string `{{{}}}`", printable(inside, 40)),
        "it has `{}`, `{.}`, `{/}`, `{/.}`, `{//}` and `{#}`, and `{1}`, `{2.}` and so on");
  }
  std::ptrdiff_t written = 0;
  const char* rest = std::from_chars(inside.data(), inside.data() + inside.size(), written).ptr;
  // A negative one counts from the last list.
  const std::size_t number = static_cast<std::size_t>(written) + (written < 0 ? sources_ + 1 : 0);
  const bool is_numbered = rest != inside.data();
  const auto* form =
      std::ranges::find(forms, inside.substr(static_cast<std::size_t>(rest - inside.data())), &Form::written);
  // Any other number is the command's own, as in a regular expression.
  if (form == forms.end() || (is_numbered && (number == 0 || number > sources_ || form->of == nullptr)))
    return false;
  const auto position = static_cast<std::size_t>(form - forms.begin());
  add_hole({position, is_numbered ? number - 1 : 0});
  for (std::size_t source = 1; !is_numbered && form->of != nullptr && source < sources_; ++source) {
    script_ += ' ';
    add_hole({position, source});
  }
  return true;
}

void ItemCommand::add_hole(Field field) {
  if (std::ranges::find(fields_, field) == fields_.end()) fields_.push_back(field);
  script_ += "{{ item." + column_of(field.form, field.source) + " }}";
}

std::vector<std::string> ItemCommand::columns() const {
  std::vector<std::string> names;
  for (const Field& field : fields_) names.push_back(column_of(field.form, field.source));
  return names;
}

std::vector<std::string> ItemCommand::cells(const std::vector<Text>& arguments, std::size_t position) const {
  std::vector<std::string> values;
  for (const Field& field : fields_) {
    const auto part_of = forms.at(field.form).of;
    values.push_back(part_of == nullptr ? std::to_string(position)
                                        : std::string(part_of(arguments.at(field.source))));
  }
  return values;
}

std::string hint_for_command(std::string hint) {
  hint.resize(std::min({hint.size(), hint.find(", or use `raw("), hint.find("; or use `raw(")}));
  constexpr Text value = "{{ value }}";
  for (std::size_t at = 0; (at = hint.find(value, at)) != std::string::npos;)
    hint.replace(at, value.size(), "{}");
  if (!contains(hint, "{{") && !contains(hint, "raw(")) return hint;
  return "`{}` stands for the item; other words in braces are safe inside single quotes";
}

}  // namespace stint::cli
