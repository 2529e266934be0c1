#pragma once

#include "stint/controller/controller.hpp"

namespace stint::controller {

/// Something that has happened to an attempt.
struct Change {
  enum class Kind {
    queued,
    running,
    ended,
    returned,        ///< It never started, and is forgotten.
    succeeded_late,  ///< After it had been written off.
  };
  Kind kind;
  Attempt attempt;
  std::optional<graph::TaskIndex> task;
  std::vector<protocol::MadeFile> outputs;
  Digest version = 0;
  protocol::CacheOutcome cache{};  ///< Why it was returned, if for that.
};

/// Whether a job got as far as starting its worker.
struct Start {
  Digest origin = 0;
  std::string failure;    ///< Empty if it did.
  bool is_final = false;  ///< No job like it ever will.
};

/// What the tracker has to tell its owner.
struct Events {
  std::vector<Change> changes;
  std::vector<Start> starts;
  std::vector<std::string> notices;
  std::vector<Submission> accepted;
  std::vector<Observed> observations;
  std::vector<protocol::CancelRequest> cancel_requests;
  std::vector<protocol::LimitRequest> limit_requests;
  std::string cancel_trouble;
  bool has_polled = false;                 ///< A view of the scheduler's queue has come.
  std::optional<std::int64_t> refused_at;  ///< The jobs in flight, had a submit limit not stopped them.
};

}  // namespace stint::controller
