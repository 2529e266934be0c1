#pragma once

#include <string>
#include <vector>

namespace stint::workflow {
struct Workflow;
}

// The graph of a workflow's steps.
namespace stint::report {

struct StepNode {
  std::string name;
  std::vector<std::string> loops;  ///< As written: `sample in params.samples`.
  std::vector<std::size_t> needs;  ///< Positions of the steps that it names, each once.
};
using Diagram = std::vector<StepNode>;

/// In the order of the file.
Diagram diagram_of(const workflow::Workflow& workflow);

std::string to_dot(const Diagram& diagram);
std::string to_mermaid(const Diagram& diagram);

}  // namespace stint::report
