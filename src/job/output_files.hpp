#pragma once

#include "slot.hpp"

namespace stint::job {

/// The outputs of one attempt. The script writes at their final paths, so what was there is moved away first.
/// Failures are thrown as Error, whose message is the task's cause.
class OutputFiles {
 public:
  OutputFiles(Slot& slot, const protocol::TaskSpec& task);

  /// Absolute, and without those that lie in another.
  std::vector<std::string> paths() const;
  /// Moves away what is at the paths, and makes the parent folders.
  void clear_the_way();
  const std::vector<protocol::MovedFile>& moved() const { return moved_; }
  /// The permissions that the old outputs all withheld, as a umask.
  unsigned withheld_permissions() const;
  /// Words to add to a failure, if it may be because stint made an output folder first.
  std::string remark_on_folders() const;

  /// They may hold the only copy of the user's data.
  void never_delete();
  /// For outputs that other nodes may have written.
  void await_all(Instant deadline);
  void sync() const;
  /// Stamps the outputs of a script that has succeeded, and throws if one is missing.
  void describe(protocol::Ended& record);
  /// After a success, deletes what the new outputs replace.
  void drop_earlier(protocol::Ended& record);
  /// After a failure, moves away what the script left, unless the task can resume from it. Never throws.
  void leave_unfinished(protocol::Ended& record);

 private:
  struct Output {
    const protocol::OutputSpec* spec = nullptr;
    std::string path;        ///< Absolute.
    bool is_nested = false;  ///< It lies in another output of the task, and goes where that goes.
    bool is_doubtful = false;
    std::string earlier;  ///< Where the one that it replaces is.
    std::optional<unsigned> earlier_mode;
  };

  /// Throws unless it shows by the deadline, and leads somewhere if it is a link.
  void await(const Output& output, Instant deadline);
  protocol::MadeFile stamp(const Output& output);
  /// Whether stint made what is there, and it has not changed since.
  bool is_disposable(const Output& output, Stamp now) const;
  /// Keeps what an earlier attempt set aside, if someone has changed it since.
  void guard_earlier(const Output& output, Aside why, Digest marks);
  void move_away(Output& output, Stamp now);
  std::string set_aside(const Output& output, Aside why);
  void note_move(const Output& output, const std::string& new_path, Aside why);

  Slot& slot_;
  const protocol::TaskSpec& task_;
  std::vector<Output> outputs_;
  std::vector<protocol::MovedFile> moved_;
  bool way_is_clear_ = false;
};

/// A path of the task as an absolute one, with no trailing slash.
std::string locate(const std::string& folder, std::string_view path);

}  // namespace stint::job
