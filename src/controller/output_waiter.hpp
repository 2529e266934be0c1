#pragma once

#include "stint/controller/controller.hpp"

namespace stint::controller {

/// Later tasks look at a task's outputs from this host, so it is done only once they show here.
class OutputWaiter {
 public:
  struct Success {
    UnseenOutputs outputs;
    std::optional<graph::TaskIndex> task;  ///< Nothing if it was adopted.
    Digest version = 0;
    std::string unseen;  ///< An output that still did not show when the wait was over.
  };

  OutputWaiter(const workflow::Workflow& workflow, const Ports& ports) : workflow_(workflow), ports_(ports) {}

  /// Whether all of its outputs show already. If not, it is kept until they do.
  bool admit(Success& success, Instant now);
  /// As `admit`, for what an earlier controller was waiting for.
  void adopt(UnseenOutputs outputs, Instant now);
  /// Those whose outputs have shown since, or that have been waited for long enough.
  std::vector<Success> take_arrived(Instant now);
  bool is_empty() const { return awaited_.empty(); }

 private:
  struct Awaited {
    Success success;
    Instant deadline;
  };

  void drop_visible(std::vector<protocol::MadeFile>& files) const;

  const workflow::Workflow& workflow_;
  const Ports& ports_;
  std::vector<Awaited> awaited_;
  Instant looked_at_;
};

}  // namespace stint::controller
