#include "stint/base/diagnostic.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "stint/base/text.hpp"
#include "stint/base/utf8.hpp"

namespace stint {
namespace {

constexpr std::size_t bytes_shown_each_side = 100;

/// The line, cut down to the part around `span` if it is long, with a caret line under it.
std::string excerpt_of(std::string_view line, std::size_t line_number, Span span) {
  std::size_t first = span.begin > bytes_shown_each_side ? span.begin - bytes_shown_each_side : 0;
  std::size_t last = std::min(line.size(), span.begin + bytes_shown_each_side);
  while (first > 0 && continues_character(line[first])) --first;
  while (last < line.size() && continues_character(line[last])) ++last;

  std::string shown(line.substr(first, last - first));
  std::replace_if(
      shown.begin(), shown.end(), [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }, ' ');
  const std::string_view cut_before = first > 0 ? "..." : "";
  const std::size_t indent = cut_before.size() + characters_in(line.substr(first, span.begin - first));
  const std::size_t width = characters_in(line.substr(span.begin, std::min(span.end, last) - span.begin));
  return fmt::format("{:>5} | {}{}{}\n{:>5} | {}^{}", line_number, cut_before, shown,
                     last < line.size() ? "..." : "", "", std::string(indent, ' '),
                     std::string(std::max<std::size_t>(width, 1) - 1, '~'));
}

}  // namespace

Diagnostic diagnose(const SourceFile& source, Span span, std::string message, std::string hint) {
  const std::string_view text = source.text;
  const std::size_t begin = std::min(span.begin, text.size());
  const std::string_view before = text.substr(0, begin);
  const std::size_t line_begin = before.rfind('\n') + 1;  // npos + 1 is 0.
  const std::size_t line_end = std::min(text.find('\n', begin), text.size());

  Diagnostic result{.file = source.name, .message = std::move(message), .hint = std::move(hint)};
  result.line = 1 + static_cast<std::size_t>(std::count(before.begin(), before.end(), '\n'));
  result.column = 1 + characters_in(before.substr(line_begin));
  result.excerpt = excerpt_of(text.substr(line_begin, line_end - line_begin), result.line,
                              {begin - line_begin, std::clamp(span.end, begin, line_end) - line_begin});
  return result;
}

std::string Diagnostic::render() const {
  std::string text = file.empty() ? "stint" : file;
  if (line > 0) text += fmt::format(":{}:{}", line, column);
  text += fmt::format(": {}: {}", severity == Severity::error ? "error" : "warning", message);
  if (!excerpt.empty()) text += "\n" + excerpt;
  for (const std::string& note : notes) text += "\nnote: " + note;
  if (!hint.empty()) text += "\nhint: " + hint;
  return text;
}

DiagnosticError::DiagnosticError(Diagnostic diagnostic)
    : DiagnosticError(std::vector<Diagnostic>{std::move(diagnostic)}) {}

DiagnosticError::DiagnosticError(std::vector<Diagnostic> diagnostics)
    : Error(diagnostics.at(0).message, diagnostics.at(0).hint), diagnostics_(std::move(diagnostics)) {}

std::string DiagnosticError::render() const {
  std::vector<std::string> texts;
  for (const Diagnostic& diagnostic : diagnostics_) texts.push_back(diagnostic.render());
  return join(texts, "\n\n");
}

}  // namespace stint
