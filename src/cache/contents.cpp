#include "stint/cache/contents.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>

#include "stint/base/host.hpp"
#include "stint/base/text.hpp"
#include "stint/cache/lease.hpp"
#include "stint/protocol/shared_files.hpp"

namespace stint::cache {
namespace {

/// Reading less than this costs no more than keeping a note of it.
constexpr std::int64_t smallest_noted = std::int64_t{1} << 20U;
constexpr std::size_t fewest_entries_noted = 64;
/// See LongDigest.
constexpr std::int64_t longest_with_other_digest = 240;

/// A change within the same tick of the filesystem's clock would leave the marks as they are.
void outwait_tick(const Stamp& stamp, const Pause& pause) {
  double latest = 0;
  for (const Stamp::Entry& entry : stamp.entries) latest = std::max(latest, entry.changed_at);
  const double tick = latest == std::floor(latest) ? 1.1 : 0.02;
  const Instant end = steady_now() + Duration(std::min(tick, latest + tick - wall_now()));
  while (steady_now() < end) pause(end - steady_now());
}

std::optional<std::vector<LongDigest>> read_note(const std::string& path, std::size_t count) {
  protocol::revalidate_folder(std::string(parent_of(path)));
  const std::string text = read_file(path).value_or("");
  if (text.size() != count * LongDigest::digits) return std::nullopt;
  std::vector<LongDigest> digests;
  for (std::size_t at = 0; at < text.size(); at += LongDigest::digits) {
    const auto digest = LongDigest::parse(std::string_view(text).substr(at, LongDigest::digits));
    if (!digest) return std::nullopt;
    digests.push_back(*digest);
  }
  return digests;
}

}  // namespace

LongDigest read_whole(const Descriptor& file, std::string_view path,
                      const std::function<void(std::string_view)>& use) {
  ::posix_fadvise(file.get(), 0, 0, POSIX_FADV_SEQUENTIAL);
  LongHasher hasher;
  alignas(64) std::array<char, std::size_t{128} << 10U> buffer;
  while (const ssize_t count = ::read(file.get(), buffer.data(), buffer.size())) {
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_system_error("read", path);
    const std::string_view piece(buffer.data(), static_cast<std::size_t>(count));
    hasher.append(piece);
    use(piece);
  }
  return hasher.digest();
}

std::string Contents::note_path(Digest marks) const {
  const std::string name = to_hex(marks);
  return fmt::format("{}/{}/{}", notes_, name.substr(0, 2), name);
}

void Contents::write_note(Digest marks, const std::vector<LongDigest>& digests) const {
  std::string text;
  for (const LongDigest& digest : digests) text += digest.text();
  const std::string path = note_path(marks);
  make_folders(std::string(parent_of(path)));
  publish_file(path, text, Durability::cached);
}

std::vector<LongDigest> Contents::noted(Digest marks, std::size_t count, const Pause& pause,
                                        const Read& read) {
  const std::string path = note_path(marks);
  Lease lease(path);
  for (Duration wait{0.02};; wait = std::min(2 * wait, Duration(2))) {
    if (auto digests = read_note(path, count)) return std::move(*digests);
    if (lease.is_held()) break;
    make_folders(std::string(parent_of(path)));
    if (!lease.try_take(steady_now())) pause(wait);
  }
  std::vector<LongDigest> digests = read([&](Duration wait) {
    lease.beat(steady_now());
    pause(wait);
  });
  write_note(marks, digests);
  return digests;
}

LongDigest Contents::of_entry(const std::string& path, const Stamp::Entry& entry, const Pause& pause) {
  if (entry.kind != Stamp::Kind::file) return {0, entry.content};
  const Digest marks = plain_marks(entry);
  if (const auto known = known_.find(marks); known != known_.end()) return known->second;
  const std::string file = entry.name.empty() ? path : join_path(path, entry.name);
  const auto read = [&](const Pause& between) {
    const LongDigest digest =
        read_whole(open_file(file, O_RDONLY | O_NONBLOCK), file, [&](std::string_view) { between({}); });
    const auto after = take_marks(file, StampAs::named_file);
    if (!after || plain_marks(after->entries.front()) != marks)
      throw Error(fmt::format("`{}` changed while it was read", printable(file)));
    return std::vector{digest};
  };
  return known_[marks] = (entry.size < smallest_noted ? read(pause) : noted(marks, 1, pause, read)).front();
}

std::vector<LongDigest> Contents::of(const std::string& path, const Stamp& stamp) {
  const auto read = [&](const Pause& pause) {
    outwait_tick(stamp, pause);
    std::vector<LongDigest> digests;
    for (const Stamp::Entry& entry : stamp.entries) digests.push_back(of_entry(path, entry, pause));
    return digests;
  };
  return stamp.entries.size() < fewest_entries_noted
             ? read(pause_)
             : noted(stamp.marks(), stamp.entries.size(), pause_, read);
}

void Contents::note(const std::string& file, LongDigest digest) {
  const auto stamp = take_marks(file, StampAs::named_file);
  if (!stamp) return;
  const Digest marks = plain_marks(stamp->entries.front());
  known_[marks] = digest;
  if (stamp->size() >= smallest_noted) write_note(marks, {digest});
}

void Contents::fill_in(Stamp& stamp) const {
  for (Stamp::Entry& entry : stamp.entries) {
    if (entry.is_sampled || entry.size <= longest_with_other_digest) continue;
    if (const auto known = known_.find(entry.marks); known != known_.end()) entry.content = known->second.low;
  }
}

}  // namespace stint::cache
