// Opening and committing, and what is kept of tasks.
#include "stint/store/store.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "blobs.hpp"
#include "schema.hpp"
#include "snapshot.hpp"
#include "stint/base/digest_map.hpp"
#include "stint/base/text.hpp"
#include "stint/graph/ids.hpp"

namespace stint::store {
namespace {

std::string_view name_of(sizing::Resource resource) {
  return resource == sizing::Resource::memory ? "memory"
         : resource == sizing::Resource::time ? "time"
                                              : "gpu_memory";
}

}  // namespace

/// The tasks of the last run. Most have not changed, and `put_task` skips the query for those.
struct Store::Listed {
  struct Task {
    Digest row_digest = 0;   ///< Of its state, reason and detail. Zero once they have changed.
    std::int64_t rowid = 0;  ///< Zero once it has been put.
  };
  DigestMap<Task> by_id;
};

Store::Store(std::unique_ptr<Database> database, std::function<void()> before_commit)
    : database_(std::move(database)),
      snapshot_writer_(std::make_unique<SnapshotWriter>()),
      before_commit_(std::move(before_commit)),
      is_snapshot_(!before_commit_),
      listed_(std::make_unique<Listed>()) {
  prepare_schema(*database_, !is_snapshot_);
  run_number_ = run().number;
  has_skips_ = !skipped().empty();
}

Store::~Store() = default;

std::unique_ptr<Store> Store::open(const protocol::Layout& layout, std::function<void()> before_commit) {
  if (fresh_stamp_of(layout.database()).value_or(FileStamp()).size > 0) {
    finish_restoring(layout.database());
  } else if (fresh_stamp_of(layout.snapshot())) {
    // Starting afresh here would forget what is finished, and then overwrite the only record of it.
    throw Error(fmt::format("`{}` is damaged: it is missing or empty", display_path(layout.database())),
                hint_to_restore(layout.database()));
  }
  std::unique_ptr<Store> store(new Store(std::make_unique<Database>(layout.database(), Database::Mode::own),
                                         std::move(before_commit)));
  store->snapshot_writer_->begin_survey(layout.snapshot());
  return store;
}

std::unique_ptr<Store> Store::open_snapshot(const protocol::Layout& layout) {
  auto image = read_snapshot(layout.snapshot());
  if (!image) return nullptr;
  return std::unique_ptr<Store>(new Store(
      std::make_unique<Database>(layout.snapshot(), Database::Mode::snapshot, std::move(*image)), nullptr));
}

std::unique_ptr<Store> Store::in_memory(std::function<void()> before_commit) {
  return std::unique_ptr<Store>(
      new Store(std::make_unique<Database>("memory", Database::Mode::memory), std::move(before_commit)));
}

void Store::publish(const protocol::Layout& layout) {
  require_sound();
  snapshot_writer_->publish(*database_, layout.snapshot());
}

std::size_t Store::published_bytes() const { return snapshot_writer_->size(); }
void Store::require_sound() const { database_->require_sound(); }
bool Store::has_changes() const { return database_->in_transaction(); }

void Store::commit() {
  require_sound();
  if (!is_snapshot_) before_commit_();
  if (!has_changes()) return;
  database_->commit();
  ++commits_;
}

void Store::roll_back() {
  texts_kept_.clear();
  if (has_changes()) database_->execute("ROLLBACK");
}

void Store::load_listed() {
  listed_ = std::make_unique<Listed>();
  for (Query row = database_->query("SELECT id, state, reason, detail, rowid FROM tasks WHERE is_listed");
       row.next();) {
    Listed::Task& task = listed_->by_id[digest_of(row.text())];
    task = {Hasher().add(row.text()).add(row.text()).add(row.text()).digest(), row.integer()};
  }
}

void Store::put_task(const controller::TaskRow& row) {
  if (const auto known = listed_->by_id.find(digest_of(row.id)); known != listed_->by_id.end()) {
    known->second.rowid = 0;
    if (known->second.row_digest ==
        Hasher().add(stint::name_of(row.state)).add(row.reason).add(row.detail).digest())
      return;
    known->second.row_digest = 0;
  }
  database_->write(
      "INSERT INTO tasks (id, is_listed, state, reason, detail) VALUES (?1, 1, ?2, ?3, ?4) ON CONFLICT (id) "
      "DO UPDATE "
      "SET is_listed = 1, state = ?2, reason = ?3, detail = ?4 WHERE NOT is_listed OR state != ?2 OR reason "
      "!= ?3 OR detail != ?4",
      row.id, stint::name_of(row.state), row.reason, row.detail);
}

void Store::unlist_other_tasks() {
  const auto listed = std::exchange(listed_, std::make_unique<Listed>());
  for (const auto& [id, task] : listed->by_id) {
    if (task.rowid != 0) database_->write("UPDATE tasks SET is_listed = 0 WHERE rowid = ?", task.rowid);
  }
}

std::optional<graph::Completion> Store::packed_completion(std::string_view task) {
  // Tasks are mostly asked for in the order of their rows.
  Query* const stored = database_->seek(
      "SELECT id, version IS NOT NULL, script, inputs, upstream, syntax, used, version, output_marks, "
      "invalidated, invalidated_next, run, result IS NOT NULL, content FROM tasks "
      "WHERE rowid >= (SELECT rowid FROM tasks WHERE id = ?) ORDER BY rowid",
      task);
  if (stored == nullptr || !stored->flag()) return std::nullopt;
  Query& row = *stored;
  graph::Completion found{{row.bits(), row.bits(), row.bits(), row.bits(), decode_inputs(row.text())},
                          row.bits(),
                          row.bits(),
                          static_cast<graph::Invalidation>(row.integer())};
  // A snapshot is read to tell what the next run would do.
  const auto next = static_cast<graph::Invalidation>(row.integer());
  if (is_snapshot_ && found.invalidated == graph::Invalidation::none) found.invalidated = next;
  found.is_from_this_run = row.integer() == run_number_ && continues_run_;
  found.has_result = row.flag();
  found.content = row.bits();
  return found;
}

std::optional<std::string> Store::result(std::string_view task) {
  Query row = database_->query("SELECT result FROM tasks WHERE id = ?", task);
  return row.next() ? row.optional_text() : std::nullopt;
}

void Store::for_each_input(const std::function<void(const graph::Input&)>& visit) {
  std::unordered_set<Digest> lists;
  for (Query row = database_->query("SELECT used FROM tasks WHERE is_listed AND length(used) > 1");
       row.next();) {
    for (const graph::Input& input : decode_inputs(row.text()).value_or(std::vector<graph::Input>())) {
      if (input.kind != graph::Input::Kind::list) {
        visit(input);
      } else if (lists.insert(input.marks).second) {
        std::ranges::for_each(inputs_in(input), visit);
      }
    }
  }
}

void Store::complete(std::string_view task, const graph::Completion& completion,
                     const std::optional<std::string>& result) {
  const graph::Fingerprint& print = completion.fingerprint;
  database_->write(
      "INSERT INTO tasks (id, version, script, inputs, upstream, used, run, result, syntax, output_marks, "
      "content) "
      "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11) "
      "ON CONFLICT (id) DO UPDATE SET version = ?2, script = ?3, inputs = ?4, upstream = ?5, used = ?6, run "
      "= ?7, "
      "result = ?8, syntax = ?9, output_marks = ?10, content = ?11, invalidated = 0, invalidated_next = 0",
      task, completion.version, print.script, print.declared, print.upstream, Blob{keep(print.used)},
      run_number_, result ? std::optional(Blob{*result}) : std::nullopt, print.syntax,
      completion.output_marks, completion.content);
  database_->write("UPDATE attempts SET counts = 0 WHERE task = ? AND counts AND outcome != 'ok'", task);
  if (has_skips_) database_->write("DELETE FROM skips WHERE selector = ?", task);
}

void Store::restate(std::string_view task, const graph::Completion& completion) {
  const graph::Fingerprint& print = completion.fingerprint;
  database_->write(
      "UPDATE tasks SET inputs = ?, syntax = ?, used = ?, output_marks = ?, content = ? WHERE id = ?",
      print.declared, print.syntax, Blob{keep(print.used)}, completion.output_marks, completion.content,
      task);
}

void Store::force(std::string_view selector) {
  for (const std::string& skip : skipped()) {
    if (graph::selects(selector, skip) || graph::selects(skip, selector))
      database_->write("DELETE FROM skips WHERE selector = ?", skip);
  }
  database_->write("UPDATE tasks AS t SET invalidated = ?4 WHERE" STINT_SELECTED
                   "AND version IS NOT NULL AND NOT invalidated AND NOT (?2 AND run = ?3)",
                   selector, continues_run_, run_number_, static_cast<int>(graph::Invalidation::forced));
}

void Store::invalidate(std::string_view task, graph::Invalidation why) {
  database_->write("UPDATE tasks SET invalidated = ? WHERE id = ?", static_cast<int>(why), task);
}
void Store::redo_next_run(std::string_view task, graph::Invalidation why) {
  database_->write("UPDATE tasks SET invalidated_next = ? WHERE id = ?", static_cast<int>(why), task);
}

void Store::observe(std::string_view step, sizing::Resource resource,
                    const sizing::Observation& observation) {
  std::int64_t number = 0;
  if (Query last = database_->query("SELECT max(number) FROM observations WHERE step = ? AND resource = ?",
                                    step, name_of(resource));
      last.next()) {
    number = last.integer() + 1;
  }
  database_->write("INSERT INTO observations VALUES (?, ?, ?, ?, ?, ?, ?, ?)", step, name_of(resource),
                   number, encode_features(observation.features), observation.amount, observation.lower_bound,
                   observation.seconds, observation.script);
  database_->write("DELETE FROM observations WHERE step = ? AND resource = ? AND number <= ?", step,
                   name_of(resource), number - static_cast<std::int64_t>(sizing::remembered));
}

std::vector<sizing::Observation> Store::observations(std::string_view step, sizing::Resource resource) {
  std::vector<sizing::Observation> all;
  for (Query row =
           database_->query("SELECT features, amount, is_lower_bound, seconds, script FROM observations "
                            "WHERE step = ? AND resource = ? ORDER BY number",
                            step, name_of(resource));
       row.next();) {
    all.push_back({decode_features(row.text()), row.real(), row.flag(), row.real(), row.bits()});
  }
  return all;
}

}  // namespace stint::store
