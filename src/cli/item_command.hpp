#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace stint::cli {

/// A command with GNU parallel's replacement strings, as a `run` template over the fields of `item`.
class ItemCommand {
 public:
  /// An item has one argument from each of `sources` lists. Throws Error.
  ItemCommand(std::string_view command, std::size_t sources);

  const std::string& script() const { return script_; }
  /// The fields that the script uses.
  std::vector<std::string> columns() const;
  /// Their values for the item at this position, counted from 1.
  std::vector<std::string> cells(const std::vector<std::string_view>& arguments, std::size_t position) const;

 private:
  struct Field {
    std::size_t form;    ///< Which part of the argument it is.
    std::size_t source;  ///< From 0.
    bool operator==(const Field&) const = default;
  };

  /// False if the text between two braces is no replacement string.
  bool add_replacement(std::string_view inside);
  void add_hole(Field field);

  std::size_t sources_;
  std::string script_;
  std::vector<Field> fields_;
};

/// A hint about a `run` template, for one who wrote `{}` and can write nothing else.
std::string hint_for_command(std::string hint);

}  // namespace stint::cli
