#pragma once

#include "stint/store/archive.hpp"

namespace stint::cli {

/// A task as `status --json` and `explain --json` give it. Fields may be added, but never changed.
expr::Value as_json(const store::TaskRecord& task, const protocol::Layout& layout);
expr::Value as_json(const std::vector<store::StepRecord>& steps);
expr::Value as_json(const protocol::CallCounts& calls);
/// Adds a count for each task state, and `more_to_come`.
expr::Table fields_of(const graph::StepCounts& counts, expr::Table fields = {});
/// To the millisecond.
expr::Value seconds_as_json(double seconds);

}  // namespace stint::cli
