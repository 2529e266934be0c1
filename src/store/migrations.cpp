#include "migrations.hpp"

#include <array>

#include "stint/store/store.hpp"

namespace stint::store {
namespace {

// From the words that named a limit in schema 1 to LimitId::key.
#define STINT_LIMIT_KEY                                                                                  \
  "CASE WHEN name IN ('jobs', 'cpus', 'mem', 'gpus') THEN name WHEN name = 'CPUs of this machine' THEN " \
  "'machine:cpus' "                                                                                      \
  "WHEN name = 'memory of this machine' THEN 'machine:mem' "                                             \
  "WHEN name GLOB 'max_parallel of *' THEN 'step:' || substr(name, 17) ELSE 'pool:' || name END"

// Old records keep their digests. What they lack is filled in when each is next looked at.
constexpr const char* schema_2 = R"sql(
ALTER TABLE run ADD first_workflow TEXT NOT NULL DEFAULT '';
UPDATE run SET first_workflow = workflow;
ALTER TABLE run ADD tools TEXT NOT NULL DEFAULT '';
ALTER TABLE overrides ADD path TEXT NOT NULL DEFAULT '';
ALTER TABLE overrides ADD is_left_out INTEGER NOT NULL DEFAULT 0;

ALTER TABLE tasks RENAME input_marks TO used;
ALTER TABLE tasks ADD syntax INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD output_marks INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD invalidated INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD invalidated_next INTEGER NOT NULL DEFAULT 0;
UPDATE tasks SET used = NULL,
  invalidated = CASE spoiled
    WHEN '' THEN 0 WHEN 'another task has replaced its output' THEN 0 WHEN 'its last attempt did not succeed' THEN 3
    WHEN 'it wrote no result' THEN 5 WHEN 'its result was malformed' THEN 6 ELSE 2 END,
  invalidated_next = CASE redo WHEN '' THEN 0 WHEN 'it wrote no result' THEN 5 ELSE 6 END;
ALTER TABLE tasks DROP spoiled;
ALTER TABLE tasks DROP redo;

ALTER TABLE attempts RENAME input_marks TO used;
ALTER TABLE attempts ADD syntax INTEGER NOT NULL DEFAULT 0;
ALTER TABLE attempts ADD outputs BLOB;
ALTER TABLE attempts ADD moved BLOB;
UPDATE attempts SET used = '' WHERE used != '';

ALTER TABLE files ADD origin INTEGER NOT NULL DEFAULT 0;
ALTER TABLE files ADD stamp BLOB;
UPDATE files SET origin = 1 WHERE modified_ns = 0;
CREATE INDEX consumed_files ON files (task) WHERE is_deleted = 2;

ALTER TABLE attempts ADD sent_at REAL NOT NULL DEFAULT 0;
ALTER TABLE attempts ADD demand BLOB;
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
CREATE TABLE workers (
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
ALTER TABLE run ADD folder TEXT NOT NULL DEFAULT '';
ALTER TABLE run ADD first_folder TEXT NOT NULL DEFAULT '';
ALTER TABLE attempts ADD gres TEXT NOT NULL DEFAULT '';
ALTER TABLE attempts ADD gpu_type TEXT NOT NULL DEFAULT '';
ALTER TABLE tasks ADD content INTEGER NOT NULL DEFAULT 0;
ALTER TABLE attempts ADD is_restored INTEGER NOT NULL DEFAULT 0;
ALTER TABLE attempts ADD as_run BLOB;
ALTER TABLE attempts ADD result BLOB;
ALTER TABLE files ADD attempt INTEGER NOT NULL DEFAULT 0;
CREATE TABLE texts (digest INTEGER PRIMARY KEY, text BLOB NOT NULL);
CREATE TABLE skips (selector TEXT PRIMARY KEY) WITHOUT ROWID;

ALTER TABLE attempts ADD sharing TEXT;
ALTER TABLE attempts ADD gpu_features TEXT;
ALTER TABLE attempts ADD gpu_peak_mib INTEGER;
ALTER TABLE attempts ADD gpu_busy REAL;
ALTER TABLE attempts ADD gpu_size_mib INTEGER;
ALTER TABLE workers ADD devices TEXT;

CREATE INDEX attempts_that_count ON attempts (task) WHERE counts AND outcome != 'ok';
CREATE INDEX tasks_to_redo ON tasks (invalidated_next) WHERE invalidated_next;
)sql";

/// A released one must never change.
constexpr std::array<const char*, schema_version - 1> migrations{schema_2, schema_3};

}  // namespace

void migrate(Database& database, int version) {
  for (auto next = static_cast<std::size_t>(version - 1); next < migrations.size(); ++next)
    database.execute(migrations.at(next));
}

}  // namespace stint::store
