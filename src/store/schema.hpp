#pragma once

#include "database.hpp"
#include "stint/controller/records.hpp"

namespace stint::store {

/// Brings a database, which may be empty, to the present version. Throws for one that is damaged, or of a
/// newer stint.
void prepare_schema(Database& database, bool may_write);

/// As graph::selects, for the selector ?1 and a table called `t`. The characters `.`, `/` and `0` are
/// neighbours.
#define STINT_SELECTED " (t.id = ?1 OR (t.id > ?1 || iif(instr(?1, '/'), '/', '.') AND t.id < ?1 || '0')) "

/// The columns that read_attempt() reads, of a table called `a`.
#define STINT_ATTEMPT_COLUMNS                                                                            \
  " a.id, a.task, a.token, a.element, a.member, a.mem_mib, a.minutes, a.cpus, a.gpus, a.partition_name," \
  " a.gres, a.gpu_type,"                                                                                 \
  " a.script, a.inputs, a.upstream, a.syntax, a.used, a.is_remake, a.is_resumed, a.shares_job,"          \
  " a.is_restored, a.why, a.sizing, a.mem_features, a.time_features, a.counts, a.cancel_requested, "     \
  "a.outcome, a.exit_status,"                                                                            \
  " a.cause, a.job_id, a.host, a.started_at, a.wall, a.cpu, a.peak_bytes, a.log_begin, a.log_end,"       \
  " a.outputs, a.moved, a.sent_at, a.demand, a.evidence, a.cause_kind, a.log,"                           \
  " a.sharing, a.gpu_features, a.gpu_peak_mib, a.gpu_busy, a.gpu_size_mib "

controller::Attempt read_attempt(Query& row);
/// From all columns of `workers`.
controller::Worker read_worker(Query& row);

std::string encode_features(const std::vector<double>& features);
std::vector<double> decode_features(std::string_view text);

}  // namespace stint::store
