#include "stint/workflow/sources.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "rereading.hpp"
#include "stint/base/files.hpp"
#include "stint/base/text.hpp"
#include "stint/data/read.hpp"

namespace stint::workflow {
namespace {

constexpr std::size_t most_findings = 50;

}  // namespace

expr::Locator Document::locator(const data::TomlNode& string) const {
  const std::string_view written =
      std::string_view(source.text).substr(string.span.begin, string.span.end - string.span.begin);
  if (!contains(written, "\\")) {
    return [first = base + data::source_offset(source, string.span, 0)](std::size_t offset) {
      return first + offset;
    };
  }
  return [this, span = string.span](std::size_t offset) {
    return base + data::source_offset(source, span, offset);
  };
}

const Document& Sources::add(std::string_view name, std::string_view bytes) {
  Document document{.source = data::decode_toml(name, bytes)};
  document.root = data::parse_toml(document.source);
  document.base =
      1 + (documents_.empty() ? 0 : documents_.back().base + documents_.back().source.text.size());
  return documents_.emplace_back(std::move(document));
}

const Document* Sources::add_file(const std::string& path, std::string part, Span used_at) {
  const auto bytes = reread_file(path, largest_workflow);
  if (!bytes) return nullptr;
  try {
    add(display_path(path), *bytes);
  } catch (const DiagnosticError& error) {
    std::vector<Diagnostic> diagnostics = error.diagnostics();
    for (Diagnostic& diagnostic : diagnostics) note_uses(part, used_at, diagnostic);
    throw DiagnosticError(std::move(diagnostics));
  }
  documents_.back().part = std::move(part);
  documents_.back().used_at = used_at;
  return &documents_.back();
}

void Sources::note_uses(std::string_view part, Span used_at, Diagnostic& diagnostic) const {
  if (part.empty()) return;
  const Document& user = *document_at(used_at);
  const Diagnostic use =
      stint::diagnose(user.source, {used_at.begin - user.base, used_at.end - user.base}, "");
  diagnostic.notes.push_back(
      fmt::format("in part `{}`, used at {}:{}:{}", part, use.file, use.line, use.column));
  note_uses(user.part, user.used_at, diagnostic);
}

const Document* Sources::document_at(Span place) const {
  const auto next = std::partition_point(documents_.begin(), documents_.end(), [&](const Document& document) {
    return document.base <= place.begin;
  });
  return next == documents_.begin() ? nullptr : &*std::prev(next);
}

Diagnostic Sources::diagnose(Span place, std::string message, std::string hint) const {
  const Document* document = document_at(place);
  if (document == nullptr) return {.message = std::move(message), .hint = std::move(hint)};
  Diagnostic diagnostic =
      stint::diagnose(document->source, {place.begin - document->base, place.end - document->base},
                      std::move(message), std::move(hint));
  note_uses(document->part, document->used_at, diagnostic);
  return diagnostic;
}

std::string_view Sources::text(Span place) const {
  const Document* document = document_at(place);
  if (document == nullptr) return {};
  return std::string_view(document->source.text)
      .substr(place.begin - document->base, place.end - place.begin);
}

void Findings::add(Diagnostic diagnostic) {
  ++reported_;
  // [defaults] is read once for each step, and its mistakes should be told once.
  const bool is_repeat = std::any_of(found_.begin(), found_.end(), [&](const Diagnostic& other) {
    return other.file == diagnostic.file && other.line == diagnostic.line &&
           other.column == diagnostic.column && other.severity == diagnostic.severity &&
           (other.line > 0 || other.message == diagnostic.message);
  });
  if (is_repeat || (found_.size() >= most_findings && diagnostic.severity == Diagnostic::Severity::warning))
    return;
  found_.push_back(std::move(diagnostic));
  if (found_.size() > most_findings) stop_on_errors();
}

void Findings::error(Span place, std::string message, std::string hint) {
  add(sources_.diagnose(place, std::move(message), std::move(hint)));
}

void Findings::warn(Span place, std::string message, std::string hint) {
  Diagnostic diagnostic = sources_.diagnose(place, std::move(message), std::move(hint));
  diagnostic.severity = Diagnostic::Severity::warning;
  add(std::move(diagnostic));
}

const data::TomlNode* Findings::table(const Document& document, const data::TomlNode& parent,
                                      std::string_view key) {
  const data::TomlNode* node = parent.find(key);
  if (node == nullptr || node->kind == data::TomlNode::Kind::table) return node;
  error(document.place(node->key_span), fmt::format("`{}` must be a table", printable(key)),
        fmt::format("write it as a `[section]` in single brackets, or as `{} = {{ name = value }}`",
                    printable(key)));
  return nullptr;
}

void Findings::stop_on_errors() const {
  std::vector<Diagnostic> errors;
  std::copy_if(found_.begin(), found_.end(), std::back_inserter(errors),
               [](const Diagnostic& found) { return found.severity == Diagnostic::Severity::error; });
  if (errors.empty()) return;
  std::stable_sort(errors.begin(), errors.end(), [](const Diagnostic& a, const Diagnostic& b) {
    return std::tie(a.file, a.line) < std::tie(b.file, b.line);
  });
  throw DiagnosticError(std::move(errors));
}

std::vector<Diagnostic> Findings::warnings() const {
  std::vector<Diagnostic> result;
  std::copy_if(found_.begin(), found_.end(), std::back_inserter(result),
               [](const Diagnostic& found) { return found.severity == Diagnostic::Severity::warning; });
  return result;
}

}  // namespace stint::workflow
