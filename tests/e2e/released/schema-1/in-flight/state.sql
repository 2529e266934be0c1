-- The state that stint 0.1.0 left when it was killed while `slow` ran. `letter` is what that job then reported.
PRAGMA user_version = 1;
BEGIN TRANSACTION;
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
INSERT INTO "attempts" VALUES(1,1,'split',5684337740508707304,0,0,NULL,NULL,NULL,0,'',2181939799974501546,-8575851352907322629,0,X'A0467A87E11C',0,0,0,'it has not run before','','','',1,0,'ok',0,'','','node',1.7985404116843996048e+09,2.56544499998199171386e-02,0.00555,4435968,0,0);
INSERT INTO "attempts" VALUES(2,1,'slow',7269306388910422639,0,0,NULL,NULL,NULL,0,'',-7731068409653964911,0,-503512029518133668,X'',0,0,0,'it has not run before','','','',1,0,NULL,NULL,'','','node',1.79854041180441284178e+09,0.0,0.0,NULL,0,-1);
CREATE TABLE batches (
  token INTEGER PRIMARY KEY, is_open INTEGER NOT NULL, step TEXT NOT NULL, script INTEGER NOT NULL,
  is_local INTEGER NOT NULL, jobs INTEGER NOT NULL, throttle INTEGER NOT NULL, job_id TEXT NOT NULL,
  cluster TEXT NOT NULL, submitted_at REAL NOT NULL, pending_reason TEXT NOT NULL,
  host_token INTEGER, host_element INTEGER, host_jobs INTEGER NOT NULL);
INSERT INTO "batches" VALUES(5684337740508707304,0,'split',-2046074027722357239,1,1,0,'local','',1.79854041167106246945e+09,'',NULL,NULL,0);
INSERT INTO "batches" VALUES(7269306388910422639,1,'slow',-2392688693068298473,1,1,0,'local','',1.79854041173299646376e+09,'',NULL,NULL,0);
CREATE TABLE calls (run INTEGER, command TEXT, count INTEGER NOT NULL, PRIMARY KEY (run, command));
CREATE TABLE cancellations (selector TEXT PRIMARY KEY);
CREATE TABLE demands (token INTEGER, name TEXT, amount INTEGER NOT NULL, PRIMARY KEY (token, name));
INSERT INTO "demands" VALUES(7269306388910422639,'cpus',1);
INSERT INTO "demands" VALUES(7269306388910422639,'max_parallel of slow',1);
INSERT INTO "demands" VALUES(7269306388910422639,'jobs',1);
INSERT INTO "demands" VALUES(7269306388910422639,'CPUs of this machine',1);
CREATE TABLE files (            -- What stint made, by its path from the workflow's folder.
  path TEXT PRIMARY KEY, task TEXT NOT NULL, size INTEGER NOT NULL, modified_ns INTEGER NOT NULL,
  is_deleted INTEGER NOT NULL, is_folder INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO "files" VALUES('list.txt','split',8,1798540411708559921,0,0);
INSERT INTO "files" VALUES('parts','split',4096,1798540411696559922,0,1);
CREATE TABLE findings (tolerated_jobs INTEGER, polled_at REAL NOT NULL);
CREATE TABLE limits (name TEXT PRIMARY KEY, amount INTEGER NOT NULL);
CREATE TABLE observations (     -- What `learn` learns from: the latest of each step and resource.
  step TEXT, resource TEXT, number INTEGER, features TEXT NOT NULL, amount REAL NOT NULL,
  is_lower_bound INTEGER NOT NULL, seconds REAL NOT NULL, script INTEGER NOT NULL,
  PRIMARY KEY (step, resource, number)) WITHOUT ROWID;
INSERT INTO "observations" VALUES('split','memory',1,'',4435968.0,0,2.56544499998199171386e-02,-2046074027722357239);
INSERT INTO "observations" VALUES('split','time',1,'',2.56544499998199171386e-02,0,2.56544499998199171386e-02,-2046074027722357239);
CREATE TABLE overrides (file TEXT NOT NULL, text BLOB NOT NULL);
CREATE TABLE run (              -- One row: the latest run.
  number INTEGER NOT NULL, has_ended INTEGER NOT NULL, has_succeeded INTEGER NOT NULL,
  started_at REAL NOT NULL, executor TEXT NOT NULL, workflow TEXT NOT NULL,
  cancels_answered INTEGER NOT NULL, cancel_trouble TEXT NOT NULL);
INSERT INTO "run" VALUES(1,0,0,1798540411.6491,'local','/project/stint.toml',0,'');
CREATE TABLE steps (
  position INTEGER PRIMARY KEY, name TEXT NOT NULL, open_loops INTEGER NOT NULL, tolerated INTEGER NOT NULL);
INSERT INTO "steps" VALUES(0,'split',0,0);
INSERT INTO "steps" VALUES(1,'curated',0,0);
INSERT INTO "steps" VALUES(2,'slow',0,0);
INSERT INTO "steps" VALUES(3,'last',0,0);
CREATE TABLE tasks (
  id TEXT NOT NULL UNIQUE,
  is_listed INTEGER NOT NULL DEFAULT 0,   -- It is part of the workflow as last run.
  state TEXT NOT NULL DEFAULT 'waiting', reason TEXT NOT NULL DEFAULT '', detail TEXT NOT NULL DEFAULT '',
  -- Its last success. `version` is null if there has been none.
  version INTEGER, script INTEGER, inputs INTEGER, upstream INTEGER, input_marks BLOB, run INTEGER,
  spoiled TEXT NOT NULL DEFAULT '',
  redo TEXT NOT NULL DEFAULT '',          -- Becomes `spoiled` when the next run begins.
  result BLOB);
INSERT INTO "tasks" VALUES('curated',1,'done','','',-4232236510174498832,-6869950434163987003,0,0,X'',1,'','',NULL);
INSERT INTO "tasks" VALUES('split',1,'done','','',6943957152814999116,2181939799974501546,-8575851352907322629,0,X'A0467A87E11C',1,'','',NULL);
INSERT INTO "tasks" VALUES('slow',1,'running','','',NULL,NULL,NULL,NULL,NULL,NULL,'','',NULL);
INSERT INTO "tasks" VALUES('last',1,'waiting','waits for `slow`','',NULL,NULL,NULL,NULL,NULL,NULL,'','',NULL);
CREATE TABLE unseen_files (
  task TEXT, path TEXT, size INTEGER NOT NULL, modified_ns INTEGER NOT NULL, PRIMARY KEY (task, path));
CREATE INDEX open_batches ON batches (token) WHERE is_open;
CREATE INDEX attempts_by_task ON attempts (task);
CREATE INDEX attempts_in_flight ON attempts (token) WHERE outcome IS NULL;
COMMIT;
