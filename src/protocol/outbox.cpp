#include "stint/protocol/outbox.hpp"

#include <fmt/core.h>

#include "stint/protocol/shared_files.hpp"

namespace stint::protocol {

Outbox::Outbox(const Layout& layout, JobKey job)
    : stem_(fmt::format("{}/{}.{}", layout.inbox(), job.token.text(), job.element)) {}

void Outbox::send() {
  if (unsent_.empty()) return;
  const std::string path = fmt::format("{}-{:08}", stem_, files_sent_);
  try {
    publish_file(path, unsent_, Durability::synced);
  } catch (const SystemError&) {
    // The inbox is mostly empty, so a clean-up may have taken it. A state folder that is gone stays so.
    const std::string inbox(parent_of(path));
    if (!is_gone(inbox) || is_gone(std::string(parent_of(inbox)))) throw;
    make_folders(inbox);
    publish_file(path, unsent_, Durability::synced);
  }
  ++files_sent_;
  std::string().swap(unsent_);
}

}  // namespace stint::protocol
