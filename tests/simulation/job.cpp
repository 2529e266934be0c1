#include "job.hpp"

namespace stint::simulation {

using protocol::Ended;

ModelJob::ModelJob(Stage& stage, Allocation allocation, std::function<void(const char*)> on_exit)
    : stage_(stage),
      world_(stage.world),
      allocation_(std::move(allocation)),
      on_exit_(std::move(on_exit)),
      began_(world_.now()),
      key_(allocation_.key) {
  after(world_.dice.seconds(0.01, 1), [this] { claim(key_); });
}

void ModelJob::after(Duration delay, std::function<void()> event) {
  world_.after(delay, [this, event = std::move(event)] {
    if (!has_ended_) event();
  });
}

void ModelJob::exit(const char* state) {
  has_ended_ = true;
  on_exit_(state);
}

void ModelJob::claim(JobKey key) {
  ModelSpool::Submission* submission = stage_.spool.find(key.token);
  const bool has_claim =
      submission != nullptr &&
      (submission->claims.try_emplace(key.element, protocol::Claim{allocation_.job_id}).second ||
       !stage_.jobs_claim);
  world_.log("job {} {} {}", allocation_.job_id, has_claim ? "claims" : "may not run", name_of(key));
  if (!has_claim) return exit("COMPLETED");
  key_ = key;
  settings_ = submission->manifest.settings;
  members_ = stage_.spool.members_of(key);
  member_ = 0;
  if (settings_.time_limit) deadline_ = std::min(deadline_, world_.now() + *settings_.time_limit);
  begin_member();
}

Ended ModelJob::blank_record(Ended::Kind kind) const {
  return {.job = key_,
          .member = static_cast<int>(member_),
          .kind = kind,
          .job_id = allocation_.job_id,
          .measurement = {.started_at = world_.wall_clock()}};
}

void ModelJob::begin_member() {
  const ModelSpool::Submission* submission = stage_.spool.find(key_.token);
  const bool lacks_time = member_ > 0 && world_.now() + task().time_limit.value_or(Duration(0)) > deadline_;
  if (submission == nullptr || submission->revoked.contains(key_.element) || lacks_time)
    return end_member(blank_record(Ended::Kind::not_started));
  for (const protocol::OutputSpec& output : task().outputs) {
    world_.require(output.replace || !stage_.files.on_node(output.path),
                   "{} is stopped by its own earlier output", task().id);
  }
  for (const std::string& path : stage_.scenario.tasks.at(task().id).reads)
    world_.require(stage_.files.on_node(path).has_value(), "{} cannot find {}", task().id, path);
  run_script();
}

void ModelJob::run_script() {
  const TaskPlan& plan = stage_.scenario.tasks.at(task().id);
  world_.log("job {} starts {}", allocation_.job_id, task().id);
  Amounts draws = plan.draws;
  draws.insert({{"jobs", 1}, {"cpus", allocation_.cpus}, {"mem", allocation_.mem_mib}});
  if (allocation_.is_duplicate) draws.clear();
  stage_.audit.script_starts(task().id, {key_, static_cast<int>(member_)}, std::move(draws), began_);
  script_began_ = world_.now();
  for (const protocol::OutputSpec& output : task().outputs) stage_.files.write_on_node(output.path, 1);

  report(protocol::Started{key_, static_cast<int>(member_), allocation_.job_id, "node", world_.wall_clock()});
  if (plan.duration > Duration(0.5)) after(Duration(0.5), [this] { send_letter(); });

  const Duration allowed = std::min(plan.duration, task().time_limit.value_or(plan.duration));
  const Ended::Kind kind = plan.peak_mib > allocation_.mem_mib ? Ended::Kind::out_of_memory
                           : allowed < plan.duration           ? Ended::Kind::timeout
                                                               : Ended::Kind::ok;
  after(allowed, [this, kind] { end_script(kind); });
}

void ModelJob::end_script(Ended::Kind kind) {
  if (kind == Ended::Kind::out_of_memory && world_.dice.chance(0.5)) {
    stage_.spool.logs[key_] = stage_.spool.logs[allocation_.key] = "error: Detected 1 oom-kill event(s)";
    kill(Kill::outright, false);
    return exit("OUT_OF_MEMORY");
  }
  if (kind == Ended::Kind::ok && stage_.audit.take_failure(task().id)) kind = Ended::Kind::error;
  end_member(stop_script(kind));
}

Ended ModelJob::stop_script(Ended::Kind kind) {
  constexpr std::array names{"ok", "error", "out of memory", "timeout", "interrupted"};
  const TaskPlan& plan = stage_.scenario.tasks.at(task().id);
  const bool is_ok = kind == Ended::Kind::ok;
  world_.log("job {} ends {}: {}", allocation_.job_id, task().id, names.at(static_cast<std::size_t>(kind)));
  stage_.audit.script_stops(task().id, is_ok);
  has_failed_ = has_failed_ || !is_ok;

  Ended record = blank_record(kind);
  record.exit_status = is_ok ? 0 : 1;
  record.measurement.wall = world_.now() - *std::exchange(script_began_, std::nullopt);
  record.measurement.peak_bytes = plan.peak_mib << 20U;
  if (is_ok) record.result = plan.result;
  for (const protocol::OutputSpec& output : task().outputs) {
    if (is_ok) stage_.files.write_on_node(output.path, 2);
    const auto file = stage_.files.on_node(output.path);
    record.outputs.push_back({output.path, file.value_or(FileStamp()), marks_of(file)});
  }
  return record;
}

void ModelJob::end_member(Ended record) {
  const bool is_last = member_ + 1 == members_.size();
  const bool is_ok = record.kind == Ended::Kind::ok;
  record.awaits_next = is_last && is_ok && settings_.linger > Duration(0);
  report(record);
  if (is_last || world_.dice.chance(0.5)) send_letter();
  if (is_ok && members_.size() == 1) in_the_post_.emplace_back(task().id, last_letter_shows_at_);
  ++member_;
  if (!is_last) return begin_member();
  if (record.awaits_next) return linger();
  after(world_.dice.seconds(0, 0.5), [this] { exit(has_failed_ ? "FAILED" : "COMPLETED"); });
}

void ModelJob::linger() {
  stage_.spool.offers[key_] = [this](std::optional<Token> next) {
    after(world_.dice.seconds(0, 0.1), [this, next] { next ? claim({*next, 0}) : exit("COMPLETED"); });
  };
  after(settings_.linger, [this, key = key_] {
    if (stage_.spool.offers.erase(key) > 0) exit("COMPLETED");
  });
}

void ModelJob::report(const protocol::Report& report) {
  ModelSpool::Submission* submission = stage_.spool.find(key_.token);
  if (submission != nullptr && members_.size() > 1) submission->progress[key_.element].push_back(report);
  std::visit([this](const auto& message) { unsent_.emplace_back(message); }, report);
}

void ModelJob::put_on_record(const std::vector<protocol::Message>& messages) {
  for (const protocol::Message& message : messages) {
    if (const auto* ended = std::get_if<Ended>(&message); ended != nullptr && ended->kind == Ended::Kind::ok)
      stage_.audit.set_on_record(members_.at(static_cast<std::size_t>(ended->member)).id, true);
  }
}

void ModelJob::send_letter() {
  if (unsent_.empty()) return;
  put_on_record(unsent_);
  last_letter_shows_at_ = stage_.spool.post(std::exchange(unsent_, {}), last_letter_shows_at_);
  if (last_letter_shows_at_ > world_.now()) {
    world_.log("job {}'s letter will be {:.2f} s late", allocation_.job_id,
               (last_letter_shows_at_ - world_.now()).count());
  }
}

void ModelJob::kill(Kill how, bool is_fault) {
  if (std::exchange(has_ended_, true)) return;
  if (is_fault) {
    // A dead node's notes may name an earlier member, so the whole pack is at risk.
    for (const auto& member : members_.empty() ? stage_.spool.members_of(key_) : members_)
      stage_.audit.note_kill(member.id);
  }
  if (script_began_) {
    const Ended record = stop_script(Ended::Kind::interrupted);
    if (how == Kill::with_warning) {
      report(record);
      while (++member_ < members_.size()) report(blank_record(Ended::Kind::not_started));
      send_letter();
    }
  }
  if (how == Kill::with_node) {
    if (ModelSpool::Submission* submission = stage_.spool.find(key_.token);
        submission && members_.size() > 1) {
      auto& notes = submission->progress[key_.element];
      notes.resize(notes.size() - std::min(notes.size(), unsent_.size()));
    }
    return;
  }
  if (members_.size() > 1) put_on_record(unsent_);
  // When Slurm says that it killed a job, the controller waits for no letter.
  for (const auto& [id, shows_at] : in_the_post_) {
    if (shows_at > world_.now()) stage_.audit.set_on_record(id, false);
  }
}

}  // namespace stint::simulation
