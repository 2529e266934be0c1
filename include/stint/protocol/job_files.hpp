#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "stint/protocol/layout.hpp"

namespace stint::protocol {

/// One job's part of a manifest.
struct Assignment {
  WorkerSettings settings;
  std::vector<TaskSpec> tasks;
};

/// One job's files in its submission's folder, for the job and the controller alike.
/// Nothing here creates that folder, so once the controller removes it, no job can start.
class JobFiles {
 public:
  JobFiles(const Layout& layout, JobKey job);

  static std::string manifest_path(const Layout& layout, Token token);
  /// The elements that a job has claimed or the controller has voided.
  static std::vector<int> claimed_elements(const Layout& layout, Token token);

  /// These give nothing if the manifest is gone.
  std::optional<WorkerSettings> settings() const;
  std::optional<Assignment> assignment() const;

  /// True for at most one caller, ever.
  bool try_claim(const Claim& claim) const;
  /// Returns the holder if a job was first.
  std::optional<Claim> try_void() const;
  std::optional<Claim> claim() const;

  /// For adding to the job's orders, which are one file that only grows. Not open if the job is closed.
  Descriptor open_orders() const;
  /// The orders that are new since the last call. Nothing if there is no such file.
  std::optional<std::vector<Order>> read_orders();
  bool has_unread_orders() const { return has_unread_orders_; }
  std::string orders_path() const { return stem_ + ".orders"; }

  bool is_closed() const;
  /// Makes this host ask whether another has added or removed one of the files.
  void revalidate() const;

  /// A local job has no scheduler to vouch for it, so it beats here.
  std::string heartbeat_path() const { return stem_ + ".beat"; }

 private:
  std::string claim_path() const { return stem_ + ".claim"; }

  int element_;
  std::string folder_;
  std::string manifest_;
  std::string stem_;
  std::int64_t orders_read_ = 0;
  std::string unfinished_order_;
  bool has_unread_orders_ = false;
};

}  // namespace stint::protocol
