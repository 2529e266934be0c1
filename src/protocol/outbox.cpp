#include "stint/protocol/outbox.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "codec.hpp"
#include "stint/base/modes.hpp"
#include "stint/protocol/job_files.hpp"
#include "stint/protocol/shared_files.hpp"

namespace stint::protocol {

Outbox::Outbox(const Layout& layout, JobKey job, bool keep_progress)
    : stem_(fmt::format("{}/{}.{}", layout.inbox(), job.token.text(), job.element)) {
  if (!keep_progress) return;
  const std::string path = JobFiles(layout, job).progress_path();
  progress_ = Descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, mode_for(path)));
}

void Outbox::note(const Message& report) {
  if (progress_) append_progress(encode(report));
}

void Outbox::add_noted(const Message& report) { unsent_ += encode(report); }

void Outbox::add(const Message& report) {
  const std::string line = encode(report);
  if (progress_) append_progress(line);
  unsent_ += line;
}

void Outbox::append_progress(const std::string& line) {
  try {
    write_all(progress_, line, "the progress file");
  } catch (const SystemError&) {
    // The letters say the same. Stopping here keeps the file free of gaps.
    progress_ = Descriptor();
  }
}

void Outbox::send() {
  if (unsent_.empty()) return;
  if (progress_) ::fdatasync(progress_.get());
  // The inbox is mostly empty, so a clean-up may have taken it. A state folder that is gone stays so.
  const std::string inbox(parent_of(stem_));
  if (is_gone(inbox) && !is_gone(std::string(parent_of(inbox)))) make_folders(inbox);
  publish_file(fmt::format("{}-{:08}", stem_, letters_sent_), unsent_, Durability::synced);
  ++letters_sent_;
  unsent_ = std::string();
  unsent_.shrink_to_fit();
}

}  // namespace stint::protocol
