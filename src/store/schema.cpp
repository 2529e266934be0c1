#include "schema.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include "migrations.hpp"
#include "stint/base/text.hpp"
#include "stint/store/store.hpp"

namespace stint::store {
namespace {

// Digests and tokens are 64 bits, kept in SQLite's signed integers. Times are seconds since 1970.
// A change here needs a new version, and its step in migrations.cpp.
constexpr const char* tables = R"sql(
CREATE TABLE run (              -- One row: the latest run.
  number INTEGER NOT NULL, has_ended INTEGER NOT NULL, has_succeeded INTEGER NOT NULL,
  started_at REAL NOT NULL, executor TEXT NOT NULL, workflow TEXT NOT NULL,
  cancels_answered INTEGER NOT NULL, cancel_trouble TEXT NOT NULL,
  first_workflow TEXT NOT NULL DEFAULT '',   -- Its path when it first ran.
  tools TEXT NOT NULL DEFAULT '',
  folder TEXT NOT NULL DEFAULT '',           -- The project's, which `--workdir` may name.
  first_folder TEXT NOT NULL DEFAULT '');    -- It takes over from `first_workflow`.
INSERT INTO run VALUES (0, 1, 1, 0, '', '', 0, '', '', '', '', '');
CREATE TABLE overrides (
  file TEXT NOT NULL, text BLOB NOT NULL,
  path TEXT NOT NULL DEFAULT '',             -- Where its file can be read again.
  is_left_out INTEGER NOT NULL DEFAULT 0);   -- Only an earlier run had it.
CREATE TABLE limits (name TEXT PRIMARY KEY, amount INTEGER NOT NULL);
CREATE TABLE cancellations (selector TEXT PRIMARY KEY);         -- An empty one is the whole run.
CREATE TABLE skips (selector TEXT PRIMARY KEY) WITHOUT ROWID;   -- From `stint cancel --skip`.
CREATE TABLE findings (         -- At most one row.
  tolerated_jobs INTEGER, polled_at REAL NOT NULL, environment INTEGER NOT NULL DEFAULT 0);
CREATE TABLE calls (run INTEGER, command TEXT, count INTEGER NOT NULL, PRIMARY KEY (run, command));
CREATE TABLE steps (
  position INTEGER PRIMARY KEY, name TEXT NOT NULL, open_loops INTEGER NOT NULL, tolerated INTEGER NOT NULL);

CREATE TABLE tasks (
  id TEXT NOT NULL UNIQUE,
  is_listed INTEGER NOT NULL DEFAULT 0,          -- It is part of the workflow as last run.
  state TEXT NOT NULL DEFAULT 'waiting', reason TEXT NOT NULL DEFAULT '', detail TEXT NOT NULL DEFAULT '',
  -- Its last success. `version` is null if there has been none.
  version INTEGER, script INTEGER, inputs INTEGER, upstream INTEGER,
  used BLOB,                                     -- A list of graph::Input.
  run INTEGER, result BLOB, syntax INTEGER NOT NULL DEFAULT 0, output_marks INTEGER NOT NULL DEFAULT 0,
  invalidated INTEGER NOT NULL DEFAULT 0,        -- A graph::Invalidation.
  invalidated_next INTEGER NOT NULL DEFAULT 0,   -- Takes its place in the next run.
  content INTEGER NOT NULL DEFAULT 0);
CREATE INDEX tasks_to_redo ON tasks (invalidated_next) WHERE invalidated_next;

CREATE TABLE submissions (
  token INTEGER PRIMARY KEY, is_open INTEGER NOT NULL, step TEXT NOT NULL, venue INTEGER NOT NULL,
  jobs INTEGER NOT NULL, throttle INTEGER NOT NULL, job_id TEXT NOT NULL, cluster TEXT NOT NULL,
  submitted_at REAL NOT NULL, pending_reason TEXT NOT NULL,
  pool INTEGER NOT NULL DEFAULT 0, is_parallel INTEGER NOT NULL DEFAULT 0);
CREATE INDEX open_batches ON submissions (token) WHERE is_open;
CREATE TABLE demands (token INTEGER, name TEXT, amount INTEGER NOT NULL, PRIMARY KEY (token, name));
CREATE TABLE workers (          -- Only those of a pool. Times are zero until they are known.
  token INTEGER, element INTEGER, cpus INTEGER NOT NULL, mem_mib INTEGER NOT NULL, gpus INTEGER NOT NULL,
  tasks_given INTEGER NOT NULL, job_id TEXT NOT NULL, host TEXT NOT NULL,
  started_at REAL NOT NULL, deadline REAL NOT NULL, ended_at REAL NOT NULL,
  devices TEXT,                 -- Each GPU's room, and whether it is exclusive.
  PRIMARY KEY (token, element));

CREATE TABLE attempts (
  id INTEGER PRIMARY KEY, run INTEGER NOT NULL, task TEXT NOT NULL,
  token INTEGER NOT NULL, element INTEGER NOT NULL, member INTEGER NOT NULL,
  mem_mib INTEGER, minutes INTEGER, cpus INTEGER, gpus INTEGER NOT NULL, partition_name TEXT NOT NULL,
  script INTEGER NOT NULL, inputs INTEGER NOT NULL, upstream INTEGER NOT NULL, used BLOB NOT NULL,
  is_remake INTEGER NOT NULL, is_resumed INTEGER NOT NULL, shares_job INTEGER NOT NULL,
  why TEXT NOT NULL, sizing TEXT NOT NULL, mem_features TEXT NOT NULL, time_features TEXT NOT NULL,
  counts INTEGER NOT NULL DEFAULT 1, cancel_requested INTEGER NOT NULL DEFAULT 0,
  outcome TEXT, exit_status INTEGER, cause TEXT NOT NULL DEFAULT '',
  job_id TEXT NOT NULL DEFAULT '', host TEXT NOT NULL DEFAULT '',
  started_at REAL NOT NULL DEFAULT 0, wall REAL NOT NULL DEFAULT 0, cpu REAL NOT NULL DEFAULT 0,
  peak_bytes INTEGER, log_begin INTEGER NOT NULL DEFAULT 0, log_end INTEGER NOT NULL DEFAULT -1,
  syntax INTEGER NOT NULL DEFAULT 0,
  outputs BLOB,                 -- Their keys, while it is in flight.
  moved BLOB,                   -- A sentence for each file that it set aside.
  sent_at REAL NOT NULL DEFAULT 0,
  demand BLOB,                  -- While it is in flight.
  evidence INTEGER NOT NULL DEFAULT 0, cause_kind INTEGER NOT NULL DEFAULT 0, log INTEGER NOT NULL DEFAULT 0,
  gres TEXT NOT NULL DEFAULT '', gpu_type TEXT NOT NULL DEFAULT '', is_restored INTEGER NOT NULL DEFAULT 0,
  as_run BLOB,                  -- A graph::AsRun, which refers to `texts`.
  result BLOB,                  -- Only once a later success has replaced it.
  sharing TEXT,                 -- What it takes of a memory pool and of GPUs.
  gpu_features TEXT, gpu_peak_mib INTEGER, gpu_busy REAL,
  gpu_size_mib INTEGER);        -- Null unless its worker watched its GPUs.
CREATE INDEX attempts_by_task ON attempts (task);
CREATE INDEX attempts_in_flight ON attempts (token) WHERE outcome IS NULL;
CREATE INDEX attempts_that_count ON attempts (task) WHERE counts AND outcome != 'ok';
CREATE TABLE texts (digest INTEGER PRIMARY KEY, text BLOB NOT NULL);

CREATE TABLE files (            -- What stint made, by its path from the workflow's folder.
  path TEXT PRIMARY KEY, task TEXT NOT NULL, size INTEGER NOT NULL, modified_ns INTEGER NOT NULL,
  is_deleted INTEGER NOT NULL, is_folder INTEGER NOT NULL,
  origin INTEGER NOT NULL DEFAULT 0,   -- This and `is_deleted` are graph::MadeFile's.
  stamp BLOB, attempt INTEGER NOT NULL DEFAULT 0) WITHOUT ROWID;
CREATE INDEX consumed_files ON files (task) WHERE is_deleted = 2;
CREATE TABLE unseen_files (
  task TEXT, path TEXT, size INTEGER NOT NULL, modified_ns INTEGER NOT NULL, PRIMARY KEY (task, path));
CREATE TABLE contents (marks INTEGER PRIMARY KEY, content INTEGER NOT NULL);
CREATE TABLE links (path TEXT, target TEXT, PRIMARY KEY (path, target)) WITHOUT ROWID;
CREATE INDEX links_by_target ON links (target);
CREATE TABLE working_files (
  path TEXT, step TEXT, run INTEGER NOT NULL, marks INTEGER NOT NULL, PRIMARY KEY (path, step)) WITHOUT ROWID;
CREATE TABLE side_files (path TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE asides (path TEXT PRIMARY KEY, marks INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE visits (path TEXT, attempt INTEGER, PRIMARY KEY (path, attempt)) WITHOUT ROWID;
CREATE TABLE changes (path TEXT, task TEXT, PRIMARY KEY (path, task)) WITHOUT ROWID;

CREATE TABLE observations (     -- What `learn` learns from: the latest of each step and resource.
  step TEXT, resource TEXT, number INTEGER, features TEXT NOT NULL, amount REAL NOT NULL,
  is_lower_bound INTEGER NOT NULL, seconds REAL NOT NULL, script INTEGER NOT NULL,
  PRIMARY KEY (step, resource, number)) WITHOUT ROWID;
)sql";

std::int64_t integer_from(Database& database, const char* sql) {
  Query row = database.query(sql);
  return row.next() ? row.integer() : 0;
}

}  // namespace

void prepare_schema(Database& database, bool may_write) {
  const std::int64_t version = integer_from(database, "PRAGMA user_version");
  if (version > schema_version) {
    throw Error(fmt::format("the state folder `{}` was written by a newer stint: its format is version {}, "
                            "and this stint reads up to {}",
                            display_path(parent_of(database.path())), version, schema_version),
                "use the newer stint, or another `--state-dir`");
  }
  if (version < 0 ||
      (version == 0 && (!may_write || integer_from(database, "SELECT count(*) FROM sqlite_master") > 0)))
    database.fail(SQLITE_NOTADB);
  // Before the first commit, since damage found halfway through a run would leave its jobs untracked.
  if (may_write) database.begin_check();
  if (version == schema_version) return;
  database.require_sound();
  if (version == 1 && may_write &&
      integer_from(database, "SELECT count(*) FROM batches WHERE is_open AND host_token NOT NULL") > 0) {
    throw Error("an earlier stint left a task in flight in a job with `reuse`, which only it can follow",
                fmt::format("let its copy in `{}/bin` finish the run, or cancel it",
                            display_path(parent_of(database.path()))));
  }
  // One transaction, so that an interruption leaves the old version whole.
  database.begin();
  version == 0 ? database.execute(tables) : migrate(database, static_cast<int>(version));
  database.execute(fmt::format("PRAGMA user_version = {}; COMMIT", schema_version));
}

std::string encode_features(const std::vector<double>& features) {
  std::string text;
  for (const double feature : features) text += fmt::format("{}{}", text.empty() ? "" : " ", feature);
  return text;
}

std::vector<double> decode_features(std::string_view text) {
  std::vector<double> features;
  if (text.empty()) return features;
  for (const std::string_view word : split(text, ' ')) features.push_back(parse_number(word).value_or(0));
  return features;
}

}  // namespace stint::store
