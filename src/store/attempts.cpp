// What is kept of submissions and attempts.
#include "blobs.hpp"
#include "schema.hpp"
#include "stint/store/store.hpp"

namespace stint::store {
namespace {

using controller::Attempt;
using controller::Batch;

template <class Amount>
std::optional<std::int64_t> count_of(const std::optional<Amount>& amount) {
  return amount ? std::optional<std::int64_t>(amount->count()) : std::nullopt;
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
  attempt.fingerprint = {row.bits(), row.bits(), row.bits(), row.bits(), decode_inputs(row.text())};
  attempt.is_remake = row.flag();
  attempt.is_resumed = row.flag();
  attempt.shares_job = row.flag();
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
  return attempt;
}

void Store::put_batch(const Batch& batch) {
  const auto& host = batch.host;
  database_->write("REPLACE INTO batches VALUES (?, 1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", batch.token.bits,
                   batch.step, batch.script, batch.is_local, batch.jobs, batch.throttle, batch.job_id,
                   batch.cluster, batch.submitted_at, batch.pending_reason,
                   host ? std::optional(host->token.bits) : std::nullopt,
                   host ? std::optional(host->element) : std::nullopt, batch.host_jobs);
  for (const auto& [name, amount] : batch.demand)
    database_->write("REPLACE INTO demands VALUES (?, ?, ?)", batch.token.bits, name, amount);
}

void Store::close_batch(protocol::Token token) {
  database_->write("UPDATE batches SET is_open = 0 WHERE token = ?", token.bits);
  database_->write("DELETE FROM demands WHERE token = ?", token.bits);
}

std::vector<std::pair<Batch, std::vector<Attempt>>> Store::open_batches() {
  std::vector<std::pair<Batch, std::vector<Attempt>>> all;
  for (Query row = database_->query("SELECT token, step, script, is_local, jobs, throttle, job_id, cluster, "
                                    "submitted_at, pending_reason, "
                                    "host_jobs, host_token, host_element FROM batches WHERE is_open");
       row.next();) {
    Batch batch{.token = {row.bits()},
                .step = row.text(),
                .script = row.bits(),
                .is_local = row.flag(),
                .jobs = row.small(),
                .throttle = row.small(),
                .job_id = row.text(),
                .cluster = row.text(),
                .submitted_at = row.real(),
                .pending_reason = row.text(),
                .host_jobs = row.small()};
    if (const auto host = row.optional_integer())
      batch.host = {{static_cast<std::uint64_t>(*host)}, row.small()};
    for (Query demand =
             database_->query("SELECT name, amount FROM demands WHERE token = ?", batch.token.bits);
         demand.next();) {
      batch.demand.push_back({demand.text(), demand.integer()});
    }
    std::vector<Attempt> attempts;
    for (Query attempt = database_->query("SELECT" STINT_ATTEMPT_COLUMNS
                                          "FROM attempts a WHERE token = ? AND outcome IS NULL ORDER BY id",
                                          batch.token.bits);
         attempt.next();) {
      attempts.push_back(read_attempt(attempt));
    }
    all.emplace_back(std::move(batch), std::move(attempts));
  }
  return all;
}

void Store::add_attempt(Attempt& attempt) {
  const Request& request = attempt.request;
  const graph::Fingerprint& print = attempt.fingerprint;
  database_->write(
      "INSERT INTO attempts (run, task, token, element, member, mem_mib, minutes, cpus, gpus, "
      "partition_name, script, inputs, upstream, "
      "used, is_remake, is_resumed, shares_job, why, sizing, mem_features, time_features, syntax, outputs) "
      "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      run_number_, attempt.task, attempt.job.token.bits, attempt.job.element, attempt.member,
      count_of(request.mem), count_of(request.time), request.cpus, request.gpus, request.partition,
      print.script, print.declared, print.upstream, Blob{encode(print.used)}, attempt.is_remake,
      attempt.is_resumed, attempt.shares_job, attempt.why, attempt.sizing,
      encode_features(attempt.mem_features), encode_features(attempt.time_features), print.syntax,
      Blob{encode(attempt.outputs)});
  attempt.id = database_->last_row();
  for (const std::string& folder : attempt.visited_folders)
    database_->write("REPLACE INTO visits VALUES (?, ?)", folder, attempt.id);
}

void Store::update_attempt(const Attempt& attempt) {
  const protocol::Measurement& measured = attempt.measurement;
  database_->write(
      "UPDATE attempts SET counts = ?, cancel_requested = ?, outcome = ?, exit_status = ?, cause = ?, job_id "
      "= ?, host = ?, "
      "started_at = ?, wall = ?, cpu = ?, peak_bytes = ?, log_begin = ?, log_end = ?, "
      "used = ?, outputs = iif(?3 IS NULL, outputs, NULL), moved = ? WHERE id = ?",
      attempt.counts, attempt.cancel_requested,
      attempt.outcome ? std::optional(name_of(*attempt.outcome)) : std::nullopt, attempt.exit_status,
      attempt.cause, attempt.job_id, attempt.host, measured.started_at, measured.wall.count(),
      measured.cpu.count(), measured.peak_bytes, attempt.log_begin, attempt.log_end,
      // That of a success is in the task's own row.
      Blob{attempt.outcome == Outcome::ok ? "" : encode(attempt.fingerprint.used)},
      Blob{encode(attempt.moved)}, attempt.id);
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
