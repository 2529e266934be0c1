#pragma once

#include "tasks.hpp"

namespace stint::graph {

struct Engine;

struct DeclaredPath {
  std::string path;
  Span span;
  bool is_temp = false;
};

/// What the workflow says of a task, before any file is looked at.
struct Outline {
  Fingerprint fingerprint;  ///< Without `used`.
  std::vector<DeclaredPath> inputs;
  std::vector<DeclaredPath> outputs;
  expr::List holes;   ///< The values in `run`. One that changes with the attempt is missing.
  expr::List values;  ///< The texts and tables that go into `run` or `env` in any way.
  std::string conda;
  std::string container;
};

/// Leaves the files that the task uses in the trace.
Outline outline_of(Engine& engine, TaskIndex task);

/// Whether the inputs are those of a record from schema 1, which has one digest for them all.
bool has_inputs_of_schema_1(Engine& engine, TaskIndex task, const Outline& outline, Digest recorded);

}  // namespace stint::graph
