#pragma once

#include <string>

#include "stint/protocol/layout.hpp"

namespace stint::protocol {

/// A job's end of the inbox. It gathers reports, and sends them as numbered letters.
class Outbox {
 public:
  /// With `keep_progress`, each report is at once appended to the job's progress file too.
  Outbox(const Layout& layout, JobKey job, bool keep_progress);

  /// Notes a report in the progress file alone.
  void note(const Message& report);
  /// Puts a report that was only noted in the next letter after all.
  void add_noted(const Message& report);
  /// Notes a report, and puts it in the next letter.
  void add(const Message& report);
  std::size_t unsent_bytes() const { return unsent_.size(); }
  /// Sends what was added, if anything. After a SystemError it can be called again.
  void send();

 private:
  void append_progress(const std::string& line);

  std::string stem_;
  Descriptor progress_;
  std::string unsent_;
  int letters_sent_ = 0;
};

}  // namespace stint::protocol
