#include "schema.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <array>

#include "stint/base/text.hpp"
#include "stint/store/store.hpp"

namespace stint::store {
namespace {

// Digests and tokens are 64 bits, kept in SQLite's signed integers. Times are seconds since 1970.
constexpr const char* schema_1 = R"sql(
CREATE TABLE run (              -- One row: the latest run.
  number INTEGER NOT NULL, has_ended INTEGER NOT NULL, has_succeeded INTEGER NOT NULL,
  started_at REAL NOT NULL, executor TEXT NOT NULL, workflow TEXT NOT NULL,
  cancels_answered INTEGER NOT NULL, cancel_trouble TEXT NOT NULL);
INSERT INTO run VALUES (0, 1, 1, 0, '', '', 0, '');
CREATE TABLE overrides (file TEXT NOT NULL, text BLOB NOT NULL);
CREATE TABLE limits (name TEXT PRIMARY KEY, amount INTEGER NOT NULL);
CREATE TABLE cancellations (selector TEXT PRIMARY KEY);   -- An empty one is the whole run.
CREATE TABLE findings (tolerated_jobs INTEGER, polled_at REAL NOT NULL);   -- At most one row.
CREATE TABLE calls (run INTEGER, command TEXT, count INTEGER NOT NULL, PRIMARY KEY (run, command));
CREATE TABLE steps (
  position INTEGER PRIMARY KEY, name TEXT NOT NULL, open_loops INTEGER NOT NULL, tolerated INTEGER NOT NULL);

CREATE TABLE tasks (
  id TEXT NOT NULL UNIQUE,
  is_listed INTEGER NOT NULL DEFAULT 0,   -- It is part of the workflow as last run.
  state TEXT NOT NULL DEFAULT 'waiting', reason TEXT NOT NULL DEFAULT '', detail TEXT NOT NULL DEFAULT '',
  -- Its last success. `version` is null if there has been none.
  version INTEGER, script INTEGER, inputs INTEGER, upstream INTEGER, input_marks BLOB, run INTEGER,
  spoiled TEXT NOT NULL DEFAULT '',
  redo TEXT NOT NULL DEFAULT '',          -- Becomes `spoiled` when the next run begins.
  result BLOB);

CREATE TABLE batches (
  token INTEGER PRIMARY KEY, is_open INTEGER NOT NULL, step TEXT NOT NULL, script INTEGER NOT NULL,
  is_local INTEGER NOT NULL, jobs INTEGER NOT NULL, throttle INTEGER NOT NULL, job_id TEXT NOT NULL,
  cluster TEXT NOT NULL, submitted_at REAL NOT NULL, pending_reason TEXT NOT NULL,
  host_token INTEGER, host_element INTEGER, host_jobs INTEGER NOT NULL);
CREATE INDEX open_batches ON batches (token) WHERE is_open;
CREATE TABLE demands (token INTEGER, name TEXT, amount INTEGER NOT NULL, PRIMARY KEY (token, name));

CREATE TABLE attempts (
  id INTEGER PRIMARY KEY, run INTEGER NOT NULL, task TEXT NOT NULL,
  token INTEGER NOT NULL, element INTEGER NOT NULL, member INTEGER NOT NULL,
  mem_mib INTEGER, minutes INTEGER, cpus INTEGER, gpus INTEGER NOT NULL, partition_name TEXT NOT NULL,
  script INTEGER NOT NULL, inputs INTEGER NOT NULL, upstream INTEGER NOT NULL, input_marks BLOB NOT NULL,
  is_remake INTEGER NOT NULL, is_resumed INTEGER NOT NULL, shares_job INTEGER NOT NULL,
  why TEXT NOT NULL, sizing TEXT NOT NULL, mem_features TEXT NOT NULL, time_features TEXT NOT NULL,
  counts INTEGER NOT NULL DEFAULT 1, cancel_requested INTEGER NOT NULL DEFAULT 0,
  outcome TEXT, exit_status INTEGER, cause TEXT NOT NULL DEFAULT '',
  job_id TEXT NOT NULL DEFAULT '', host TEXT NOT NULL DEFAULT '',
  started_at REAL NOT NULL DEFAULT 0, wall REAL NOT NULL DEFAULT 0, cpu REAL NOT NULL DEFAULT 0,
  peak_bytes INTEGER, log_begin INTEGER NOT NULL DEFAULT 0, log_end INTEGER NOT NULL DEFAULT -1);
CREATE INDEX attempts_by_task ON attempts (task);
CREATE INDEX attempts_in_flight ON attempts (token) WHERE outcome IS NULL;

CREATE TABLE files (            -- What stint made, by its path from the workflow's folder.
  path TEXT PRIMARY KEY, task TEXT NOT NULL, size INTEGER NOT NULL, modified_ns INTEGER NOT NULL,
  is_deleted INTEGER NOT NULL, is_folder INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE unseen_files (
  task TEXT, path TEXT, size INTEGER NOT NULL, modified_ns INTEGER NOT NULL, PRIMARY KEY (task, path));

CREATE TABLE observations (     -- What `learn` learns from: the latest of each step and resource.
  step TEXT, resource TEXT, number INTEGER, features TEXT NOT NULL, amount REAL NOT NULL,
  is_lower_bound INTEGER NOT NULL, seconds REAL NOT NULL, script INTEGER NOT NULL,
  PRIMARY KEY (step, resource, number)) WITHOUT ROWID;
)sql";

// From the words that named a limit in schema 1 to LimitId::key.
#define STINT_LIMIT_KEY                                                                                  \
  "CASE WHEN name IN ('jobs', 'cpus', 'mem', 'gpus') THEN name WHEN name = 'CPUs of this machine' THEN " \
  "'machine:cpus' "                                                                                      \
  "WHEN name = 'memory of this machine' THEN 'machine:mem' "                                             \
  "WHEN name GLOB 'max_parallel of *' THEN 'step:' || substr(name, 17) ELSE 'pool:' || name END"

// Old records keep their digests. What they lack is filled in when each is next looked at.
constexpr const char* schema_2 = R"sql(
ALTER TABLE run ADD first_workflow TEXT NOT NULL DEFAULT '';   -- Its path when it first ran.
UPDATE run SET first_workflow = workflow;
ALTER TABLE run ADD tools TEXT NOT NULL DEFAULT '';
ALTER TABLE overrides ADD path TEXT NOT NULL DEFAULT '';       -- Where its file can be read again.
ALTER TABLE overrides ADD is_left_out INTEGER NOT NULL DEFAULT 0;   -- Only an earlier run had it.

ALTER TABLE tasks RENAME input_marks TO used;                  -- A list of graph::Input.
ALTER TABLE tasks ADD syntax INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD output_marks INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD invalidated INTEGER NOT NULL DEFAULT 0;  -- A graph::Invalidation.
ALTER TABLE tasks ADD invalidated_next INTEGER NOT NULL DEFAULT 0;   -- Takes its place in the next run.
UPDATE tasks SET used = NULL,
  invalidated = CASE spoiled
    WHEN '' THEN 0 WHEN 'another task has replaced its output' THEN 0 WHEN 'its last attempt did not succeed' THEN 3
    WHEN 'it wrote no result' THEN 5 WHEN 'its result was malformed' THEN 6 ELSE 2 END,
  invalidated_next = CASE redo WHEN '' THEN 0 WHEN 'it wrote no result' THEN 5 ELSE 6 END;
ALTER TABLE tasks DROP spoiled;
ALTER TABLE tasks DROP redo;

ALTER TABLE attempts RENAME input_marks TO used;
ALTER TABLE attempts ADD syntax INTEGER NOT NULL DEFAULT 0;
ALTER TABLE attempts ADD outputs BLOB;                         -- Their keys, while it is in flight.
ALTER TABLE attempts ADD moved BLOB;                           -- A sentence for each file that it set aside.
UPDATE attempts SET used = '' WHERE used != '';

ALTER TABLE files ADD origin INTEGER NOT NULL DEFAULT 0;       -- This and `is_deleted` are graph::MadeFile's.
ALTER TABLE files ADD stamp BLOB;
UPDATE files SET origin = 1 WHERE modified_ns = 0;
CREATE INDEX consumed_files ON files (task) WHERE is_deleted = 2;

ALTER TABLE attempts ADD sent_at REAL NOT NULL DEFAULT 0;
ALTER TABLE attempts ADD demand BLOB;                          -- While it is in flight.
ALTER TABLE attempts ADD evidence INTEGER NOT NULL DEFAULT 0;
ALTER TABLE attempts ADD cause_kind INTEGER NOT NULL DEFAULT 0;
ALTER TABLE attempts ADD log INTEGER NOT NULL DEFAULT 0;
UPDATE attempts SET sent_at = b.submitted_at, evidence = b.script,
  job_id = iif(attempts.job_id = '' AND b.host_jobs > 1, b.job_id || '_' || b.host_element, attempts.job_id)
  FROM batches b WHERE b.token = attempts.token;

ALTER TABLE batches RENAME TO submissions;
ALTER TABLE submissions RENAME is_local TO venue;
ALTER TABLE submissions DROP script;
ALTER TABLE submissions DROP host_token;
ALTER TABLE submissions DROP host_element;
ALTER TABLE submissions DROP host_jobs;
ALTER TABLE submissions ADD pool INTEGER NOT NULL DEFAULT 0;
ALTER TABLE submissions ADD is_parallel INTEGER NOT NULL DEFAULT 0;
CREATE TABLE workers (          -- Only those of a pool. Times are zero until they are known.
  token INTEGER, element INTEGER, cpus INTEGER NOT NULL, mem_mib INTEGER NOT NULL, gpus INTEGER NOT NULL,
  tasks_given INTEGER NOT NULL, job_id TEXT NOT NULL, host TEXT NOT NULL,
  started_at REAL NOT NULL, deadline REAL NOT NULL, ended_at REAL NOT NULL, PRIMARY KEY (token, element));
ALTER TABLE findings ADD environment INTEGER NOT NULL DEFAULT 0;
UPDATE limits SET name = )sql" STINT_LIMIT_KEY R"sql(;
UPDATE demands SET name = )sql" STINT_LIMIT_KEY R"sql(;

CREATE TABLE contents (marks INTEGER PRIMARY KEY, content INTEGER NOT NULL);
CREATE TABLE links (path TEXT, target TEXT, PRIMARY KEY (path, target)) WITHOUT ROWID;
CREATE INDEX links_by_target ON links (target);
CREATE TABLE working_files (
  path TEXT, step TEXT, run INTEGER NOT NULL, marks INTEGER NOT NULL, PRIMARY KEY (path, step)) WITHOUT ROWID;
CREATE TABLE side_files (path TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE asides (path TEXT PRIMARY KEY, marks INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE visits (path TEXT, attempt INTEGER, PRIMARY KEY (path, attempt)) WITHOUT ROWID;
CREATE TABLE changes (path TEXT, task TEXT, PRIMARY KEY (path, task)) WITHOUT ROWID;
)sql";

constexpr const char* schema_3 = R"sql(
ALTER TABLE run ADD folder TEXT NOT NULL DEFAULT '';           -- The project's, which `--workdir` may name.
ALTER TABLE run ADD first_folder TEXT NOT NULL DEFAULT '';     -- It takes over from `first_workflow`.
ALTER TABLE attempts ADD gres TEXT NOT NULL DEFAULT '';
ALTER TABLE attempts ADD gpu_type TEXT NOT NULL DEFAULT '';
ALTER TABLE tasks ADD content INTEGER NOT NULL DEFAULT 0;
ALTER TABLE attempts ADD is_restored INTEGER NOT NULL DEFAULT 0;
ALTER TABLE attempts ADD as_run BLOB;                          -- A graph::AsRun, which refers to `texts`.
ALTER TABLE attempts ADD result BLOB;                          -- Only once a later success has replaced it.
ALTER TABLE files ADD attempt INTEGER NOT NULL DEFAULT 0;
CREATE TABLE texts (digest INTEGER PRIMARY KEY, text BLOB NOT NULL);
CREATE TABLE skips (selector TEXT PRIMARY KEY) WITHOUT ROWID;   -- From `stint cancel --skip`.

ALTER TABLE attempts ADD sharing TEXT;                         -- What it takes of a memory pool and of GPUs.
ALTER TABLE attempts ADD gpu_features TEXT;
ALTER TABLE attempts ADD gpu_peak_mib INTEGER;
ALTER TABLE attempts ADD gpu_busy REAL;
ALTER TABLE attempts ADD gpu_size_mib INTEGER;                 -- Null unless its worker watched its GPUs.
ALTER TABLE workers ADD devices TEXT;                          -- Each GPU's room, and whether it is exclusive.

CREATE INDEX attempts_that_count ON attempts (task) WHERE counts AND outcome != 'ok';
CREATE INDEX tasks_to_redo ON tasks (invalidated_next) WHERE invalidated_next;
)sql";

/// Each takes a database from the version of its position to the next. A released one must never change.
constexpr std::array<const char*, schema_version> migrations{schema_1, schema_2, schema_3};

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
  for (auto next = static_cast<std::size_t>(version); next < migrations.size(); ++next)
    database.execute(migrations.at(next));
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
