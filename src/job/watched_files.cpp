#include "watched_files.hpp"

#include <fmt/core.h>

#include "stint/protocol/shared_files.hpp"

namespace stint::job {

using protocol::WatchSpec;

std::optional<Stamp> WatchedFiles::take_marks(const WatchSpec& watch) const {
  const std::string path = join_path(slot_.settings().folder, watch.path);
  auto stamp = stint::take_marks(path, StampAs::named_file);
  if ((stamp ? stamp->marks() : 0) == watch.marks) return stamp;
  // This node may have cached an older file.
  protocol::revalidate_file(path);
  return stint::take_marks(path, StampAs::named_file);
}

void WatchedFiles::report_contents(const WatchSpec& watch, Stamp& stamp, protocol::Ended& record) const {
  if (contents_ != nullptr) contents_->fill_in(stamp);
  read_contents(join_path(slot_.settings().folder, watch.path), stamp, [&] { slot_.keep_up(); });
  for (const Stamp::Entry& entry : stamp.entries) {
    if (entry.content != 0) record.contents.push_back({entry.marks, entry.content});
  }
}

void WatchedFiles::look_before(protocol::Ended& record) {
  std::vector<Digest> all_marks;
  sizes_before_.clear();
  for (const WatchSpec& watch : task_.watched) {
    if (watch.is_folder) {
      // Many tasks may share it, so the controller answers for what is in it.
      const std::string path = join_path(slot_.settings().folder, watch.path);
      auto stamp = watch.wants_content ? stint::take_marks(path, StampAs::input) : std::nullopt;
      if (stamp) report_contents(watch, *stamp, record);
      all_marks.push_back(fresh_stamp_of(path) ? std::max<Digest>(watch.marks, 1) : 0);
      sizes_before_.push_back(0);
      continue;
    }
    auto stamp = take_marks(watch);
    // Only a regular file has marks here, so anything else stays as the controller saw it.
    const bool is_special =
        !stamp && watch.marks != 0 && try_stamp_of(join_path(slot_.settings().folder, watch.path));
    all_marks.push_back(is_special ? watch.marks : stamp ? stamp->marks() : 0);
    sizes_before_.push_back(stamp ? stamp->size() : 0);
    if (!stamp || (stamp->marks() == watch.marks && !watch.wants_content)) continue;
    report_contents(watch, *stamp, record);
    if (watch.content != 0 && stamp->content() != watch.content)
      throw Error(
          fmt::format("found that its input `{}` has been changed since its task made it", watch.path));
  }
  marks_before_ = std::move(all_marks);
}

bool WatchedFiles::look_after(protocol::Ended& record) const {
  bool has_consumed = false;
  for (std::size_t i = 0; i < marks_before_.size(); ++i) {
    const WatchSpec& watch = task_.watched[i];
    const std::string path = join_path(slot_.settings().folder, watch.path);
    protocol::SeenFile seen{watch.path, marks_before_[i]};
    auto stamp = watch.is_folder ? std::nullopt : stint::take_marks(path, StampAs::named_file);
    if (stamp) {
      seen.after = stamp->marks();
      seen.size_after = stamp->size();
      // It may only have been touched.
      if (seen.before != 0 && seen.after != seen.before && !slot_.must_stop()) {
        report_contents(watch, *stamp, record);
        const std::int64_t size = sizes_before_[i];
        if (seen.size_after > size && stamp->content() != 0)
          seen.start_after = read_content(path, {.size = size, .is_sampled = size > largest_read_whole});
      }
    } else if (seen.before != 0 && try_stamp_of(path)) {
      seen.after = seen.before;
    }
    has_consumed |=
        !watch.is_made && seen.before != 0 && seen.after == 0 && (watch.is_folder || sizes_before_[i] > 0);
    if (seen.after != seen.before || (!watch.is_folder && seen.before != watch.marks))
      record.seen.push_back(std::move(seen));
  }
  return has_consumed;
}

}  // namespace stint::job
