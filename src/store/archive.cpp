#include "stint/store/archive.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "schema.hpp"
#include "stint/graph/ids.hpp"

namespace stint::store {
namespace {

/// From `a.job_id, a.element, b.venue, b.job_id, b.jobs`. Until an attempt reports, only its submission
/// knows.
std::string read_job_id(Query& row) {
  std::string reported = row.text();
  const int element = row.small();
  const bool is_here = static_cast<controller::Venue>(row.small()) == controller::Venue::machine;
  const protocol::JobId id{row.text(), row.small() > 1 ? std::optional(element) : std::nullopt};
  return is_here || !reported.empty() || id.submission.empty() ? reported : id.text();
}

}  // namespace

std::vector<StepRecord> Archive::steps() {
  std::vector<StepRecord> all;
  for (Query row = database_.query("SELECT name, open_loops, tolerated FROM steps ORDER BY position");
       row.next();) {
    all.push_back(
        {row.text(), {{}, static_cast<std::size_t>(row.integer()), static_cast<std::size_t>(row.integer())}});
  }
  std::map<std::string_view, StepRecord*> by_name;
  for (StepRecord& step : all) {
    by_name[step.name] = &step;
    Query time = database_.query(
        "SELECT avg(amount) FROM (SELECT amount FROM observations WHERE step = ? AND resource = 'time' "
        "ORDER BY number DESC LIMIT 64)",
        step.name);
    if (const double seconds = time.next() ? time.real() : 0; seconds > 0)
      step.typical_time = Duration(seconds);
  }
  for (Query row = database_.query("SELECT id, state FROM tasks WHERE is_listed"); row.next();) {
    const auto step = by_name.find(graph::step_of(row.text()));
    const auto state = parse_task_state(row.text());
    if (step != by_name.end() && state) ++step->second->counts.tasks.at(static_cast<std::size_t>(*state));
  }
  for (Query row = database_.query(
           "SELECT step, pending_reason FROM submissions WHERE is_open AND pending_reason != ''");
       row.next();) {
    if (const auto step = by_name.find(row.text()); step != by_name.end())
      step->second->pending_reason = row.text();
  }
  return all;
}

void Archive::for_each_task(std::string_view selector, std::optional<TaskState> state,
                            const std::function<void(const TaskRecord&)>& visit) {
  if (selector.empty()) {
    std::vector<std::string> names;
    for (Query row = database_.query("SELECT name FROM steps ORDER BY position"); row.next();)
      names.push_back(row.text());
    for (const std::string& name : names) for_each_task(name, state, visit);
    return;
  }
  const auto wanted = state ? std::optional(name_of(*state)) : std::nullopt;
  for (Query row =
           database_.query("SELECT id, state, reason, detail FROM tasks t WHERE is_listed AND" STINT_SELECTED
                           "AND (?2 IS NULL OR state = ?2) ORDER BY rowid",
                           selector, wanted);
       row.next();) {
    TaskRecord task{row.text(), parse_task_state(row.text()).value_or(TaskState::waiting), row.text(),
                    row.text()};
    for (Query attempt =
             database_.query("SELECT" STINT_ATTEMPT_COLUMNS
                             ", a.job_id, a.element, b.venue, b.job_id, b.jobs, b.pending_reason "
                             "FROM attempts a JOIN submissions b USING (token) WHERE task = ? ORDER BY a.id",
                             task.id);
         attempt.next();) {
      task.attempts.push_back(read_attempt(attempt));
      task.attempts.back().job_id = read_job_id(attempt);
      if (task.state == TaskState::queued) task.reason = attempt.text();
    }
    visit(task);
  }
}

std::vector<std::string> Archive::task_ids(std::string_view selector, std::size_t limit) {
  std::vector<std::string> ids;
  for (Query row = database_.query("SELECT id FROM tasks t WHERE is_listed AND" STINT_SELECTED "LIMIT ?2",
                                   selector, limit);
       row.next();) {
    ids.push_back(row.text());
  }
  return ids;
}

std::size_t Archive::finished_but_unlisted() {
  Query row = database_.query("SELECT count(*) FROM tasks WHERE NOT is_listed AND version IS NOT NULL");
  return row.next() ? static_cast<std::size_t>(row.integer()) : 0;
}

std::vector<std::string> Archive::tasks_of_job(std::string_view job_id) {
  std::vector<std::string> ids;
  const protocol::JobId wanted = protocol::JobId::parse(job_id);
  std::set<std::string> seen;
  for (Query row = database_.query(
           "SELECT a.job_id, a.element, b.venue, b.job_id, b.jobs, task FROM attempts a "
           "JOIN submissions b USING (token) WHERE b.job_id = ?1 OR a.job_id = ?2 ORDER BY a.id",
           wanted.submission, job_id);
       row.next();) {
    const std::string ran_in = read_job_id(row);
    const std::string task = row.text();
    if (!ran_in.empty() && (!wanted.element || ran_in == job_id) && seen.insert(task).second)
      ids.push_back(task);
  }
  return ids;
}

protocol::CallCounts Archive::calls(bool of_all_runs) {
  protocol::CallCounts counts{{"sbatch", 0}, {"squeue", 0}, {"sacct", 0}};
  for (Query row = database_.query(
           "SELECT command, count FROM calls WHERE ? OR run = (SELECT number FROM run)", of_all_runs);
       row.next();) {
    const std::string command = row.text();
    counts[command] += row.integer();
  }
  return counts;
}

Cost Archive::cost(double now) {
  Query row = database_.query(
      "SELECT total(cpus * seconds), total(gpus * seconds) FROM ("
      "SELECT coalesce(a.cpus, 1) AS cpus, a.gpus AS gpus, "
      "iif(outcome IS NULL AND wall = 0, max(0, ?1 - started_at), wall) AS seconds "
      "FROM attempts a JOIN submissions b USING (token) "
      "WHERE started_at > 0 AND NOT (b.is_parallel AND b.step != '') "
      "UNION ALL SELECT w.cpus, w.gpus, max(0, iif(ended_at > 0, ended_at, ?1) - started_at) "
      "FROM workers w JOIN submissions b USING (token) "
      "WHERE started_at > 0 AND b.is_parallel AND b.step != '')",
      now);
  row.next();
  return {row.real(), row.real()};
}

double Archive::last_activity() {
  Query row = database_.query(
      "SELECT max(r.started_at, coalesce((SELECT max(started_at + wall) FROM attempts), 0)) FROM run r");
  return row.next() ? row.real() : 0;
}

std::optional<TaskState> Archive::state_of(std::string_view task) {
  Query row = database_.query("SELECT state FROM tasks WHERE id = ? AND is_listed", task);
  return row.next() ? parse_task_state(row.text()) : std::nullopt;
}

std::vector<MemoryUse> Archive::memory_use() {
  std::vector<MemoryUse> all;
  // An attempt that was killed for memory may have no peak, but had come to use all that it held.
  for (Query row = database_.query(
           "SELECT step, sum(held * wall), sum(min(peak, held) * wall), sum(wall), max(peak) FROM "
           "(SELECT substr(task, 1, instr(task || '/', '/') - 1) AS step, wall, mem_mib * 1048576.0 AS held, "
           "coalesce(peak_bytes, CASE outcome WHEN 'out_of_memory' THEN mem_mib * 1048576 END) AS peak "
           "FROM attempts WHERE run = (SELECT number FROM run)) "
           "WHERE held IS NOT NULL AND peak IS NOT NULL AND wall > 0 GROUP BY step");
       row.next();) {
    all.push_back({row.text(), row.real(), row.real(), row.real(), row.integer()});
  }
  std::sort(all.begin(), all.end(), [](const MemoryUse& a, const MemoryUse& b) {
    return a.requested - a.used > b.requested - b.used;
  });
  return all;
}

std::vector<ProcessorUse> Archive::processor_use() {
  std::vector<ProcessorUse> all;
  for (Query row = database_.query(
           "SELECT substr(task, 1, instr(task || '/', '/') - 1) AS step, max(gpu_peak_mib), "
           "sum(gpu_busy * wall) / sum(wall * (gpu_busy NOT NULL)), total(gpu_peak_mib = 0), "
           "total(cpus * wall * (cpus > 1)), total(cpu * (cpus > 1)), avg(iif(cpus > 1, wall, NULL)) "
           "FROM attempts WHERE (cpus > 1 OR gpu_size_mib NOT NULL) AND outcome = 'ok' "
           "AND run = (SELECT number FROM run) GROUP BY step ORDER BY sum(wall) DESC");
       row.next();) {
    all.push_back({row.text(), Mebibytes(row.integer()), row.optional_real(),
                   static_cast<std::size_t>(row.integer()), row.real(), row.real(), row.real()});
  }
  return all;
}

std::string_view WorkerRecord::state() const {
  if (ended_at > 0) return "ended";
  return started_at == 0 ? "queued" : tasks_held > 0 ? "running" : "idle";
}

double WorkerRecord::cpu_seconds_held(double now) const {
  return started_at == 0 ? 0 : capacity.cpus * std::max(0.0, (ended_at > 0 ? ended_at : now) - started_at);
}

std::vector<WorkerRecord> Archive::workers(double now) {
  std::vector<WorkerRecord> all;
  std::map<protocol::JobKey, std::size_t> positions;
  for (Query row = database_.query(
           "SELECT w.*, b.step, b.pending_reason, b.submitted_at, w.job_id, w.element, b.venue, b.job_id, "
           "b.jobs "
           "FROM workers w JOIN submissions b USING (token) WHERE b.is_parallel AND b.step != '' "
           "AND (b.is_open OR b.submitted_at >= (SELECT started_at FROM run)) ORDER BY b.submitted_at, "
           "w.element");
       row.next();) {
    all.push_back(
        {read_worker(row), row.text().substr(controller::workers_prefix.size()), row.text(), row.real()});
    all.back().job_id = read_job_id(row);
    positions[all.back().key] = all.size() - 1;
  }
  if (all.empty()) return all;
  for (Query row = database_.query("SELECT token, element, sum(outcome IS NULL), total(coalesce(cpus, 1) * "
                                   "iif(outcome IS NULL AND started_at > 0, max(0, ? - started_at), wall)) "
                                   "FROM attempts GROUP BY token, element",
                                   now);
       row.next();) {
    const auto found = positions.find({{row.bits()}, row.small()});
    if (found == positions.end()) continue;
    all[found->second].tasks_held = static_cast<std::size_t>(row.integer());
    all[found->second].cpu_seconds_used = row.real();
  }
  return all;
}

std::pair<double, double> Archive::queued_and_running() {
  Query row = database_.query(
      "SELECT total(max(0, started_at - sent_at)), total(wall) FROM attempts "
      "WHERE run = (SELECT number FROM run) AND job_id != '' AND started_at > 0 AND NOT shares_job");
  row.next();
  return {row.real(), row.real()};
}

std::vector<protocol::Token> Archive::tokens() {
  std::vector<protocol::Token> all;
  for (Query row = database_.query("SELECT token FROM submissions"); row.next();) all.push_back({row.bits()});
  return all;
}

}  // namespace stint::store
