#include "source_stamps.hpp"

#include <algorithm>
#include "output_index.hpp"

namespace stint::graph {
namespace {

/// A smaller file is read by each job that starts before its content is known, in case the first one is lost.
constexpr std::int64_t smallest_read_once = std::int64_t{1} << 20U;
constexpr Digest nothing_sampled = 1;

}  // namespace

SourceStamps::Known SourceStamps::take_marks(const std::string& key, StampAs role) {
  const std::string path = join_path(project_, key);
  Known found{files_.take_marks(path, role)};
  if (!found.stamp && role == StampAs::input && files_.stamp(path))
    found.stamp = files_.take_marks(path, role);
  if (!found.stamp) return found;
  if (found.stamp->kind == Stamp::Kind::folder) drop_outputs_(key, *found.stamp);
  found.marks = found.stamp->marks();
  return found;
}

SourceStamps::Known& SourceStamps::known(const std::string& key, StampAs role) {
  if (const auto folder = folders_.find(key); folder != folders_.end()) {
    if (role == StampAs::named_file) return absent_;
    Known& before = folder->second;
    if (!std::exchange(before.must_walk_again, false)) return before;
    Known now = take_marks(key, role);
    if (now.marks == before.marks) return before;
    content_of(key, before, false);
    return before = std::move(now);
  }
  // What is absent as a named file may be a folder.
  if (const auto file = recent_files_.find(key);
      file != recent_files_.end() && (file->second.stamp || role == StampAs::named_file))
    return file->second;
  Known found = take_marks(key, role);
  if (found.stamp && found.stamp->kind == Stamp::Kind::folder) return folders_[key] = std::move(found);
  if (recent_files_.size() >= most_recent_files_) recent_files_.clear();
  return recent_files_[key] = std::move(found);
}

Digest SourceStamps::content_of(const std::string& key, Known& source, bool may_read) {
  if (!source.stamp) return 0;
  if (const auto content = history_.content_of(source.marks)) return *content;
  for (Stamp::Entry& entry : source.stamp->entries) {
    if (entry.content == 0) entry.content = history_.content_of(entry.marks).value_or(0);
    if (entry.content != 0) continue;
    if (!may_read) return 0;
    entry.content = files_.read_content(join_path(project_, key), entry);
    history_.put_content({entry.marks, entry.content});
  }
  const Digest content = source.stamp->content();
  history_.put_content({source.marks, content});
  return content;
}

Digest SourceStamps::whole_content(const std::string& key, const Known& source, bool may_read) {
  if (!source.stamp || std::ranges::none_of(source.stamp->entries, &Stamp::Entry::is_sampled))
    return nothing_sampled;
  if (const auto content = history_.content_of(whole_marks(source.marks))) return *content;
  Hasher all;
  for (const Stamp::Entry& entry : source.stamp->entries) {
    if (!entry.is_sampled) continue;
    auto content = history_.content_of(whole_marks(entry.marks));
    if (!content && !may_read) return 0;
    if (!content) {
      content = files_.read_content(join_path(project_, key), {.name = entry.name, .size = entry.size});
      history_.put_content({whole_marks(entry.marks), *content});
    }
    if (source.stamp->kind != Stamp::Kind::folder) return *content;
    all.add(entry.name).add(*content);
  }
  history_.put_content({whole_marks(source.marks), all.digest()});
  return all.digest();
}

Digest SourceStamps::save_content(const std::string& key, Known& folder) {
  const Digest content = content_of(key, folder, false);
  whole_content(key, folder, false);
  return content;
}

bool SourceStamps::is_wholly_unchanged(const std::string& key, StampAs role, Digest marks) {
  const Known& source = known(key, role);
  if (source.marks == marks || whole_content(key, source, false) == nothing_sampled) return true;
  const auto before = history_.content_of(whole_marks(marks));
  return before && *before == whole_content(key, source, true);
}

SourceStamps::Source SourceStamps::look(const std::string& key, StampAs role) {
  const Known& source = known(key, role);
  const bool is_folder = source.stamp && source.stamp->kind == Stamp::Kind::folder;
  return {source.marks, is_folder, is_folder && source.stamp->entries.empty()};
}

bool SourceStamps::is_unchanged(const std::string& key, StampAs role, Digest marks) {
  Known& source = known(key, role);
  if (source.marks != marks) {
    const auto before = source.stamp ? history_.content_of(marks) : std::nullopt;
    return before && *before == content_of(key, source, true);
  }
  // A job reports a folder's files, and the controller that sent it may have exited before it could sum them.
  if (source.stamp && source.stamp->kind == Stamp::Kind::folder &&
      !std::exchange(source.has_saved_content, true))
    save_content(key, source);
  return true;
}

Digest SourceStamps::content(const std::string& key, StampAs role) {
  return content_of(key, known(key, role), true);
}

bool SourceStamps::note_use(const std::string& key, StampAs role, TaskIndex task) {
  Known& source = known(key, role);
  if (!source.stamp) return false;
  // After a crash, saved content would vouch for the folder as this task saw it, which no walk has checked.
  if (std::exchange(source.was_reviewed_early, false)) history_.put_content({source.marks, 0});
  source.only_user = source.is_used && source.only_user != task ? nobody : task;
  source.is_used = true;
  if (const auto reader = readers_.find(source.marks); reader != readers_.end() && reader->second != task)
    return false;
  if (content_of(key, source, false) != 0) return false;
  if (source.stamp->kind == Stamp::Kind::folder || source.stamp->size() >= smallest_read_once)
    readers_[source.marks] = task;
  if (source.stamp->kind == Stamp::Kind::folder) folders_read_by_[task].push_back(key);
  return true;
}

void SourceStamps::note_success(TaskIndex task) {
  const auto read = folders_read_by_.extract(task);
  if (!read) return;
  for (const std::string& key : read.mapped()) {
    Known& folder = folders_.at(key);
    // A change may be a running task's scratch file, so judging it is left to the review.
    if (folder.only_user != task || take_marks(key, StampAs::input).marks != folder.marks) continue;
    save_content(key, folder);
    folder.is_used = false;
    folder.was_reviewed_early = true;
  }
}

void SourceStamps::forget_files() {
  if (!recent_files_.empty()) recent_files_ = decltype(recent_files_)();
}

void SourceStamps::note_write(std::string_view key) {
  for (; !folders_.empty(); key = parent_of(key)) {
    if (const auto folder = folders_.find(std::string(key)); folder != folders_.end())
      folder->second.must_walk_again = true;
    if (is_root(key)) return;
  }
}

void SourceStamps::review_folders() {
  for (auto& [key, before] : folders_) {
    if (!std::exchange(before.is_used, false)) continue;
    const Digest content = save_content(key, before);
    Known now = take_marks(key, StampAs::input);
    if (now.marks == before.marks) continue;
    if (content != 0 && content != content_of(key, now, true)) history_.put_content({before.marks, 0});
    before = std::move(now);
  }
}

}  // namespace stint::graph
