// What is kept of the run as a whole.
#include <sqlite3.h>

#include <limits>
#include "schema.hpp"
#include "stint/base/files.hpp"
#include "stint/store/store.hpp"

namespace stint::store {

Run Store::run() {
  Query row = database_->query(
      "SELECT number, has_ended, has_succeeded, started_at, executor, workflow, cancels_answered, "
      "cancel_trouble, folder, first_folder, first_workflow, tools FROM run");
  if (!row.next()) database_->fail(SQLITE_CORRUPT);
  Run found{row.integer(), row.flag(),    row.flag(), row.real(), workflow::parse_executor(row.text()),
            row.text(),    row.integer(), row.text()};
  found.folder = row.text();
  found.first_folder = row.text();
  // Schemas 1 and 2 knew only projects in their workflow's folder.
  const std::string first_workflow = row.text();
  if (found.folder.empty() && !found.workflow.empty()) found.folder = parent_of(found.workflow);
  if (found.first_folder.empty() && !first_workflow.empty()) found.first_folder = parent_of(first_workflow);
  found.tools = row.text();
  for (Query setting = database_->query("SELECT is_left_out, file, text, path FROM overrides ORDER BY rowid");
       setting.next();) {
    std::vector<workflow::Override>& list = setting.flag() ? found.left_out : found.overrides;
    list.push_back({setting.text(), setting.text(), setting.text()});
  }
  return found;
}

bool Store::begin_run(const Run& given, bool continues) {
  const Run last = run();
  continues_run_ = continues && !last.has_succeeded;
  const bool is_new = last.has_ended && !continues_run_;
  run_number_ = last.number + (is_new ? 1 : 0);
  database_->write(
      "UPDATE run SET number = ?, has_ended = 0, has_succeeded = 0, started_at = ?, executor = ?, workflow = "
      "?",
      run_number_, is_new ? given.started_at : last.started_at,
      given.executor ? word_for(*given.executor) : "", given.workflow);
  database_->write("UPDATE run SET folder = ?, first_folder = ?", given.folder,
                   last.first_folder.empty() ? given.folder : last.first_folder);
  if (given.overrides != last.overrides || given.left_out != last.left_out) {
    database_->write("DELETE FROM overrides");
    for (const bool is_left_out : {true, false}) {
      for (const workflow::Override& setting : is_left_out ? given.left_out : given.overrides)
        database_->write("INSERT INTO overrides VALUES (?, ?, ?, ?)", setting.file, Blob{setting.text},
                         setting.path, is_left_out);
    }
  }
  if (!continues_run_) {
    database_->write("UPDATE run SET tools = ?", given.tools);
    database_->write("DELETE FROM cancellations");
    database_->write("DELETE FROM findings");
    database_->write(
        "UPDATE attempts SET counts = 0 WHERE counts AND outcome != 'ok' AND (outcome = 'cancelled' OR "
        "task IN (SELECT id FROM tasks WHERE state IN ('failed', 'cancelled')))");
    database_->write(
        "UPDATE tasks SET invalidated = invalidated_next, invalidated_next = 0 WHERE invalidated_next");
  }
  load_listed();
  return continues_run_;
}

void Store::end_run(bool has_succeeded) {
  database_->write("UPDATE run SET has_ended = 1, has_succeeded = ?", has_succeeded);
  database_->write("DELETE FROM limits");
}

void Store::forget_left_out_parameters() { database_->write("DELETE FROM overrides WHERE is_left_out"); }

void Store::put_step(std::size_t position, std::string_view name, const graph::StepCounts& counts) {
  database_->write("REPLACE INTO steps VALUES (?, ?, ?, ?)", position, name, counts.open_loops,
                   counts.tolerated);
}

void Store::keep_steps(std::size_t count) {
  database_->write("DELETE FROM steps WHERE position >= ?", count);
}

void Store::put_limit(const LimitId& limit, std::int64_t amount) {
  database_->write("REPLACE INTO limits VALUES (?, ?)", limit.key(), amount);
}

LimitAmounts Store::changed_limits() {
  LimitAmounts limits;
  for (Query row = database_->query("SELECT name, amount FROM limits"); row.next();)
    limits.insert({LimitId::from_key(row.text()), row.integer()});
  return limits;
}

void Store::put_findings(const controller::Findings& findings) {
  database_->write(
      "REPLACE INTO findings (rowid, tolerated_jobs, polled_at, environment) VALUES (1, ?, ?, ?)",
      findings.tolerated_jobs, findings.polled_at, findings.environment);
}

controller::Findings Store::findings() {
  Query row = database_->query("SELECT tolerated_jobs, polled_at, environment FROM findings");
  return row.next() ? controller::Findings{row.optional_integer(), row.real(), row.bits()}
                    : controller::Findings();
}

void Store::add_calls(const protocol::CallCounts& calls) {
  for (const auto& [command, count] : calls) {
    database_->write(
        "INSERT INTO calls VALUES (?1, ?2, ?3) ON CONFLICT (run, command) DO UPDATE SET count = count + ?3",
        run_number_, command, count);
  }
}

std::vector<std::string> Store::skipped() {
  std::vector<std::string> selectors;
  for (Query row = database_->query("SELECT selector FROM skips"); row.next();)
    selectors.push_back(row.text());
  return selectors;
}

void Store::put_cancellation(const protocol::CancelRequest& request) {
  if (request.skips) {
    has_skips_ = true;
    for (const std::string& selector : request.selectors) {
      database_->write("REPLACE INTO skips VALUES (?)", selector);
      database_->write(
          "UPDATE tasks SET state = 'skipped', reason = ?, detail = '' WHERE id = ? AND state IN ('waiting', "
          "'failed', 'cancelled')",
          graph::skipped_by_user, selector);
    }
    return;
  }
  for (const std::string& selector :
       request.selectors.empty() ? std::vector<std::string>(1) : request.selectors)
    database_->write("REPLACE INTO cancellations VALUES (?)", selector);
}

std::optional<protocol::CancelRequest> Store::cancellation() {
  protocol::CancelRequest all;
  for (Query row = database_->query("SELECT selector FROM cancellations ORDER BY selector"); row.next();)
    all.selectors.push_back(row.text());
  if (all.selectors.empty()) return std::nullopt;
  if (all.selectors.front().empty()) all.selectors.clear();
  return all;
}

void Store::answer_cancel(std::string_view trouble) {
  database_->write("UPDATE run SET cancels_answered = cancels_answered + 1, cancel_trouble = ?", trouble);
}

void Store::clean(bool everything) {
  std::vector<std::string> unlisted;
  for (Query row = database_->query("SELECT id FROM tasks WHERE NOT is_listed"); row.next();)
    unlisted.push_back(row.text());
  for (const std::string& task : unlisted) keep_superseded(task, std::numeric_limits<std::int64_t>::max());
  if (everything) database_->write("UPDATE files SET attempt = 0");
  database_->write("DELETE FROM tasks WHERE ? OR NOT is_listed", everything);
  database_->write(
      "DELETE FROM attempts WHERE (id NOT IN (SELECT max(id) FROM attempts GROUP BY task) OR task NOT IN "
      "(SELECT id FROM tasks)) AND id NOT IN (SELECT attempt FROM files)");
  forget_unused_texts();
  database_->write("DELETE FROM submissions WHERE token NOT IN (SELECT token FROM attempts)");
  database_->write("DELETE FROM workers WHERE token NOT IN (SELECT token FROM submissions)");
  database_->write("DELETE FROM visits WHERE attempt NOT IN (SELECT id FROM attempts)");
  if (everything) {
    database_->write("DELETE FROM contents");
    database_->write("DELETE FROM steps");
    database_->write("DELETE FROM skips");
    end_run(true);
  }
  commit();
  database_->execute("VACUUM");
}

}  // namespace stint::store
