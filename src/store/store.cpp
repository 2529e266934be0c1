// Opening and committing, and what is kept of tasks and their files.
#include "stint/store/store.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "schema.hpp"
#include "stint/base/text.hpp"

namespace stint::store {
namespace {

std::string_view name_of(sizing::Resource resource) {
  return resource == sizing::Resource::memory ? "memory" : "time";
}

/// In the `spoiled` column, for Completion::was_overwritten.
constexpr std::string_view overwritten = "another task has replaced its output";

/// Takes the paths from `first` up to `end` away from the tasks that made them, except for `writer`.
void disown(Database& database, std::string_view first, std::string_view end, std::string_view writer) {
  std::vector<std::string> makers;
  for (Query row = database.query(
           "SELECT DISTINCT task FROM files WHERE path >= ? AND path < ? AND task NOT IN ('', ?)", first, end,
           writer);
       row.next();) {
    makers.push_back(row.text());
  }
  if (makers.empty()) return;
  for (const std::string& maker : makers)
    database.write("UPDATE tasks SET spoiled = ? WHERE id = ? AND spoiled = ''", overwritten, maker);
  database.write("UPDATE files SET task = '' WHERE path >= ? AND path < ? AND task != ?", first, end, writer);
}

}  // namespace

Store::Store(std::unique_ptr<Database> database, std::function<void()> before_commit)
    : database_(std::move(database)),
      before_commit_(std::move(before_commit)),
      is_snapshot_(!before_commit_) {
  prepare_schema(*database_, !is_snapshot_);
  run_number_ = run().number;
}

Store::~Store() = default;

std::unique_ptr<Store> Store::open(const protocol::Layout& layout, std::function<void()> before_commit) {
  // Starting afresh here would forget what is finished, and then overwrite the one copy that knows.
  if (stamp_of(layout.database()).value_or(FileStamp()).size == 0 && stamp_of(layout.snapshot())) {
    throw Error(fmt::format("`{}` is damaged: it is missing or empty", display_path(layout.database())),
                hint_to_restore(layout.database()));
  }
  return std::unique_ptr<Store>(new Store(std::make_unique<Database>(layout.database(), Database::Mode::own),
                                          std::move(before_commit)));
}

std::unique_ptr<Store> Store::open_snapshot(const protocol::Layout& layout) {
  if (!fresh_stamp_of(layout.snapshot())) return nullptr;
  return std::unique_ptr<Store>(
      new Store(std::make_unique<Database>(layout.snapshot(), Database::Mode::snapshot), nullptr));
}

std::unique_ptr<Store> Store::in_memory(std::function<void()> before_commit) {
  return std::unique_ptr<Store>(
      new Store(std::make_unique<Database>("memory", Database::Mode::memory), std::move(before_commit)));
}

void Store::publish(const protocol::Layout& layout) {
  const std::string draft = layout.snapshot() + ".new";
  remove_tree(draft);
  try {
    database_->copy_to(draft);
    if (std::rename(draft.c_str(), layout.snapshot().c_str()) != 0)
      throw_system_error("write", layout.snapshot());
  } catch (const Error&) {
    try_remove_tree(draft);
    throw;
  }
}

bool Store::has_changes() const { return database_->in_transaction(); }

void Store::commit() {
  before_commit_();
  if (!has_changes()) return;
  database_->query("COMMIT").next();
  ++commits_;
}

void Store::roll_back() {
  if (has_changes()) database_->execute("ROLLBACK");
}

void Store::put_task(const controller::TaskRow& row) {
  if (tasks_put_) tasks_put_->push_back(digest_of(row.id));
  database_->write(
      "INSERT INTO tasks (id, is_listed, state, reason, detail) VALUES (?1, 1, ?2, ?3, ?4) ON CONFLICT (id) "
      "DO UPDATE "
      "SET is_listed = 1, state = ?2, reason = ?3, detail = ?4 WHERE NOT is_listed OR state != ?2 OR reason "
      "!= ?3 OR detail != ?4",
      row.id, stint::name_of(row.state), row.reason, row.detail);
}

void Store::unlist_other_tasks() {
  std::vector<Digest> put = std::move(*tasks_put_);
  tasks_put_.reset();
  std::sort(put.begin(), put.end());
  std::vector<std::int64_t> others;
  for (Query row = database_->query("SELECT id, rowid FROM tasks WHERE is_listed"); row.next();) {
    if (!std::binary_search(put.begin(), put.end(), digest_of(row.text()))) others.push_back(row.integer());
  }
  for (const std::int64_t other : others)
    database_->write("UPDATE tasks SET is_listed = 0 WHERE rowid = ?", other);
}

std::optional<graph::Completion> Store::completion(std::string_view task) {
  Query row = database_->query(
      "SELECT script, inputs, upstream, input_marks, version, spoiled, redo, run, result IS NOT NULL FROM "
      "tasks "
      "WHERE id = ? AND version IS NOT NULL",
      task);
  if (!row.next()) return std::nullopt;
  graph::Completion found{{row.bits(), row.bits(), row.bits(), row.text()}, row.bits(), row.text()};
  found.was_overwritten = found.spoiled == overwritten;
  if (found.was_overwritten) found.spoiled.clear();
  // A snapshot is read to tell what the next run would do.
  if (std::string redo = row.text(); is_snapshot_ && found.spoiled.empty()) found.spoiled = std::move(redo);
  found.is_from_this_run = row.integer() == run_number_ && continues_run_;
  found.has_result = row.flag();
  return found;
}

std::optional<std::string> Store::result(std::string_view task) {
  Query row = database_->query("SELECT result FROM tasks WHERE id = ?", task);
  return row.next() ? row.optional_text() : std::nullopt;
}

void Store::complete(std::string_view task, const graph::Completion& completion,
                     const std::optional<std::string>& result) {
  const graph::Fingerprint& print = completion.fingerprint;
  database_->write(
      "INSERT INTO tasks (id, version, script, inputs, upstream, input_marks, run, result) VALUES (?1, ?2, "
      "?3, ?4, ?5, ?6, ?7, ?8) "
      "ON CONFLICT (id) DO UPDATE SET version = ?2, script = ?3, inputs = ?4, upstream = ?5, input_marks = "
      "?6, run = ?7, "
      "result = ?8, spoiled = '', redo = ''",
      task, completion.version, print.script, print.inputs, print.upstream, Blob{print.input_marks},
      run_number_, result ? std::optional(Blob{*result}) : std::nullopt);
  database_->write("UPDATE attempts SET counts = 0 WHERE task = ? AND counts AND outcome != 'ok'", task);
}

void Store::spoil(std::string_view task, std::string_view why) {
  database_->write("UPDATE tasks SET spoiled = ? WHERE id = ?", why, task);
}
void Store::redo_next_run(std::string_view task, std::string_view why) {
  database_->write("UPDATE tasks SET redo = ? WHERE id = ?", why, task);
}

std::optional<graph::MadeFile> Store::made(std::string_view key) {
  Query row = database_->query(
      "SELECT size, modified_ns, is_deleted, task, is_folder FROM files WHERE path = ?", key);
  return row.next() ? std::optional(
                          graph::MadeFile{row.integer(), row.integer(), row.flag(), row.text(), row.flag()})
                    : std::nullopt;
}

void Store::record_file(std::string_view key, std::string_view task, const FileStamp& stamp) {
  // In byte order, `0` follows `/`, and \1 is the least that can follow a name.
  disown(*database_, std::string(key) + '/', std::string(key) + '0', task);
  for (std::string_view path = key; path != "." && path != "/"; path = parent_of(path))
    disown(*database_, path, std::string(path) + '\1', task);
  database_->write("REPLACE INTO files VALUES (?, ?, ?, ?, 0, ?)", key, task, stamp.size, stamp.modified_ns,
                   stamp.is_folder);
}

void Store::record_deletion(std::string_view key, std::int64_t size) {
  database_->write("UPDATE files SET is_deleted = 1, size = ? WHERE path = ?", size, key);
}

void Store::put_unseen(const controller::UnseenOutputs& outputs) {
  database_->write("DELETE FROM unseen_files WHERE task = ?", outputs.task);
  for (const protocol::MadeFile& file : outputs.files) {
    database_->write("REPLACE INTO unseen_files VALUES (?, ?, ?, ?)", outputs.task, file.path,
                     file.stamp.size, file.stamp.modified_ns);
  }
}

std::vector<controller::UnseenOutputs> Store::unseen() {
  std::vector<controller::UnseenOutputs> all;
  for (Query row = database_->query("SELECT task, path, size, modified_ns FROM unseen_files ORDER BY task");
       row.next();) {
    if (std::string task = row.text(); all.empty() || all.back().task != task)
      all.push_back({std::move(task)});
    all.back().files.push_back({row.text(), {row.integer(), row.integer()}});
  }
  return all;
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
