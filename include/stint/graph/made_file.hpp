#pragma once

#include <string>

#include "stint/graph/ports.hpp"

namespace stint::graph {

/// The output that a path is, or lies in.
struct OutputAround {
  std::string key;
  MadeFile record;
};

std::optional<OutputAround> output_around(History& history, std::string_view key);

enum class FileState { as_made, changed, gone, added };

/// Compares a path within an output with what its task made there. Throws SystemError.
FileState state_of(const std::string& project, Files& files, History& history, const OutputAround& output,
                   const std::string& key);

}  // namespace stint::graph
