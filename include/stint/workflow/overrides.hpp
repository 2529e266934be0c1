#pragma once

#include "stint/workflow/workflow.hpp"

namespace stint::workflow {

/// The files and keys in `before` that `now` leaves out.
std::vector<Override> dropped_overrides(const std::vector<Override>& before,
                                        const std::vector<Override>& now);

}  // namespace stint::workflow
