#include "attempt_recorder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include <algorithm>

#include "file_records.hpp"
#include "stint/base/text.hpp"
#include "stint/graph/ids.hpp"

namespace stint::controller {

using protocol::Ended;

namespace {

Digest digest_of_work(std::string_view task, const graph::Fingerprint& print,
                      const std::optional<std::string>& result) {
  Hasher hasher;
  hasher.add(task).add(print.script).add(print.declared).add(print.upstream).add(result.value_or(""));
  for (const graph::Input& input : print.used.value_or(std::vector<graph::Input>())) hasher.add(input.marks);
  return hasher.digest();
}

/// Each named run does a task that has no outputs for itself. Its version is then that of its work, so that
/// the runs can still share what comes after it. The same work done again gets a new one.
Digest new_version(const Ports& ports, const Attempt& attempt, const Ended& report) {
  if (report.outputs.empty()) {
    const Digest work = digest_of_work(attempt.task, attempt.fingerprint, report.result);
    const auto last = ports.journal.completion(attempt.task);
    if (!last ||
        (ports.is_named_run && work != last->version &&
         work != digest_of_work(attempt.task, last->fingerprint, ports.journal.result(attempt.task))))
      return work;
  }
  return Hasher()
      .add(attempt.job.token.bits)
      .add(attempt.task)
      .add(static_cast<std::uint64_t>(attempt.id))
      .digest();
}

/// Of several that it was offered, the job has one.
void note_partition(Attempt& attempt, const std::optional<std::string>& partition) {
  if (partition && !attempt.request.partition.empty()) attempt.request.partition = *partition;
}

}  // namespace

void AttemptRecorder::started(LiveAttempt& live, const protocol::Started& report) {
  Attempt& attempt = live.attempt;
  attempt.job_id = report.job_id;
  attempt.host = report.host;
  attempt.log = report.log;
  attempt.log_begin = report.log_begin;
  note_partition(attempt, report.partition);
  attempt.measurement.started_at = report.started_at;
  FileRecords(ports_, folder_, attempt, events_.notices).take_in(report.moved);
  ports_.journal.update_attempt(attempt);
  events_.changes.push_back({Change::Kind::running, attempt, live.task});
}

void AttemptRecorder::take_in(Attempt& attempt, const Ended& report) {
  attempt.exit_status = report.exit_status;
  attempt.job_id = report.job_id;
  attempt.host = report.host;
  attempt.measurement = report.measurement;
  attempt.log = report.log;
  attempt.log_begin = report.log_begin;
  attempt.log_end = report.log_end;
  note_partition(attempt, report.partition);
  if (report.gpu_trouble && !std::exchange(has_told_of_gpu_trouble_, true)) {
    events_.notices.push_back(
        fmt::format("on {}, {}; GPU use is not measured there, and tasks go by the amounts that they declare",
                    printable(report.host), printable(*report.gpu_trouble, 400)));
  }
  attempt.is_restored = report.cache == protocol::CacheOutcome::restored;
  if (!report.cache_note.empty() && steps_with_cache_notes_.emplace(graph::step_of(attempt.task)).second)
    events_.notices.push_back(fmt::format("`{}` {}", attempt.task, report.cache_note));
  FileRecords(ports_, folder_, attempt, events_.notices).take_in(report);
}

void AttemptRecorder::interrupted(LiveAttempt& live, const Ended& report) {
  live.interruption = report;
  if (report.kind == Ended::Kind::not_started) return;
  take_in(live.attempt, report);
  ports_.journal.update_attempt(live.attempt);
}

void AttemptRecorder::went_silent(Allocation& allocation, const std::set<int>& members,
                                  const std::set<int>& watched) {
  if (members.empty()) return;
  for (const auto& [member, spec] : ports_.spool.tasks_of(allocation.worker.key, members)) {
    Attempt& attempt = allocation.find(member)->attempt;
    FileRecords(ports_, folder_, attempt, events_.notices).take_in_silence(spec, watched.contains(member));
  }
  for (const int member : members)
    ports_.journal.invalidate(allocation.find(member)->attempt.task, graph::Invalidation::attempt_unfinished);
}

void AttemptRecorder::conclude(Allocation& allocation, int member, const Verdict& verdict,
                               const Ended* report) {
  save(work_.remove(allocation, member), verdict, report);
  const Attempt& ended = events_.changes.back().attempt;
  if (!ended.has_reported() && ended.outcome != Outcome::rejected) written_off_[ended.task] = ended;
}

void AttemptRecorder::give_back(Allocation& allocation, int member) {
  LiveAttempt live = work_.remove(allocation, member);
  ports_.journal.drop_attempt(live.attempt);
  events_.changes.push_back({Change::Kind::returned, std::move(live.attempt), live.task});
}

void AttemptRecorder::give_back(Allocation& allocation, const Ended& report) {
  for (const KnownContent known : report.contents) ports_.journal.put_content(known);
  give_back(allocation, report.member);
  events_.changes.back().cache = report.cache;
}

void AttemptRecorder::close(Allocation& allocation, const std::optional<Verdict>& verdict) {
  while (!allocation.attempts().empty()) {
    const int member = allocation.attempts().begin()->first;
    verdict ? save(work_.remove(allocation, member), *verdict, nullptr) : give_back(allocation, member);
  }
  work_.set_state(allocation, Allocation::Closed());
}

std::optional<Attempt> AttemptRecorder::take_written_off(const Ended& report) {
  const auto entry = std::ranges::find_if(written_off_, [&](const auto& other) {
    return other.second.job == report.job && other.second.member == report.member;
  });
  if (entry == written_off_.end()) return std::nullopt;
  return std::move(written_off_.extract(entry).mapped());
}

void AttemptRecorder::succeeded_late(Attempt attempt, const Ended& report) {
  save({std::move(attempt)}, {Outcome::ok}, &report);
  events_.changes.back().kind = Change::Kind::succeeded_late;
}

void AttemptRecorder::cut_off(const std::string& task, const Ended& report, graph::Completion& completion) {
  std::vector<std::string> keys;
  for (const protocol::MadeFile& file : report.outputs) keys.push_back(graph::path_key(folder_, file.path));
  completion.content = graph::content_of_work(ports_.journal, keys, report.result);
  const auto last = ports_.journal.completion(task);
  if (last && completion.content != 0 && completion.content == last->content)
    completion.version = last->version;
}

void AttemptRecorder::save(LiveAttempt live, const Verdict& verdict, const Ended* report) {
  Attempt& attempt = live.attempt;
  Journal& journal = ports_.journal;
  attempt.outcome = verdict.outcome;
  attempt.cause_kind = verdict.cause.kind;
  attempt.cause = describe(verdict.cause);
  if (report != nullptr) take_in(attempt, *report);
  journal.update_attempt(attempt);
  written_off_.erase(attempt.task);

  Change change{.kind = Change::Kind::ended, .task = live.task};
  if (verdict.outcome == Outcome::ok) {
    const auto before = attempt.is_remake ? journal.completion(attempt.task) : std::nullopt;
    change.version = before ? before->version : new_version(ports_, attempt, *report);
    for (const protocol::MadeFile& file : report->outputs) change.outputs.push_back({file.path, file.stamp});
    graph::Completion completion{attempt.fingerprint, change.version, marks_of(report->outputs)};
    if (before) completion.content = before->content;
    if (!before && report->cache != protocol::CacheOutcome::none) cut_off(attempt.task, *report, completion);
    change.version = completion.version;
    journal.complete(attempt.task, completion, before ? journal.result(attempt.task) : report->result);
  } else if (attempt.measurement.started_at > 0) {
    journal.invalidate(attempt.task, graph::Invalidation::attempt_failed);
  }
  if (!attempt.is_restored) observe(attempt);
  change.attempt = std::move(attempt);
  events_.changes.push_back(std::move(change));
}

void AttemptRecorder::observe(const Attempt& attempt) {
  const double seconds = attempt.measurement.wall.count();
  const std::string step(graph::step_of(attempt.task));
  const auto add = [&](sizing::Resource resource, double amount) {
    const std::vector<double>& features = resource == sizing::Resource::memory ? attempt.mem_features
                                          : resource == sizing::Resource::time ? attempt.time_features
                                                                               : attempt.gpu_features;
    const sizing::Observation observation{features, amount, attempt.outcome != Outcome::ok, seconds,
                                          attempt.evidence};
    ports_.journal.observe(step, resource, observation);
    events_.observations.push_back({step, resource, observation});
  };
  const GpuUse gpu = attempt.measurement.gpu.value_or(GpuUse());
  if (attempt.outcome == Outcome::ok) {
    if (gpu.peak) add(sizing::Resource::gpu_memory, std::max(*gpu.peak, Mebibytes(1)).bytes());
    if (attempt.measurement.peak_bytes)
      add(sizing::Resource::memory, static_cast<double>(*attempt.measurement.peak_bytes));
    if (!attempt.is_resumed) add(sizing::Resource::time, seconds);
  } else if (attempt.cause_kind == FailureCause::Kind::gpu_too_small) {
    if (attempt.gpu_size() > Mebibytes()) add(sizing::Resource::gpu_memory, attempt.gpu_size().bytes());
  } else if (attempt.lacked_memory() && attempt.request.mem) {
    add(sizing::Resource::memory, attempt.memory_held().bytes());
  } else if (attempt.outcome == Outcome::timeout && attempt.request.time) {
    add(sizing::Resource::time, Duration(*attempt.request.time).count());
  }
}

}  // namespace stint::controller
