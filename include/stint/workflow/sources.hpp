#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stint/base/diagnostic.hpp"
#include "stint/data/toml.hpp"
#include "stint/expr/syntax.hpp"

namespace stint::workflow {

inline constexpr std::size_t largest_workflow = std::size_t{16} << 20U;

/// A TOML file. Its nodes' spans are in its own text; adding `base` makes them spans of Sources.
struct Document {
  SourceFile source;
  data::TomlNode root;
  std::size_t base = 0;
  std::string part;  ///< Empty unless it was read for a `[use]`.
  Span used_at;

  Span place(Span own) const { return {base + own.begin, base + own.end}; }
  /// Turns offsets in a string's value into places.
  expr::Locator locator(const data::TomlNode& string) const;
};

/// The files that a workflow was put together from, laid end to end so that one Span names a place in any.
class Sources {
 public:
  /// Throws DiagnosticError if it is not TOML.
  const Document& add(std::string_view name, std::string_view bytes);
  /// Nothing if there is no such file.
  const Document* add_file(const std::string& path, std::string part = {}, Span used_at = {});

  /// An empty span at 0 is no place, as for a value that came from a flag. A place in a part gets a note for
  /// each `[use]` that leads to it.
  Diagnostic diagnose(Span place, std::string message, std::string hint = {}) const;
  std::string_view text(Span place) const;
  /// Null for no place.
  const Document* document_at(Span place) const;

 private:
  void note_uses(std::string_view part, Span used_at, Diagnostic& diagnostic) const;

  std::deque<Document> documents_;
};

/// Gathers mistakes, so that all of them can be reported at once.
class Findings {
 public:
  explicit Findings(const Sources& sources) : sources_(sources) {}

  void add(Diagnostic diagnostic);
  void error(Span place, std::string message, std::string hint = {});
  void warn(Span place, std::string message, std::string hint = {});
  /// The table under `key`, or null. Anything else there is reported.
  const data::TomlNode* table(const Document& document, const data::TomlNode& parent, std::string_view key);

  /// How many calls have reported something, repeats included.
  std::size_t reported() const { return reported_; }
  /// Throws DiagnosticError if there is an error.
  void stop_on_errors() const;
  std::vector<Diagnostic> warnings() const;

 private:
  const Sources& sources_;
  std::vector<Diagnostic> found_;
  std::size_t reported_ = 0;
};

}  // namespace stint::workflow
