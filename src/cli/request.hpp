#pragma once

#include "project.hpp"

namespace stint::cli {

/// Hands a request to the live controller, on whichever host it is, and waits until that has taken it.
/// If there is none, or it dies first, returns control of the state folder instead.
std::unique_ptr<runner::Session> deliver_or_take_over(const Project& project,
                                                      const workflow::Settings& settings,
                                                      const protocol::Message& request);

}  // namespace stint::cli
