#pragma once

#include "launcher.hpp"
#include "shift.hpp"

namespace stint::job {

/// Which of a job's members this is.
struct Place {
  int member = 0;
  bool is_last = true;

  bool is_alone() const { return member == 0 && is_last; }
};

/// Runs one attempt, from waiting for its inputs to its record. The task's failures are in the record.
protocol::Ended run_member(Shift& shift, Launcher& launcher, const protocol::TaskSpec& task, Place place);

/// The record of a member that is given back untouched.
protocol::Ended give_back(Shift& shift, int member, std::string cause);

}  // namespace stint::job
