#pragma once

#include "stint/workflow/settings.hpp"

namespace stint::workflow {

/// Reads the [site] tables, of which the lowest value holds, and tightens the other settings to suit.
void apply_site_budget(const std::vector<const Document*>& documents, Settings& settings, Findings& findings);

}  // namespace stint::workflow
