#pragma once

#include "stint/store/archive.hpp"

namespace stint::cli {

/// A task as `status --json` and `explain --json` give it. Fields may be added, but never changed.
expr::Value as_json(const store::TaskRecord& task, const protocol::Layout& layout);

}  // namespace stint::cli
