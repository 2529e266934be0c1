#pragma once

#include <functional>
#include <memory>
#include <unordered_set>

#include "stint/controller/journal.hpp"
#include "stint/graph/graph.hpp"
#include "stint/protocol/layout.hpp"

namespace stint::store {

class Database;
class SnapshotWriter;

/// `PRAGMA user_version`. Raise it only with a migration, and a test that opens the older form.
inline constexpr int schema_version = 3;

/// A run lasts until a controller sees it end, however many controllers that takes.
struct Run {
  std::int64_t number = 0;  ///< 0 if there has been none.
  bool has_ended = true;
  bool has_succeeded = true;
  double started_at = 0;

  std::optional<workflow::ExecutorKind> executor;
  std::string workflow;  ///< Its path.
  std::int64_t cancels_answered = 0;
  std::string cancel_trouble;  ///< What went wrong in the last `stint cancel`, if anything.
  std::vector<workflow::Override> overrides;
  /// Parameters of earlier runs that later runs left out. Finished tasks may depend on them.
  std::vector<workflow::Override> left_out;
  std::string folder;        ///< The project's.
  std::string first_folder;  ///< Where that was before it was first moved or copied.
  std::string tools;         ///< A line for each module or environment that its tasks inherit.
};

/// A workflow's state, in SQLite.
class Store final : public controller::Journal {
 public:
  /// For the holder of the lock. `before_commit` may throw to prevent a commit.
  static std::unique_ptr<Store> open(const protocol::Layout& layout, std::function<void()> before_commit);
  /// The published copy, for reading. Null if there is none.
  static std::unique_ptr<Store> open_snapshot(const protocol::Layout& layout);
  static std::unique_ptr<Store> in_memory(std::function<void()> before_commit);
  ~Store() override;

  /// Brings the copy that other commands read up to the last commit, at the cost of what has changed.
  /// There must be no changes since that commit.
  void publish(const protocol::Layout& layout);
  /// The size of the database as it was last published.
  std::size_t published_bytes() const;
  /// The check for damage goes on beside the first queries. This waits for it, and throws if it found any.
  /// `commit` and `publish` call it, and so must whatever else acts on what the queries said.
  void require_sound() const;
  /// Forgets what is not committed, as a crash does.
  void roll_back();
  std::uint64_t commits() const { return commits_; }

  Run run();
  /// Starts a run, or resumes the one that has not ended. Failed tasks get another chance, unless it
  /// `continues` a run that has not succeeded. Returns whether it does.
  bool begin_run(const Run& given, bool continues);
  /// Gives AsRun::run. It is called once, and only if an attempt is made.
  void describe_run_with(std::function<std::string()> describe) { describe_run_ = std::move(describe); }
  void end_run(bool has_succeeded);
  /// Call it once every task is done without those parameters.
  void forget_left_out_parameters();
  /// Hides from `status` the tasks for which this controller has not called `put_task`.
  void unlist_other_tasks();
  void put_step(std::size_t position, std::string_view name, const graph::StepCounts& counts);
  void keep_steps(std::size_t count);
  /// Removes the records of superseded attempts and of tasks that are no longer listed; with
  /// `everything`, of all tasks. What was learned, and which files stint made, is kept. Unless it is
  /// `everything`, so are the attempts that made those files.
  void clean(bool everything);

  /// The keys of the outputs whose last attempt did not succeed.
  std::vector<std::string> unfinished_files();
  /// For a state that was copied with its project: the jobs in flight, and the outputs in folders that both
  /// projects reach, are the original's.
  void separate_from_original(const std::string& workflow, const std::string& project,
                              const std::function<bool(std::string_view folder)>& is_shared);

  /// For Archive, which holds the queries of the other commands.
  Database& database() { return *database_; }

  std::optional<graph::Completion> packed_completion(std::string_view task) override;
  std::vector<graph::Input> inputs_in(const graph::Input& list) override;
  std::optional<std::string> result(std::string_view task) override;
  void restate(std::string_view task, const graph::Completion& completion) override;
  void for_each_input(const std::function<void(const graph::Input&)>& visit) override;
  std::vector<std::string> skipped() override;
  std::optional<graph::Visit> last_success(std::string_view task) override;
  std::optional<graph::MadeFile> made(std::string_view key) override;
  std::vector<std::pair<std::string, std::string>> made_within(std::string_view key,
                                                               std::size_t limit) override;
  void put_file(std::string_view key, const graph::MadeFile& file) override;
  std::vector<std::string> makers_of_consumed_files() override;
  bool is_linked_to(std::string_view key) override;
  std::vector<std::string> link_targets(std::string_view key) override;
  std::optional<Digest> content_of(Digest marks) override;
  void put_content(KnownContent known) override;
  std::optional<graph::WorkingFile> working_file(std::string_view step, std::string_view key) override;
  std::vector<std::string> side_files_within(std::string_view key) override;
  bool put_side_file(std::string_view key) override;
  Digest marks_of_aside(std::string_view key) override;
  std::vector<std::string> tasks_running_at(double time) override;
  std::optional<graph::Fingerprint> unfinished_work(std::string_view task) override;
  void restate_unfinished_work(std::string_view task, const graph::Fingerprint& fingerprint) override;
  std::vector<graph::Visit> visits(std::string_view key) override;
  bool has_visited(std::string_view task, std::string_view key) override;
  std::vector<std::string> visited_folders() override;
  void close_visits(std::string_view key) override;
  bool has_changed(std::string_view task, std::string_view key) override;
  void put_change(std::string_view task, std::string_view key) override;

  void commit() override;
  bool has_changes() const override;
  void put_task(const controller::TaskRow& row) override;
  void put_submission(const controller::Submission& submission) override;
  void close_submission(protocol::Token token) override;
  std::vector<controller::OpenSubmission> open_submissions() override;
  void put_worker(const controller::Worker& worker) override;
  void add_attempt(controller::Attempt& attempt) override;
  void update_attempt(const controller::Attempt& attempt) override;
  void drop_attempt(const controller::Attempt& attempt) override;
  std::vector<controller::Attempt> failed_attempts(std::string_view task) override;
  std::optional<controller::Attempt> last_started_attempt(std::string_view task) override;
  void complete(std::string_view task, const graph::Completion& completion,
                const std::optional<std::string>& result) override;
  void invalidate(std::string_view task, graph::Invalidation why) override;
  void redo_next_run(std::string_view task, graph::Invalidation why) override;
  void force(std::string_view selector) override;
  void record_file(std::string_view key, const graph::MadeFile& file,
                   const std::vector<std::string>& link_targets) override;
  void put_working_file(std::string_view step, std::string_view key, Digest marks) override;
  void put_aside(std::string_view key, Digest marks) override;
  void expire_working_file(std::string_view step, std::string_view key) override;
  void put_unseen(const controller::UnseenOutputs& outputs) override;
  std::vector<controller::UnseenOutputs> unseen() override;
  void observe(std::string_view step, sizing::Resource resource,
               const sizing::Observation& observation) override;
  std::vector<sizing::Observation> observations(std::string_view step, sizing::Resource resource) override;
  void put_limit(const LimitId& limit, std::int64_t amount) override;
  LimitAmounts changed_limits() override;
  void put_findings(const controller::Findings& findings) override;
  controller::Findings findings() override;
  void add_calls(const protocol::CallCounts& calls) override;
  void put_cancellation(const protocol::CancelRequest& request) override;
  std::optional<protocol::CancelRequest> cancellation() override;
  void answer_cancel(std::string_view trouble) override;

 private:
  Store(std::unique_ptr<Database> database, std::function<void()> before_commit);

  /// Saves its shared texts, and returns its blob.
  std::string keep(const graph::AsRun& as_run);
  std::string keep(const std::optional<std::vector<graph::Input>>& inputs);
  Digest keep_text(std::string_view text);
  /// Moves the inputs and the result of a task's last success to that attempt, before the task's row loses
  /// them.
  void keep_superseded(std::string_view task, std::int64_t before);
  void forget_unused_texts();

  std::unique_ptr<Database> database_;
  std::unique_ptr<SnapshotWriter> snapshot_writer_;
  std::function<void()> before_commit_;
  std::uint64_t commits_ = 0;
  std::int64_t run_number_ = 0;
  bool continues_run_ = false;
  bool is_snapshot_ = false;
  bool has_skips_ = false;
  std::function<std::string()> describe_run_;
  std::string run_description_;
  Digest description_digest_ = 0;
  std::unordered_set<Digest> texts_kept_;
  struct Listed;
  void load_listed();
  std::unique_ptr<Listed> listed_;  ///< Filled from `begin_run` until `unlist_other_tasks`.
};

}  // namespace stint::store
