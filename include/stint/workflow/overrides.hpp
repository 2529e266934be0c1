#pragma once

#include "stint/workflow/workflow.hpp"

namespace stint::workflow {

/// Those of `before` whose file or key `now` does not give again.
std::vector<Override> dropped_overrides(const std::vector<Override>& before,
                                        const std::vector<Override>& now);

}  // namespace stint::workflow
