#pragma once

#include <functional>
#include <unordered_map>
#include <utility>

#include "stint/graph/ports.hpp"

namespace stint::graph {

/// What is at an output's path, compared with what stint made there.
struct Condition {
  /// From `intact` on, each is worse than the one before.
  enum class Kind {
    absent,
    unknown,  ///< stint has no record of making it.
    intact,
    added_to,    ///< The folder has a file that no task put there.
    incomplete,  ///< The folder has lost a file.
    changed,
  };

  Kind kind = Kind::absent;
  std::string culprit;             ///< The key of the file that caused this condition.
  std::optional<MadeFile> record;  ///< Without its stamp.
  bool is_disposable = false;      ///< All that is there is stint's, and as stint made it.
  // Of all that is there. Either may be 0.
  Digest marks = 0;
  Digest content = 0;
};

/// Decides what is stint's to use and to destroy. It saves new marks, and what later tasks have added to a
/// folder, as it finds them. Methods take keys, and throw SystemError.
class OutputChecker {
 public:
  OutputChecker(std::string project, Files& files, History& history)
      : project_(std::move(project)), files_(files), history_(history) {}

  /// Sees a file that another host has just made, even if NFS has cached "not found".
  std::optional<Stamp> take_marks(const std::string& key);
  Condition check(const std::string& key, std::optional<Stamp> now);
  Condition check(const std::string& key);
  /// Records what is there as the user's.
  void accept(const std::string& key, const std::string& task);

  /// What a task that uses a path within an output needs to know.
  struct Usable {
    bool is_folder = false;        ///< The output is.
    bool is_through_link = false;  ///< The path is a link, or lies behind one.
    Digest marks = 0;              ///< Of a file that is the output itself.
    Digest content = 0;            ///< Of the path, as its maker left it. 0 if that is not known.
  };
  Usable usable(const std::string& output, std::string_view key);
  /// Why an output must not be used, as of the last `check`. Null if it may be.
  const Condition* damage_of(const std::string& key) const;
  bool knows_damage() const { return !damaged_.empty(); }
  /// Call it when an output is about to be made again, or is gone.
  void forget(const std::string& key);
  /// Checks the folders that tasks have used. The times of those uses are forgotten afterwards.
  void review_folders();

  std::vector<std::string> take_notices() { return std::exchange(notices_, {}); }

 private:
  struct Folder {
    Stamp stamp;
    std::unordered_map<std::string, Digest> contents;  ///< By the path within it.
  };

  /// Fills in a record that has no stamp. False if what is there is not what the record says.
  bool adopt(const std::string& key, MadeFile& record, Stamp now);
  void read_contents(const std::string& key, Stamp& stamp);
  void compare(const std::string& key, MadeFile& record, Stamp now, Condition& condition);

  std::string project_;
  Files& files_;
  History& history_;
  std::unordered_map<std::string, Folder> folders_;
  std::unordered_map<std::string, Condition> damaged_;
  std::vector<std::string> notices_;
};

/// Removes the entries of the stamp of `folder` that are, or lie in, one of these keys.
void drop_entries(Stamp& stamp, const std::string& folder,
                  const std::function<bool(std::string_view key)>& is_meant);

}  // namespace stint::graph
