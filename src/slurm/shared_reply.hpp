#pragma once

#include <optional>
#include <string>

#include "context.hpp"

namespace stint::slurm {

/// A text in the poll folder that one controller fetches from Slurm, while the others wait for it.
class SharedReply {
 public:
  SharedReply(Context& context, std::string name, Duration lifetime);

  /// The text, if it is young enough. Otherwise this controller may have become the one to fetch it.
  std::optional<std::string> look();
  bool must_fetch() const { return must_fetch_; }
  /// Shows the others that the fetching goes on.
  void keep_alive();
  /// Ends the fetching. With nothing, it has failed, and another controller may try.
  void finish(std::optional<std::string_view> text);

 private:
  std::optional<std::string> read_if_fresh();

  Context& context_;
  std::string name_;
  std::string claim_;
  Duration lifetime_;
  bool must_fetch_ = false;
  Instant next_visit_at_ = Instant::min();
  std::optional<Instant> waiting_since_;
};

}  // namespace stint::slurm
