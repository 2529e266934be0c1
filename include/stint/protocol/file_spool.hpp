#pragma once

#include <map>
#include <set>
#include <string>

#include "stint/protocol/layout.hpp"
#include "stint/protocol/spool.hpp"

namespace stint::protocol {

/// The spool in a state folder. It is for the holder of the lock alone.
class FileSpool final : public Spool {
 public:
  /// Creates the folders that it needs.
  FileSpool(Layout layout, Duration file_wait);

  void open(const Manifest& manifest) override;
  void close(Token token) override;
  std::vector<Token> open_tokens() override;
  std::vector<TaskSpec> members_of(JobKey job) override;

  std::optional<Claim> try_void(JobKey job) override;
  std::optional<Claim> claim_of(JobKey job) override;
  void revoke(JobKey job) override;
  /// Works whether or not the lingering job's own submission is still open.
  bool hand_over(JobKey lingering, std::optional<Token> next) override;

  /// An unreadable letter is tried again for `file_wait`, and then set aside.
  /// Throws Error for one that a newer stint wrote.
  std::vector<Message> collect(bool refresh) override;
  void acknowledge() override;
  std::vector<Report> progress_of(JobKey job) override;
  std::string log_tail(JobKey job) override;

 private:
  std::vector<std::string> new_letters() const;
  /// Whether the letter has now been set aside.
  bool give_up_on(const std::string& letter);

  Layout layout_;
  Duration file_wait_;
  std::set<std::string> collected_;
  std::map<std::string, Instant> unreadable_since_;
};

/// Puts a message in the inbox. Returns the letter's path, which disappears once it is acknowledged.
std::string post(const Layout& layout, const Message& message);

}  // namespace stint::protocol
