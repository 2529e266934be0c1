#include "stint/cache/lease.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "stint/base/fresh_stat.hpp"
#include "stint/base/hash.hpp"
#include "stint/base/host.hpp"
#include "stint/protocol/shared_files.hpp"

namespace stint::cache {

bool Lease::has_died(int number, const std::string& holder, Instant now) {
  const auto process = ProcessIdentity::parse(holder.substr(0, holder.rfind(' ')));
  if (!process || process->liveness() == ProcessIdentity::Liveness::dead) return true;
  struct stat status {};
  if (fresh_stat(link(number), status, Links::kept) != 0) return false;
  // Only a change counts, since the hosts' clocks may differ.
  const std::string looks = fmt::format("{} {} {}", holder, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
  Sighting& sighting = sightings_[number];
  if (sighting.looks != looks) sighting = {looks, now};
  return now - sighting.since > longest_silence;
}

bool Lease::try_take(Instant now) {
  if (own_text_.empty()) own_text_ = ProcessIdentity::current().text() + ' ' + to_hex(random_bits());
  for (int number = 0; !is_held(); ++number) {
    const auto holder = protocol::race_for_link(link(number), own_text_);
    if (holder == own_text_) {
      number_ = number;
      beat_at_ = now;
    } else if (!holder || !has_died(number, *holder, now)) {
      return false;
    }
  }
  return true;
}

void Lease::beat(Instant now) noexcept {
  if (!is_held() || now - beat_at_ < longest_silence / 12) return;
  beat_at_ = now;
  ::utimensat(AT_FDCWD, link(*number_).c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
}

void Lease::release() noexcept {
  for (int number = number_.value_or(-1); number >= 0; --number) ::unlink(link(number).c_str());
  number_.reset();
}

}  // namespace stint::cache
