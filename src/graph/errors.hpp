#pragma once

#include "stint/expr/evaluate.hpp"
#include "tasks.hpp"

// What evaluating a task can throw besides the exceptions of `expr`, and the messages that several classes
// share.
namespace stint::graph {

/// A task's result file cannot be parsed.
struct BadResult {
  TaskIndex writer;
  Diagnostic diagnostic;
};

/// Two tasks, or a task and a file, conflict. It stops the whole run if no task's result had a part in it.
struct Clash : expr::ExprError {
  using ExprError::ExprError;
};

/// A condition of `require` is false.
struct Unmet : expr::ExprError {
  using ExprError::ExprError;
};

/// The task's image could not be pulled, or its environment not built.
struct ToolFailure : expr::ExprError {
  ToolFailure(Span where, Diagnostic cause)
      : ExprError(where, cause.message, cause.hint), notes(std::move(cause.notes)) {}

  std::vector<std::string> notes;
};

/// A missing value that says that the file does not exist.
expr::Value no_such_file(const std::string& path);
/// The hint for a task that uses an output of this step without naming the step.
std::string hint_to_wait_for(std::string_view step);

}  // namespace stint::graph
