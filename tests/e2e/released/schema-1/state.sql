-- The state that stint 0.1.0 left after a run of stint.toml in which the last task failed.
PRAGMA user_version = 1;
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE run (              -- One row: the latest run.
  number INTEGER NOT NULL, has_ended INTEGER NOT NULL, has_succeeded INTEGER NOT NULL,
  started_at REAL NOT NULL, executor TEXT NOT NULL, workflow TEXT NOT NULL,
  cancels_answered INTEGER NOT NULL, cancel_trouble TEXT NOT NULL);
INSERT INTO run VALUES(1,1,0,1798193808.4340405464,'local','/project/stint.toml',0,'');
CREATE TABLE overrides (file TEXT NOT NULL, text BLOB NOT NULL);
CREATE TABLE limits (name TEXT PRIMARY KEY, amount INTEGER NOT NULL);
CREATE TABLE cancellations (selector TEXT PRIMARY KEY);   -- An empty one is the whole run.
CREATE TABLE findings (tolerated_jobs INTEGER, polled_at REAL NOT NULL);   -- At most one row.
CREATE TABLE calls (run INTEGER, command TEXT, count INTEGER NOT NULL, PRIMARY KEY (run, command));
CREATE TABLE steps (
  position INTEGER PRIMARY KEY, name TEXT NOT NULL, open_loops INTEGER NOT NULL, tolerated INTEGER NOT NULL);
INSERT INTO steps VALUES(0,'make',0,0);
INSERT INTO steps VALUES(1,'total',0,0);
INSERT INTO steps VALUES(2,'gather',0,0);
INSERT INTO steps VALUES(3,'last',0,0);
CREATE TABLE tasks (
  id TEXT NOT NULL UNIQUE,
  is_listed INTEGER NOT NULL DEFAULT 0,   -- It is part of the workflow as last run.
  state TEXT NOT NULL DEFAULT 'waiting', reason TEXT NOT NULL DEFAULT '', detail TEXT NOT NULL DEFAULT '',
  -- Its last success. `version` is null if there has been none.
  version INTEGER, script INTEGER, inputs INTEGER, upstream INTEGER, input_marks BLOB, run INTEGER,
  spoiled TEXT NOT NULL DEFAULT '',
  redo TEXT NOT NULL DEFAULT '',          -- Becomes `spoiled` when the next run begins.
  result BLOB);
INSERT INTO tasks VALUES('total',1,'done','','',NULL,NULL,NULL,NULL,NULL,NULL,'','',NULL);
INSERT INTO tasks VALUES('gather',1,'done','','',5060833160270139406,6702631675200154312,-896071754003070069,2050266379965869049,X'dc7baf47',1,'','',NULL);
INSERT INTO tasks VALUES('last',1,'failed','exited with status 1','',NULL,NULL,NULL,NULL,NULL,NULL,'its last attempt did not succeed','',NULL);
INSERT INTO tasks VALUES('make/a%20b',1,'done','','',1572160605486892065,3289958921260073709,-3365442371821294217,0,X'772d',1,'','',X'6e3d320a');
INSERT INTO tasks VALUES('make/a50d1daa3833',1,'done','','',7227828495641311007,-3365227357322071052,-3365442371821294217,0,X'772d',1,'','',X'6e3d320a');
CREATE TABLE batches (
  token INTEGER PRIMARY KEY, is_open INTEGER NOT NULL, step TEXT NOT NULL, script INTEGER NOT NULL,
  is_local INTEGER NOT NULL, jobs INTEGER NOT NULL, throttle INTEGER NOT NULL, job_id TEXT NOT NULL,
  cluster TEXT NOT NULL, submitted_at REAL NOT NULL, pending_reason TEXT NOT NULL,
  host_token INTEGER, host_element INTEGER, host_jobs INTEGER NOT NULL);
INSERT INTO batches VALUES(-6152023383451469900,0,'make',6123957189479887237,1,2,0,'local','',1798193808.4426498413,'',NULL,NULL,0);
INSERT INTO batches VALUES(-2211969740124454883,0,'last',386619337251683519,1,1,0,'local','',1798193808.5488724708,'',NULL,NULL,0);
INSERT INTO batches VALUES(676806098368075031,0,'gather',4051890545342001160,1,1,0,'local','',1798193808.5195131302,'',NULL,NULL,0);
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
INSERT INTO attempts VALUES(1,1,'make/a%20b',-6152023383451469900,0,0,100,NULL,NULL,0,'',3289958921260073709,-3365442371821294217,0,X'772d',0,0,0,'it has not run before',replace('mem = learn(100M, sample.size) = learn(100M, 1.5) = 100M\nlearn: 100M is the guess, since no attempt has been measured\n','\n',char(10)),'1.5','',1,0,'ok',0,'','','node',1798193808.4571440219,0.006306189000497397501,0.0051089999999999998261,4382720,0,0);
INSERT INTO attempts VALUES(2,1,'make/a50d1daa3833',-6152023383451469900,1,0,100,NULL,NULL,0,'',-3365227357322071052,-3365442371821294217,0,X'772d',0,0,0,'it has not run before',replace('mem = learn(100M, sample.size) = learn(100M, 2) = 100M\nlearn: 100M is the guess, since no attempt has been measured\n','\n',char(10)),'2','',1,0,'ok',0,'','','node',1798193808.4616334438,0.013866471999790519475,0.0065529999999999997972,4268032,0,0);
INSERT INTO attempts VALUES(3,1,'gather',676806098368075031,0,0,NULL,NULL,NULL,0,'',6702631675200154312,-896071754003070069,2050266379965869049,X'dc7baf47',0,0,0,'it has not run before','','','',1,0,'ok',0,'','','node',1798193808.5296907425,0.011226569000427844002,0.0063680000000000003962,4075520,0,158);
INSERT INTO attempts VALUES(4,1,'last',-2211969740124454883,0,0,NULL,NULL,NULL,0,'',3423192714471004061,0,6647986106292144997,X'',0,0,0,'it has not run before','','','',1,0,'error',1,'exited with status 1','','node',1798193808.5614664554,0.0070669870001438539475,0.0039189999999999997407,4272128,0,0);
CREATE TABLE files (            -- What stint made, by its path from the workflow's folder.
  path TEXT PRIMARY KEY, task TEXT NOT NULL, size INTEGER NOT NULL, modified_ns INTEGER NOT NULL,
  is_deleted INTEGER NOT NULL, is_folder INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO files VALUES('out/1.5.tmp','make/a%20b',0,1798193808461510381,0,0);
INSERT INTO files VALUES('out/1.5.txt','make/a%20b',0,1798193808461510381,0,0);
INSERT INTO files VALUES('out/2.tmp','make/a50d1daa3833',0,1798193808464217008,0,0);
INSERT INTO files VALUES('out/2.txt','make/a50d1daa3833',0,1798193808464217008,0,0);
CREATE TABLE unseen_files (
  task TEXT, path TEXT, size INTEGER NOT NULL, modified_ns INTEGER NOT NULL, PRIMARY KEY (task, path));
CREATE TABLE observations (     -- What `learn` learns from: the latest of each step and resource.
  step TEXT, resource TEXT, number INTEGER, features TEXT NOT NULL, amount REAL NOT NULL,
  is_lower_bound INTEGER NOT NULL, seconds REAL NOT NULL, script INTEGER NOT NULL,
  PRIMARY KEY (step, resource, number)) WITHOUT ROWID;
INSERT INTO observations VALUES('gather','memory',1,'',4075520.0,0,0.011226569000427844002,4051890545342001160);
INSERT INTO observations VALUES('gather','time',1,'',0.011226569000427844002,0,0.011226569000427844002,4051890545342001160);
INSERT INTO observations VALUES('make','memory',1,'1.5',4382720.0,0,0.006306189000497397501,6123957189479887237);
INSERT INTO observations VALUES('make','memory',2,'2',4268032.0,0,0.013866471999790519475,6123957189479887237);
INSERT INTO observations VALUES('make','time',1,'',0.006306189000497397501,0,0.006306189000497397501,6123957189479887237);
INSERT INTO observations VALUES('make','time',2,'',0.013866471999790519475,0,0.013866471999790519475,6123957189479887237);
CREATE INDEX open_batches ON batches (token) WHERE is_open;
CREATE INDEX attempts_by_task ON attempts (task);
CREATE INDEX attempts_in_flight ON attempts (token) WHERE outcome IS NULL;
COMMIT;
