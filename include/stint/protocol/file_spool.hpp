#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "stint/protocol/layout.hpp"
#include "stint/protocol/spool.hpp"

namespace stint::protocol {

/// The spool in a state folder. It is for the holder of the lock alone.
class FileSpool final : public Spool {
 public:
  /// Does a write, and may try it again if it fails.
  using Writer = std::function<void(const std::function<void()>&)>;

  /// Creates the folders that it needs. `install`, if set, puts the program in place before each manifest.
  FileSpool(
      Layout layout, Duration file_wait, Writer write = [](const auto& once) { once(); },
      std::function<void()> install = {});

  void open(const Manifest& manifest) override;
  void close(Token token) override;
  std::vector<Token> open_tokens() override;
  std::map<int, TaskSpec> tasks_of(JobKey job, const std::set<int>& members) override;

  std::optional<Claim> try_void(JobKey job) override;
  std::optional<Claim> claim_of(JobKey job) override;
  void send(JobKey job, const std::vector<Order>& orders) override;

  /// An unreadable file is tried again for `file_wait`, and then set aside.
  /// Throws Error for one that a newer stint wrote.
  std::vector<Message> collect(bool refresh) override;
  void acknowledge() override;
  std::string log_tail(JobKey job) override;

 private:
  std::vector<std::string> new_files() const;
  /// Whether the file has now been set aside.
  bool give_up_on(const std::string& name);

  Layout layout_;
  Duration file_wait_;
  Writer write_;
  std::function<void()> install_;
  std::set<std::string> collected_;
  std::map<std::string, Instant> unreadable_since_;
};

/// The messages that wait in the inbox, for a reader that changes nothing. Damaged ones are left out.
std::vector<Message> read_inbox(const Layout& layout);

/// Puts a message in the inbox. Returns its path, which disappears once it is acknowledged.
std::string post(const Layout& layout, const Message& message);

}  // namespace stint::protocol
