#pragma once

#include <optional>
#include <string>

#include "context.hpp"

namespace stint::slurm {

/// A text on the board that one controller fetches from Slurm, while the others wait for it.
class SharedText {
 public:
  SharedText(Context& context, std::string name, Duration lifetime);

  /// The text, if it is young enough. Otherwise this controller may have become the one to fetch it.
  std::optional<std::string> look();
  bool is_ours_to_fetch() const { return is_ours_; }
  /// Shows the others that the fetching goes on.
  void keep_alive();
  /// Ends the fetching. With nothing, it has failed, and another controller may try.
  void finish(std::optional<std::string_view> text);

 private:
  std::optional<std::string> read_if_young();

  Context& context_;
  std::string name_;
  std::string claim_;
  Duration lifetime_;
  bool is_ours_ = false;
  Instant next_visit_at_ = Instant::min();
  std::optional<Instant> waiting_since_;
};

}  // namespace stint::slurm
