#pragma once

#include <memory>

#include "stint/graph/installer.hpp"
#include "stint/workflow/settings.hpp"

namespace stint::runner {

/// Pulls one image and builds one environment at a time, on this host. Of the runs that want the same, on
/// whichever hosts, one makes it. Destroying it stops the tools and removes what they left.
std::unique_ptr<graph::Installer> make_installer(const std::string& project,
                                                 const workflow::Settings& settings);

}  // namespace stint::runner
