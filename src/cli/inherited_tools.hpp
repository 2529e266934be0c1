#pragma once

#include <string>
#include <string_view>

// Tasks inherit the environment of the call that submits them. Under cron that is not the user's shell, so
// the later tasks of a run could get another `python` than the first.
namespace stint::cli {

/// A line for each module, conda environment and virtual environment that is active in this process.
std::string inherited_tools();
/// Throws Error unless all of these, from an earlier `inherited_tools`, are active now.
void require_tools(std::string_view tools);

}  // namespace stint::cli
