#pragma once

#include <fmt/core.h>

#include "events.hpp"

namespace stint::controller {

/// Keeps jobs that die before their worker starts from being submitted for ever.
class StartFailures {
 public:
  /// Returns whether this is the failure after which no more are tried.
  bool note(const Start& start) {
    constexpr int most_in_a_row = 3;
    Record& record = records_[start.origin];
    if (start.origin == 0 || !record.verdict.empty()) return false;
    record.in_a_row = start.failure.empty() ? 0 : record.in_a_row + 1;
    if (start.is_final) record.verdict = start.failure;
    if (record.in_a_row == most_in_a_row)
      record.verdict = fmt::format("{} jobs for it in a row could not start; of the last, {}", most_in_a_row,
                                   start.failure);
    return !record.verdict.empty();
  }
  /// Why no job of this origin is to be submitted. Empty if one may be.
  const std::string& verdict(Digest origin) { return records_[origin].verdict; }

 private:
  struct Record {
    int in_a_row = 0;
    std::string verdict;
  };
  std::map<Digest, Record> records_;
};

}  // namespace stint::controller
