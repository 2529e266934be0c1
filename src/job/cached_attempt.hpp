#pragma once

#include "launcher.hpp"
#include "slot.hpp"
#include "stint/cache/key.hpp"
#include "stint/cache/store.hpp"

namespace stint::job {

/// What an attempt of a `cache` step does around its script. Trouble with the store never fails the task: it
/// goes into the record's `cache_note`, and the script runs.
class CachedAttempt {
 public:
  /// `outputs` are absolute, and none is within another.
  CachedAttempt(Slot& slot, const protocol::TaskSpec& task, std::vector<std::string> outputs,
                protocol::Ended& record);
  CachedAttempt(const CachedAttempt&) = delete;
  CachedAttempt& operator=(const CachedAttempt&) = delete;
  ~CachedAttempt();

  /// Reads the inputs, and copies an entry to beside the outputs, or else becomes its maker. It may wait for
  /// another maker. Returns early if the slot must stop.
  void look_up(Launcher& launcher);
  const cache::Contents& contents() const { return contents_; }
  /// Drops that copy if an input has changed since.
  void confirm();
  bool has_entry() const { return entry_.has_value(); }
  /// Whether the attempt ends here, and leaves the task as it found it.
  bool gives_back() const;
  /// Moves the copy to the outputs' paths, which must be clear. Throws SystemError.
  void put_in_place();
  /// For a success whose outputs have been described: stores them, and reports the content of large ones.
  void finish();

 private:
  struct Stopped {};

  void pause(Duration longest);
  /// Runs `work`, and notes why it failed.
  void without_failing(const std::function<void()>& work);
  std::vector<std::string> script_environment(Launcher& launcher);
  void search_store();
  void report_whole(const std::string& path, const Stamp& stamp);
  void drop_copy();

  Slot& slot_;
  const protocol::TaskSpec& task_;
  const protocol::CacheSpec& spec_;
  protocol::Ended& record_;
  std::vector<std::string> outputs_;
  cache::Places places_;
  cache::Contents contents_;
  std::optional<cache::Key> key_;
  std::optional<cache::Shelf> shelf_;
  std::optional<cache::Product> entry_;
};

}  // namespace stint::job
