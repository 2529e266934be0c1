#pragma once

#include "stint/store/archive.hpp"
#include "stint/workflow/workflow.hpp"

// What tasks made of their GPUs and CPUs, in words.
namespace stint::cli {

/// Lines for `explain`. CPU time is not judged without `sees_all_cpu`, since srun's is not measured.
std::string describe_processors(const controller::Attempt& attempt, bool sees_all_cpu);
/// Lines for the summary of the latest run.
std::string describe_processors(store::Archive& archive, const workflow::Workflow& workflow);

}  // namespace stint::cli
