#pragma once

#include <map>
#include <unordered_map>

#include "stint/base/digest_map.hpp"
#include "tasks.hpp"

namespace stint::graph {

struct OutputOwner {
  TaskIndex task = nobody;
  bool is_temp = false;
  std::uint32_t key_length = 0;  ///< The output's key is this much of the key that was asked about.

  explicit operator bool() const { return task != nobody; }
};

/// Gives each path one owner. It knows paths by their keys, and looks at no file.
class OutputIndex {
 public:
  struct Reader {
    TaskIndex task = nobody;
    bool has_declared_it = false;
  };
  struct StepBelow {
    StepIndex step = 0;
    TaskIndex task = nobody;  ///< One of its tasks.
    bool has_kept_output = false;
  };

  /// Returns the owner, which is another task if that came first.
  TaskIndex claim(const std::string& key, TaskIndex task, StepIndex step, bool is_temp);
  /// Of the nearest output that is, or holds, this path.
  OutputOwner owner_of(std::string_view key) const;
  /// The steps that have outputs below a folder.
  std::span<const StepBelow> steps_below(std::string_view key) const;

  /// The digests of the keys of the outputs that lie in the workflow's folder itself, in the order claimed.
  const std::vector<Digest>& top_level_outputs() const { return top_level_; }

  /// Notes a reader of a path that no task makes so far, so that a later claim on the path can be refused.
  void note_reader(std::string_view key, Reader reader);
  /// A task that reads this path, or something below it.
  Reader reader_of(std::string_view key) const;

  /// An attempt of an earlier controller may be writing these, whether or not its task is still there.
  void lock(const std::string& task_id, const std::vector<std::string>& keys);
  /// Returns the tasks that wait for the lock.
  std::vector<TaskIndex> unlock(const std::string& task_id);
  /// The id of a task that has locked this path, one below it or one around it. Null if there is none.
  const std::string* locker_of(std::string_view key) const;
  void wait_for_unlock(const std::string& task_id, TaskIndex waiter) {
    locks_[task_id].waiters.push_back(waiter);
  }

 private:
  struct Lock {
    std::vector<std::string> keys;
    std::vector<TaskIndex> waiters;
  };

  // By the digest of a key, which keeps a million of them small.
  DigestMap<OutputOwner> owners_;
  std::unordered_map<Digest, std::vector<StepBelow>> steps_below_;
  std::unordered_map<Digest, Reader> readers_;
  std::vector<Digest> top_level_;

  std::map<std::string, std::string, std::less<>> lockers_;  ///< By key.
  std::unordered_map<std::string, Lock> locks_;              ///< By the task's id.
};

/// Whether a key has no folder above it that could be an output.
inline bool is_root(std::string_view key) { return key == "." || key == "/"; }

}  // namespace stint::graph
