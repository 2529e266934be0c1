// What is kept of submissions and attempts.
#include <utility>
#include "blobs.hpp"
#include "schema.hpp"
#include "stint/protocol/codec.hpp"
#include "stint/store/store.hpp"

namespace stint::store {
namespace {

using controller::Attempt;
using controller::Submission;

template <class Amount>
std::optional<std::int64_t> count_of(const std::optional<Amount>& amount) {
  return amount ? std::optional<std::int64_t>(amount->count()) : std::nullopt;
}

std::string encode_demand(const controller::Demand& demand) {
  std::vector<std::string> texts;
  for (const auto& [limit, amount] : demand) texts.insert(texts.end(), {limit.key(), std::to_string(amount)});
  return encode(texts);
}

controller::Demand decode_demand(std::string_view blob) {
  const std::vector<std::string> texts = decode_texts(blob);
  controller::Demand demand;
  for (std::size_t i = 0; i + 1 < texts.size(); i += 2)
    demand.emplace_back(LimitId::from_key(texts[i]), std::stoll(texts[i + 1]));
  return demand;
}

std::string encode_gpus(const std::vector<Gpu>& gpus) {
  std::vector<double> numbers;
  for (const Gpu& gpu : gpus)
    numbers.insert(numbers.end(), {static_cast<double>(gpu.room.count()), gpu.is_exclusive ? 1.0 : 0.0});
  return encode_features(numbers);
}

std::vector<Gpu> decode_gpus(std::string_view text) {
  const std::vector<double> numbers = decode_features(text);
  std::vector<Gpu> gpus;
  for (std::size_t i = 0; i + 1 < numbers.size(); i += 2)
    gpus.push_back({Mebibytes(static_cast<std::int64_t>(numbers[i])), numbers[i + 1] != 0});
  return gpus;
}

}  // namespace

Attempt read_attempt(Query& row) {
  Attempt attempt{
      .id = row.integer(), .task = row.text(), .job = {{row.bits()}, row.small()}, .member = row.small()};
  if (const auto mem = row.optional_integer()) attempt.request.mem = Mebibytes(*mem);
  if (const auto minutes = row.optional_integer()) attempt.request.time = std::chrono::minutes(*minutes);
  if (const auto cpus = row.optional_integer()) attempt.request.cpus = static_cast<int>(*cpus);
  attempt.request.gpus = row.small();
  attempt.request.partition = row.text();
  attempt.request.gres = row.text();
  attempt.request.gpu_type = row.text();
  attempt.fingerprint = {row.bits(), row.bits(), row.bits(), row.bits(), decode_inputs(row.text())};
  attempt.is_remake = row.flag();
  attempt.is_resumed = row.flag();
  attempt.shares_job = row.flag();
  attempt.is_restored = row.flag();
  attempt.why = row.text();
  attempt.sizing = row.text();
  attempt.mem_features = decode_features(row.text());
  attempt.time_features = decode_features(row.text());
  attempt.counts = row.flag();
  attempt.cancel_requested = row.flag();
  if (const auto outcome = row.optional_text())
    attempt.outcome = parse_outcome(*outcome).value_or(Outcome::lost);
  if (const auto status = row.optional_integer()) attempt.exit_status = static_cast<int>(*status);
  attempt.cause = row.text();
  attempt.job_id = row.text();
  attempt.host = row.text();
  attempt.measurement = {row.real(), Duration(row.real()), Duration(row.real()), row.optional_integer()};
  attempt.log_begin = row.integer();
  attempt.log_end = row.integer();
  attempt.outputs = decode_texts(row.text());
  attempt.moved = decode_texts(row.text());
  attempt.sent_at = row.real();
  attempt.demand = decode_demand(row.text());
  attempt.evidence = row.bits();
  attempt.cause_kind = static_cast<controller::FailureCause::Kind>(row.small());
  attempt.log = row.small();
  if (const auto sharing = row.optional_text()) attempt.sharing = protocol::decode_sharing(*sharing);
  attempt.gpu_features = decode_features(row.text());
  GpuUse gpu;
  if (const auto peak = row.optional_integer()) gpu.peak = Mebibytes(*peak);
  gpu.busy = row.optional_real();
  if (const auto size = row.optional_integer())
    attempt.measurement.gpu = {gpu.peak, gpu.busy, Mebibytes(*size)};
  return attempt;
}

controller::Worker read_worker(Query& row) {
  return {{{row.bits()}, row.small()},
          {row.small(), Mebibytes(row.integer()), row.small()},
          row.small(),
          row.text(),
          row.text(),
          row.real(),
          row.real(),
          row.real(),
          decode_gpus(row.text())};
}

void Store::put_submission(const Submission& submission) {
  database_->write("REPLACE INTO submissions VALUES (?, 1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                   submission.token.bits, submission.step, static_cast<int>(submission.venue),
                   submission.jobs, submission.throttle, submission.job_id, submission.cluster,
                   submission.submitted_at, submission.pending_reason, submission.pool,
                   submission.is_parallel);
  for (const auto& [limit, amount] : submission.demand)
    database_->write("REPLACE INTO demands VALUES (?, ?, ?)", submission.token.bits, limit.key(), amount);
}

void Store::close_submission(protocol::Token token) {
  database_->write("UPDATE submissions SET is_open = 0 WHERE token = ?", token.bits);
  database_->write("DELETE FROM demands WHERE token = ?", token.bits);
}

void Store::put_worker(const controller::Worker& worker) {
  database_->write("REPLACE INTO workers VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", worker.key.token.bits,
                   worker.key.element, worker.capacity.cpus, worker.capacity.mem.count(),
                   worker.capacity.gpus, worker.tasks_given, worker.job_id, worker.host, worker.started_at,
                   worker.deadline, worker.ended_at, encode_gpus(worker.gpus));
}

std::vector<controller::OpenSubmission> Store::open_submissions() {
  std::vector<controller::OpenSubmission> all;
  for (Query row = database_->query(
           "SELECT token, step, jobs, throttle, venue, pool, is_parallel, job_id, cluster, submitted_at, "
           "pending_reason FROM submissions WHERE is_open");
       row.next();) {
    controller::OpenSubmission& open = all.emplace_back();
    open.submission = {
        {.token = {row.bits()}, .step = row.text(), .jobs = row.small(), .throttle = row.small()},
        static_cast<controller::Venue>(row.small()),
        row.bits(),
        row.flag(),
        {},
        row.text(),
        row.text(),
        row.real(),
        row.text()};
    const std::uint64_t token = open.submission.token.bits;
    for (Query demand = database_->query("SELECT name, amount FROM demands WHERE token = ?", token);
         demand.next();)
      open.submission.demand.push_back({LimitId::from_key(demand.text()), demand.integer()});
    for (Query worker = database_->query("SELECT * FROM workers WHERE token = ? AND ended_at = 0", token);
         worker.next();)
      open.workers.push_back(read_worker(worker));
    for (Query attempt = database_->query("SELECT" STINT_ATTEMPT_COLUMNS
                                          "FROM attempts a WHERE token = ? AND outcome IS NULL ORDER BY id",
                                          token);
         attempt.next();)
      open.attempts.push_back(read_attempt(attempt));
  }
  return all;
}

void Store::add_attempt(Attempt& attempt) {
  const std::string as_run = attempt.as_run ? keep(*std::exchange(attempt.as_run, nullptr)) : "";
  const Request& request = attempt.request;
  const graph::Fingerprint& print = attempt.fingerprint;
  database_->write(
      "INSERT INTO attempts (as_run, run, task, token, element, member, mem_mib, minutes, cpus, gpus, "
      "partition_name, script, inputs, upstream, "
      "used, is_remake, is_resumed, shares_job, why, sizing, mem_features, time_features, syntax, outputs, "
      "sent_at, demand, evidence) "
      "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      Blob{as_run}, run_number_, attempt.task, attempt.job.token.bits, attempt.job.element, attempt.member,
      count_of(request.mem), count_of(request.time), request.cpus, request.gpus, request.partition,
      print.script, print.declared, print.upstream, Blob{encode(print.used)}, attempt.is_remake,
      attempt.is_resumed, attempt.shares_job, attempt.why, attempt.sizing,
      encode_features(attempt.mem_features), encode_features(attempt.time_features), print.syntax,
      Blob{encode(attempt.outputs)}, attempt.sent_at, Blob{encode_demand(attempt.demand)}, attempt.evidence);
  attempt.id = database_->last_row();
  if (!request.gres.empty() || !request.gpu_type.empty())
    database_->write("UPDATE attempts SET gres = ?, gpu_type = ? WHERE id = ?", request.gres,
                     request.gpu_type, attempt.id);
  if (attempt.sharing.memory || attempt.sharing.gpu) {
    database_->write("UPDATE attempts SET sharing = ?, gpu_features = ? WHERE id = ?",
                     protocol::encode(attempt.sharing), encode_features(attempt.gpu_features), attempt.id);
  }
  for (const std::string& folder : attempt.visited_folders)
    database_->write("REPLACE INTO visits VALUES (?, ?)", folder, attempt.id);
}

void Store::update_attempt(const Attempt& attempt) {
  if (attempt.outcome == Outcome::ok) keep_superseded(attempt.task, attempt.id);
  const protocol::Measurement& measured = attempt.measurement;
  database_->write(
      "UPDATE attempts SET counts = ?, cancel_requested = ?, outcome = ?, exit_status = ?, cause = ?, job_id "
      "= ?, host = ?, "
      "started_at = ?, wall = ?, cpu = ?, peak_bytes = ?, log_begin = ?, log_end = ?, "
      "used = ?, outputs = iif(?3 IS NULL, outputs, NULL), demand = iif(?3 IS NULL, demand, NULL), "
      "moved = ?, cause_kind = ?, is_restored = ?, log = ?, partition_name = ? WHERE id = ?",
      attempt.counts, attempt.cancel_requested,
      attempt.outcome ? std::optional(name_of(*attempt.outcome)) : std::nullopt, attempt.exit_status,
      attempt.cause, attempt.job_id, attempt.host, measured.started_at, measured.wall.count(),
      measured.cpu.count(), measured.peak_bytes, attempt.log_begin, attempt.log_end,
      // That of a success is in the task's own row.
      Blob{attempt.outcome == Outcome::ok ? "" : encode(attempt.fingerprint.used)},
      Blob{encode(attempt.moved)}, static_cast<int>(attempt.cause_kind), attempt.is_restored, attempt.log,
      attempt.request.partition, attempt.id);
  if (const auto& gpu = measured.gpu) {
    database_->write("UPDATE attempts SET gpu_peak_mib = ?, gpu_busy = ?, gpu_size_mib = ? WHERE id = ?",
                     count_of(gpu->peak), gpu->busy, gpu->device_mem.count(), attempt.id);
  }
}

void Store::drop_attempt(const Attempt& attempt) {
  database_->write("DELETE FROM attempts WHERE id = ?", attempt.id);
  for (const std::string& folder : attempt.visited_folders)
    database_->write("DELETE FROM visits WHERE path = ? AND attempt = ?", folder, attempt.id);
}

std::optional<Attempt> Store::last_started_attempt(std::string_view task) {
  Query row = database_->query("SELECT" STINT_ATTEMPT_COLUMNS
                               "FROM attempts a WHERE task = ? AND started_at > 0 ORDER BY id DESC LIMIT 1",
                               task);
  return row.next() ? std::optional(read_attempt(row)) : std::nullopt;
}

std::optional<graph::Visit> Store::last_success(std::string_view task) {
  Query row = database_->query(
      "SELECT started_at, started_at + wall FROM attempts WHERE task = ? AND outcome = 'ok' ORDER BY id DESC "
      "LIMIT 1",
      task);
  if (!row.next()) return std::nullopt;
  return graph::Visit{std::string(task), graph::Visit::State::ended, row.real(), row.real()};
}

std::vector<std::string> Store::tasks_running_at(double time) {
  std::vector<std::string> tasks;
  for (Query row = database_->query(
           "SELECT task FROM attempts WHERE outcome = 'ok' AND ? BETWEEN started_at AND started_at + wall",
           time);
       row.next();)
    tasks.push_back(row.text());
  return tasks;
}

std::optional<graph::Fingerprint> Store::unfinished_work(std::string_view task) {
  auto last = last_started_attempt(task);
  return last && last->outcome != Outcome::ok ? std::optional(std::move(last->fingerprint)) : std::nullopt;
}

void Store::restate_unfinished_work(std::string_view task, const graph::Fingerprint& print) {
  database_->write(
      "UPDATE attempts SET script = ?, inputs = ?, upstream = ?, syntax = ?, used = ? "
      "WHERE id = (SELECT max(id) FROM attempts WHERE task = ? AND started_at > 0)",
      print.script, print.declared, print.upstream, print.syntax, Blob{encode(print.used)}, task);
}

std::vector<Attempt> Store::failed_attempts(std::string_view task) {
  std::vector<Attempt> all;
  for (Query row =
           database_->query("SELECT" STINT_ATTEMPT_COLUMNS
                            "FROM attempts a WHERE task = ? AND counts AND outcome != 'ok' ORDER BY id",
                            task);
       row.next();) {
    all.push_back(read_attempt(row));
  }
  return all;
}

}  // namespace stint::store
