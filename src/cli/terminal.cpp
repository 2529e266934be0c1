#include "terminal.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "stint/base/host.hpp"
#include "stint/base/text.hpp"
#include "stint/base/utf8.hpp"
#include "stint/data/read.hpp"

namespace stint::cli {
namespace {

void write_to(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = ::write(descriptor, text.data(), text.size());
    if (written < 0 && errno != EINTR) return;
    if (written > 0) text.remove_prefix(static_cast<std::size_t>(written));
  }
}

/// Marks stint's own colour codes until they are printed. It is random, so that no value can imitate one.
const std::string& paint_mark() {
  static const std::string mark = fmt::format("\x1b{}", random_bits());
  return mark;
}

bool is_plain(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](char c) { return (c >= ' ' && c <= '~') || c == '\n'; });
}

/// Escapes all that a terminal might obey, but for line breaks and tabs. `code_start` replaces each paint
/// mark, and if it is empty, colours are dropped.
std::string escaped(std::string_view text, std::string_view code_start) {
  if (is_plain(text)) return std::string(text);
  std::string shown;
  while (!text.empty()) {
    std::size_t length = std::max<std::size_t>(1, std::min(text.find_first_of("\n\t\x1b"), text.size()));
    if (text.starts_with(paint_mark())) {
      length = std::min(text.find('m'), text.size() - 1) + 1;
      if (!code_start.empty())
        shown.append(code_start).append(text.substr(0, length).substr(paint_mark().size()));
    } else if (text[0] == '\n' || text[0] == '\t') {
      shown += text[0];
    } else {
      shown += printable(text.substr(0, length), std::string::npos);
    }
    text.remove_prefix(length);
  }
  return shown;
}

std::string for_terminal(std::string_view text) { return escaped(text, "\x1b["); }

/// In columns, where a Chinese character takes two.
std::size_t width_of(std::string_view painted) {
  if (is_plain(painted)) return painted.size();
  const std::string plain = without_paint(painted);
  const std::size_t ample = 2 * plain.size();
  return ample - (fmt::format("{:<{}}", plain, ample).size() - plain.size());
}

/// Drops what lies past the last column of each line, but no colour code.
std::string cut_to_width(std::string_view lines, std::size_t width) {
  std::string cut;
  for (std::size_t column = 0; !lines.empty();) {
    const bool is_code = lines[0] == '\x1b';
    const std::string_view piece =
        is_code ? lines.substr(0, std::min(lines.find('m'), lines.size() - 1) + 1) : first_character(lines);
    column = piece == "\n" ? 0 : column + (is_code ? 0 : 1);
    if (is_code || column <= width) cut += piece;
    lines.remove_prefix(piece.size());
  }
  return cut;
}

}  // namespace

void print(std::string_view text) { print_verbatim(for_terminal(text)); }
void print_error(std::string_view text) { write_to(STDERR_FILENO, for_terminal(text)); }
void print_verbatim(std::string_view bytes) { write_to(STDOUT_FILENO, bytes); }

void print_json(const expr::Value& value) {
  std::string shown;
  data::write_json(value, [&](std::string_view piece) {
    // JSON lets the controls from U+0080 to U+009F stand as they are, but a terminal obeys them.
    for (const char c : piece) {
      const auto byte = static_cast<unsigned char>(c);
      if (byte >= 0x80 && byte <= 0x9F && shown.ends_with('\xC2')) {
        shown.pop_back();
        shown += fmt::format("\\u{:04x}", byte);
      } else {
        shown += c;
      }
    }
    if (shown.size() < 2) return;
    // The last byte may start such a control, so it waits for the next piece.
    print_verbatim(std::string_view(shown).substr(0, shown.size() - 1));
    shown.erase(0, shown.size() - 1);
  });
  print_verbatim(shown += '\n');
}

void warn(const std::vector<Diagnostic>& warnings) {
  for (const Diagnostic& warning : warnings) print_error(warning.render() + "\n");
}

bool is_live_terminal() {
  return ::isatty(STDOUT_FILENO) != 0 && environment_variable("TERM").value_or("dumb") != "dumb";
}

TerminalSize terminal_size() {
  winsize size{};
  if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0) return {};
  return {size.ws_col, size.ws_row};
}

std::string paint(Style style, std::string_view text) {
  static constexpr std::array<std::string_view, 7> codes{"", "1", "2", "32", "31", "33", "36"};
  if (style == Style::plain || text.empty() || environment_variable("NO_COLOR") || !is_live_terminal())
    return std::string(text);
  return fmt::format("{0}{1}m{2}{0}0m", paint_mark(), codes.at(static_cast<std::size_t>(style)), text);
}

std::string without_paint(std::string_view text) { return escaped(text, ""); }

std::string tabulate(const std::vector<std::vector<std::string>>& rows,
                     std::initializer_list<std::size_t> right) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - width_of(row[i]), ' ');
      line +=
          (std::find(right.begin(), right.end(), i) == right.end() ? row[i] + padding : padding + row[i]) +
          "  ";
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string indent(std::string_view lines, std::string_view prefix) {
  if (lines.ends_with('\n')) lines.remove_suffix(1);
  std::string text;
  if (lines.empty()) return text;
  for (const std::string_view line : split(lines, '\n')) text += fmt::format("{}{}\n", prefix, line);
  return text;
}

expr::Value object(std::initializer_list<expr::Table::Field> fields) {
  expr::Table table;
  for (const auto& [name, value] : fields) table.set(name, value);
  return expr::Value::table(std::move(table));
}

expr::Value text_or_null(std::string text) {
  return text.empty() ? expr::Value() : expr::Value::text(std::move(text));
}

void LiveBlock::draw(const std::string& lines) {
  if (height_ == 0 && lines.empty()) return;
  // Wrapping is turned off, so that a line of wide letters still takes one row.
  print_verbatim(fmt::format("{}\r\x1b[J\x1b[?7l{}\x1b[?7h",
                             height_ == 0 ? "" : fmt::format("\x1b[{}A", height_),
                             cut_to_width(for_terminal(lines), terminal_size().columns)));
  height_ = static_cast<std::size_t>(std::count(lines.begin(), lines.end(), '\n'));
}

}  // namespace stint::cli
