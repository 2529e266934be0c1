#pragma once

#include "stint/protocol/job.hpp"

namespace stint::job {

/// Each path outside an output that a link in it leads to or through. A path in `project` is given from
/// there. The contents of small files among them are added to `contents`.
std::vector<protocol::LinkTarget> link_targets_of(const std::string& output, const Stamp& stamp,
                                                  const std::string& project,
                                                  std::vector<KnownContent>& contents);

}  // namespace stint::job
