#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "stint/base/error.hpp"

namespace stint {

/// A range of bytes in some text.
struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;
};

struct SourceFile {
  std::string name;
  std::string text;
};

/// A mistake in a file, with enough of the file to show it.
struct Diagnostic {
  enum class Severity { error, warning };

  Severity severity = Severity::error;
  std::string file;
  std::size_t line = 0;    ///< From 1. Zero if the mistake has no place.
  std::size_t column = 0;  ///< From 1, in characters.
  std::string excerpt;     ///< The source line and a caret under it.
  std::string message;
  std::vector<std::string> notes;
  std::string hint;

  std::string render() const;
};

Diagnostic diagnose(const SourceFile& source, Span span, std::string message, std::string hint = {});

/// One or more mistakes that stop a command.
class DiagnosticError : public Error {
 public:
  explicit DiagnosticError(Diagnostic diagnostic);
  explicit DiagnosticError(std::vector<Diagnostic> diagnostics);

  const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }
  std::string render() const override;

 private:
  std::vector<Diagnostic> diagnostics_;
};

}  // namespace stint
