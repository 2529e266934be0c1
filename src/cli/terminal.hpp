#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "stint/base/diagnostic.hpp"
#include "stint/expr/value.hpp"

// Writing to the user.
namespace stint::cli {

// A failed write is ignored: a closed pipe or terminal must not end a run.
// Control characters are shown as escapes, wherever they came from.
void print(std::string_view text);
void print_error(std::string_view text);
void print_json(const expr::Value& value);
/// For a task's log, or a document that is to be saved.
void print_verbatim(std::string_view bytes);
void warn(const std::vector<Diagnostic>& warnings);

struct TerminalSize {
  std::size_t columns = 80;
  std::size_t rows = 24;
};
/// Whether standard output is a terminal that can be redrawn.
bool is_live_terminal();
TerminalSize terminal_size();

enum class Style { plain, bold, dim, good, bad, warning, active };
/// Unchanged unless standard output is a terminal and NO_COLOR is unset. Only the functions here can show the
/// result.
std::string paint(Style style, std::string_view text);

/// As `print` would show it, without colours.
std::string without_paint(std::string_view text);

/// Lines of aligned columns. Those whose positions are in `right` are aligned to the right.
std::string tabulate(const std::vector<std::vector<std::string>>& rows,
                     std::initializer_list<std::size_t> right = {});
std::string indent(std::string_view lines, std::string_view prefix);

/// A JSON object, for print_json.
expr::Value object(std::initializer_list<expr::Table::Field> fields);
/// Null if empty.
expr::Value text_or_null(std::string text);
template <class Number>
expr::Value number(Number amount) {
  return expr::Value::number(static_cast<double>(amount));
}

/// A block at the bottom of the terminal that is redrawn in place.
class LiveBlock {
 public:
  void draw(const std::string& lines);
  void erase() { draw(""); }

 private:
  std::size_t height_ = 0;
};

}  // namespace stint::cli
