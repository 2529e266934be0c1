#pragma once

#include <algorithm>
#include <functional>
#include <unordered_map>

#include "tasks.hpp"

namespace stint::graph {

/// Tells whether the files and folders that no task makes have changed. It reads a file only when the marks
/// differ, and then once for each version. Methods take keys, and throw SystemError.
class SourceStamps {
 public:
  struct Source {
    Digest marks = 0;  ///< 0 if it is absent.
    bool is_folder = false;
    bool is_empty_folder = false;  ///< Or it holds only outputs.
  };
  /// Removes the entries of a folder that are tasks' outputs, which count in their own way.
  using DropOutputs = std::function<void(const std::string& key, Stamp& stamp)>;

  SourceStamps(std::string project, Files& files, History& history, DropOutputs drop_outputs)
      : project_(std::move(project)),
        files_(files),
        history_(history),
        drop_outputs_(std::move(drop_outputs)) {}

  Source look(const std::string& key, StampAs role);
  /// Whether `look` would answer from memory.
  bool knows(const std::string& key) const { return folders_.contains(key) || recent_files_.contains(key); }
  /// 0 unless it is a folder that has been looked at as an input.
  Digest marks_of_known_folder(const std::string& key) {
    return folders_.contains(key) ? look(key, StampAs::input).marks : 0;
  }
  /// Call it with the number of paths that a task uses, so that those that it shares with the next stay in
  /// memory.
  void make_room(std::size_t paths) { most_recent_files_ = std::max(most_recent_files_, 4 * paths); }
  /// Whether it has the content that it had under these marks.
  bool is_unchanged(const std::string& key, StampAs role, Digest marks);
  /// For a source that `is_unchanged` by its samples, whether every byte is. False if that cannot be told.
  bool is_wholly_unchanged(const std::string& key, StampAs role, Digest marks);
  /// Whether it is sampled, and has not been read whole.
  bool lacks_whole_content(const std::string& key, StampAs role) {
    return whole_content(key, known(key, role), false) == 0;
  }
  void read_whole(const std::string& key, StampAs role) { whole_content(key, known(key, role), true); }
  /// Reads it in this process if need be. Use it only where no job will read it. 0 if it is absent.
  Digest content(const std::string& key, StampAs role);
  /// Call it for each source that a task is about to use. Returns whether that task's job should read it.
  bool note_use(const std::string& key, StampAs role, TaskIndex task);
  /// Saves the content of the folders that it alone has used, so that a crash does not lose it.
  void note_success(TaskIndex task);

  /// Forgets the marks of files. Those of folders are kept, since a walk costs much more.
  void forget_files();
  /// A task may have written here, so the folders around it must be walked again.
  void note_write(std::string_view key);
  /// Finds the folders that changed while tasks used them, so that those tasks rerun even if the change is
  /// undone.
  void review_folders();

 private:
  struct Known {
    std::optional<Stamp> stamp;
    Digest marks = 0;
    bool must_walk_again = false;
    bool is_used = false;
    TaskIndex only_user = nobody;
    bool was_reviewed_early = false;
    bool has_saved_content = false;
  };

  Known& known(const std::string& key, StampAs role);
  Known take_marks(const std::string& key, StampAs role);
  /// 0 if it is not known, and cannot be without reading.
  Digest content_of(const std::string& key, Known& source, bool may_read);
  /// Likewise, for all the bytes of its sampled files. It is `nothing_sampled` if there are none.
  Digest whole_content(const std::string& key, const Known& source, bool may_read);
  /// Sums what jobs have reported of a folder's files, and saves it. 0 while a file's content is missing.
  Digest save_content(const std::string& key, Known& folder);

  std::string project_;
  Files& files_;
  History& history_;
  DropOutputs drop_outputs_;
  std::unordered_map<std::string, Known> folders_;
  std::unordered_map<std::string, Known> recent_files_;
  std::size_t most_recent_files_ = 4096;
  std::unordered_map<Digest, TaskIndex>
      readers_;  ///< By marks, the task whose job was asked to read that version.
  std::unordered_map<TaskIndex, std::vector<std::string>> folders_read_by_;
  Known absent_;
};

}  // namespace stint::graph
