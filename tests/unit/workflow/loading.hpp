#pragma once

#include "stint/workflow/workflow.hpp"

namespace stint::workflow {

inline std::unique_ptr<const Workflow> load_text(const std::string& text, LoadOptions options = {}) {
  options.path = "/project/stint.toml";
  options.text = text;
  return load(options);
}

/// A line for each mistake: `LINE: MESSAGE; HINT`.
inline std::string mistakes_in(const std::string& text, const LoadOptions& options = {}) {
  std::string lines;
  try {
    load_text(text, options);
  } catch (const DiagnosticError& error) {
    for (const Diagnostic& mistake : error.diagnostics())
      lines += std::to_string(mistake.line) + ": " + mistake.message + "; " + mistake.hint + "\n";
  }
  return lines;
}

}  // namespace stint::workflow
