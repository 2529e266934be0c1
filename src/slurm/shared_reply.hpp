#pragma once

#include <optional>
#include <string>

#include "context.hpp"

namespace stint::slurm {

/// An answer of Slurm, cached in the poll folder. One controller fetches it, and the others wait.
class SharedReply {
 public:
  SharedReply(Context& context, std::string name, Duration lifetime);

  /// The cached text, unless it has expired. Then `must_fetch` tells whether this controller renews it.
  std::optional<std::string> check();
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
  Instant next_check_at_ = Instant::min();
  std::optional<Instant> waiting_since_;
};

}  // namespace stint::slurm
