// What is kept of outputs, and of the contents of inputs.
#include <limits>
#include <unordered_map>

#include "blobs.hpp"
#include "schema.hpp"
#include "stint/store/store.hpp"

namespace stint::store {
namespace {

using graph::MadeFile;
using graph::Visit;

/// The keys below a folder lie between these two, since `0` is the character after `/`.
std::pair<std::string, std::string> range_below(std::string_view key) {
  if (key == ".") return {"", "\xFF"};
  const std::string folder(key == "/" ? "" : key);
  return {folder + '/', folder + '0'};
}

std::vector<std::string> texts_from(Query& rows) {
  std::vector<std::string> texts;
  while (rows.next()) texts.push_back(rows.text());
  return texts;
}

}  // namespace

std::optional<MadeFile> Store::made(std::string_view key) {
  Query row = database_->query(
      "SELECT task, origin, is_deleted, size, modified_ns, is_folder, stamp, attempt FROM files WHERE path = "
      "?",
      key);
  if (!row.next()) return std::nullopt;
  return MadeFile{row.text(),
                  static_cast<MadeFile::Origin>(row.integer()),
                  static_cast<MadeFile::Deleted>(row.integer()),
                  {row.integer(), row.integer(), row.flag()},
                  decode_stamp(row.text()),
                  row.integer()};
}

std::vector<std::pair<std::string, std::string>> Store::made_within(std::string_view key, std::size_t limit) {
  const auto [first, end] = range_below(key);
  std::vector<std::pair<std::string, std::string>> found;
  for (Query row = database_->query("SELECT path, task FROM files WHERE path > ? AND path < ?", first, end);
       found.size() < limit && row.next();) {
    std::string path = row.text();
    if (key != "." || !path.starts_with('/')) found.emplace_back(std::move(path), row.text());
  }
  return found;
}

void Store::put_file(std::string_view key, const MadeFile& file) {
  database_->write(
      "REPLACE INTO files (path, task, origin, is_deleted, size, modified_ns, is_folder, stamp, attempt) "
      "VALUES (?, ?, "
      "?, ?, ?, ?, ?, ?, ?)",
      key, file.task, static_cast<int>(file.origin), static_cast<int>(file.deleted), file.brief.size,
      file.brief.modified_ns, file.brief.is_folder, Blob{encode(file.stamp)}, file.attempt);
  if (file.is_deleted()) database_->write("DELETE FROM links WHERE path = ?", key);
}

void Store::record_file(std::string_view key, const MadeFile& file,
                        const std::vector<std::string>& link_targets) {
  put_file(key, file);
  if (file.brief.is_folder && file.origin != MadeFile::Origin::unfinished) {
    // What others had put in the old folder went with it.
    const auto [first, end] = range_below(key);
    database_->write("DELETE FROM files WHERE path > ? AND path < ? AND task != ?", first, end, file.task);
  }
  if (file.origin != MadeFile::Origin::unfinished)
    database_->write("DELETE FROM asides WHERE path IN (?, ?)", aside_path(key, Aside::old),
                     aside_path(key, Aside::failed));
  database_->write("DELETE FROM changes WHERE path = ?", key);
  database_->write("DELETE FROM links WHERE path = ?", key);
  for (const std::string& target : link_targets)
    database_->write("REPLACE INTO links VALUES (?, ?)", key, target);
  if (file.brief.is_folder) close_visits(key);
}

std::vector<std::string> Store::unfinished_files() {
  Query rows = database_->query("SELECT path FROM files WHERE origin = ?",
                                static_cast<int>(MadeFile::Origin::unfinished));
  return texts_from(rows);
}

std::vector<std::string> Store::makers_of_consumed_files() {
  Query rows = database_->query("SELECT task FROM files WHERE is_deleted = 2");
  return texts_from(rows);
}

bool Store::is_linked_to(std::string_view key) {
  const auto [first, end] = range_below(key);
  if (database_
          ->query("SELECT 1 FROM links WHERE target > ?1 AND target < ?2 AND path != ?3", first, end, key)
          .next())
    return true;
  for (std::string_view around = key; around != "." && around != "/"; around = parent_of(around)) {
    if (database_->query("SELECT 1 FROM links WHERE target = ? AND path != ?", around, key).next())
      return true;
  }
  return false;
}

std::vector<std::string> Store::link_targets(std::string_view key) {
  Query rows = database_->query("SELECT target FROM links WHERE path = ?", key);
  return texts_from(rows);
}

std::optional<Digest> Store::content_of(Digest marks) {
  Query row = database_->query("SELECT content FROM contents WHERE marks = ?", marks);
  return row.next() ? std::optional(row.bits()) : std::nullopt;
}

void Store::put_content(KnownContent known) {
  if (known.content == 0) {
    database_->write("DELETE FROM contents WHERE marks = ?", known.marks);
  } else {
    database_->write("INSERT OR IGNORE INTO contents VALUES (?, ?)", known.marks, known.content);
  }
}

std::optional<graph::WorkingFile> Store::working_file(std::string_view step, std::string_view key) {
  // Tasks plainly write a file that has changed under those of two steps.
  Query row = database_->query(
      "SELECT iif(EXISTS (SELECT 1 FROM working_files WHERE path = ?1 AND step NOT IN (?2, '')), 0, marks), "
      "run = ?3 "
      "FROM working_files WHERE path = ?1 AND step = ?2",
      key, step, run_number_);
  return row.next() ? std::optional(graph::WorkingFile{row.bits(), row.flag()}) : std::nullopt;
}

void Store::put_working_file(std::string_view step, std::string_view key, Digest marks) {
  database_->write("REPLACE INTO working_files VALUES (?, ?, ?, ?)", key, step, run_number_, marks);
}

void Store::expire_working_file(std::string_view step, std::string_view key) {
  database_->write("DELETE FROM working_files WHERE path = ? AND step = ? AND (run < ? OR marks != 0)", key,
                   step, run_number_);
}

std::vector<std::string> Store::side_files_within(std::string_view key) {
  const auto [first, end] = range_below(key);
  Query rows = database_->query("SELECT path FROM side_files WHERE path > ? AND path < ?", first, end);
  return texts_from(rows);
}

bool Store::put_side_file(std::string_view key) {
  return database_->write("INSERT OR IGNORE INTO side_files VALUES (?)", key) > 0;
}

Digest Store::marks_of_aside(std::string_view key) {
  Query row = database_->query("SELECT marks FROM asides WHERE path = ?", key);
  return row.next() ? row.bits() : 0;
}

void Store::put_aside(std::string_view key, Digest marks) {
  database_->write("REPLACE INTO asides VALUES (?, ?)", key, marks);
}

std::vector<Visit> Store::visits(std::string_view key) {
  std::vector<Visit> found;
  for (Query row = database_->query(
           "SELECT a.task, a.outcome IS NULL, a.log_end < 0, max(a.started_at, a.sent_at * "
           "(a.started_at = 0)), a.wall "
           "FROM visits v JOIN attempts a ON a.id = v.attempt WHERE v.path = ? "
           "AND (a.started_at > 0 OR a.outcome IS NULL OR a.outcome NOT IN ('rejected', 'cancelled'))",
           key);
       row.next();) {
    Visit& visit = found.emplace_back(Visit{row.text()});
    const bool is_running = row.flag();
    const bool was_silent = row.flag();
    visit.state = is_running   ? Visit::State::running
                  : was_silent ? Visit::State::killed
                               : Visit::State::ended;
    visit.begin = row.real();
    visit.end = visit.begin + row.real();
  }
  return found;
}

bool Store::has_visited(std::string_view task, std::string_view key) {
  return database_
      ->query("SELECT 1 FROM attempts a JOIN visits v ON v.path = ? AND v.attempt = a.id WHERE a.task = ?",
              key, task)
      .next();
}

std::vector<std::string> Store::visited_folders() {
  Query rows = database_->query("SELECT DISTINCT path FROM visits");
  return texts_from(rows);
}

void Store::close_visits(std::string_view key) {
  database_->write(
      "DELETE FROM visits WHERE path = ? AND NOT EXISTS (SELECT 1 FROM attempts WHERE id = attempt AND "
      "outcome IS NULL)",
      key);
}

bool Store::has_changed(std::string_view task, std::string_view key) {
  return database_->query("SELECT 1 FROM changes WHERE path = ? AND task = ?", key, task).next();
}

void Store::put_change(std::string_view task, std::string_view key) {
  database_->write("REPLACE INTO changes VALUES (?, ?)", key, task);
}

void Store::separate_from_original(const std::string& workflow, const std::string& project,
                                   const std::function<bool(std::string_view folder)>& is_shared) {
  // The original's jobs are the original's. What they had written so far was copied along.
  for (controller::OpenSubmission& open : open_submissions()) {
    for (controller::Attempt& attempt : open.attempts) {
      for (const std::string& key : attempt.outputs) {
        if (!made(key)) put_file(key, {attempt.task, MadeFile::Origin::unfinished});
      }
      invalidate(attempt.task, graph::Invalidation::copied_in_flight);
      put_task({attempt.task, TaskState::waiting});
      drop_attempt(attempt);
    }
    close_submission(open.submission.token);
  }
  std::vector<std::string> shared;
  std::unordered_map<std::string, bool> folders;
  for (Query row = database_->query("SELECT path FROM files"); row.next();) {
    std::string key = row.text();
    const auto [folder, is_new] = folders.try_emplace(std::string(parent_of(key)));
    if (is_new) folder->second = is_shared(folder->first);
    if (folder->second) shared.push_back(std::move(key));
  }
  for (const std::string& key : shared)
    database_->write("UPDATE files SET origin = ? WHERE path = ?", static_cast<int>(MadeFile::Origin::user),
                     key);
  database_->write("UPDATE run SET workflow = ?, folder = ?", workflow, project);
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

}  // namespace stint::store
