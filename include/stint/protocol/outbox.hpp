#pragma once

#include <string>

#include "stint/protocol/layout.hpp"

namespace stint::protocol {

/// A worker's end of the inbox. It gathers messages, and sends them together as numbered files.
class Outbox {
 public:
  Outbox(const Layout& layout, JobKey job);

  /// `line` is an encoded Message.
  void add(std::string_view line) { unsent_ += line; }
  std::size_t unsent_bytes() const { return unsent_.size(); }
  /// Sends what was added, if anything. After a SystemError it can be called again.
  void send();

 private:
  std::string stem_;
  std::string unsent_;
  int files_sent_ = 0;
};

}  // namespace stint::protocol
