#pragma once

#include "stint/controller/records.hpp"

namespace stint::controller {

/// What the scheduler says of a job that it has ended or forgotten.
struct ExitEvidence {
  Instant noticed;
  std::optional<Outcome> outcome;  ///< Nothing if it is just gone.
  std::string words;
  std::string job_id;  ///< Of the submission that this was said of.
  bool reports_visible = false;
  double ended_at = 0;  ///< By the wall clock. Zero if unknown.
};

/// What else is known of that job.
struct ExitFacts {
  bool was_claimed = false;
  bool has_waited = false;  ///< For as long as a report can take to show.
  bool log_blames_memory = false;
  std::string log;
  const protocol::Ended* interruption = nullptr;  ///< What it said of its running task, if anything.
  bool ran_to_its_limit = false;
};

struct Verdict {
  Outcome outcome = Outcome::lost;
  FailureCause cause;
};

/// What became of the tasks that the job was running. Nothing while a report may still come.
std::optional<Verdict> classify_exit(const ExitEvidence& evidence, const ExitFacts& facts);

}  // namespace stint::controller
