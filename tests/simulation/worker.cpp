#include "worker.hpp"

namespace stint::simulation {

using protocol::Ended;
using protocol::Order;

ModelWorker::ModelWorker(Stage& stage, Allocation allocation, std::function<void(const char*)> on_exit)
    : stage_(stage),
      world_(stage.world),
      allocation_(std::move(allocation)),
      on_exit_(std::move(on_exit)),
      began_(world_.now()) {
  after(world_.dice.seconds(0.01, 1), [this] { claim(); });
}

void ModelWorker::after(Duration delay, std::function<void()> event) {
  world_.after(delay, [this, event = std::move(event)] {
    if (!has_ended_) event();
  });
}

void ModelWorker::claim() {
  const JobKey key = allocation_.key;
  ModelSpool::Submission* submission = stage_.spool.find(key.token);
  const protocol::Claim claim{protocol::JobId::parse(allocation_.job_id)};
  const bool has_claim = submission != nullptr &&
                         (submission->claims.try_emplace(key.element, claim).second || !stage_.jobs_claim);
  world_.log("job {} {} {}", allocation_.job_id, has_claim ? "claims" : "may not run", name_of(key));
  if (!has_claim) {
    has_ended_ = true;
    return on_exit_("COMPLETED");
  }
  settings_ = submission->manifest.settings;
  const auto& born_with = submission->manifest.jobs.at(static_cast<std::size_t>(key.element));
  for (const protocol::TaskSpec& task : born_with) given_[task.member] = {task.id, began_};
  queue_.emplace(settings_, born_with);
  const bool looks_seldom = born_with.size() == 1 && settings_.idle == Duration(0);
  submission->on_order[key.element] = [this, looks_seldom] {
    const Duration longest =
        looks_seldom ? protocol::revocation_interval(world_.now() - began_) : Duration(1);
    after(longest * world_.dice.fraction(), [this] { work(); });
  };
  if (settings_.idle > Duration(0)) {
    unsent_.emplace_back(protocol::WorkerStarted{key, allocation_.job_id, "node", world_.wall_clock(),
                                                 settings_.time_limit, settings_.capacity});
    send_reports();
  }
  busy_at_ = world_.now();
  work();
}

void ModelWorker::read_orders() {
  ModelSpool::Submission* submission = stage_.spool.find(allocation_.key.token);
  bool is_revoked = submission == nullptr;
  while (!is_revoked && orders_read_ < submission->orders[allocation_.key.element].size()) {
    const Order& order = submission->orders[allocation_.key.element][orders_read_++];
    is_revoked = order.kind == Order::Kind::revoke;
    if (order.kind == Order::Kind::run) given_[order.task.member] = {order.task.id, world_.now()};
    if (!is_revoked && queue_->obey(order)) stop_script(order.task.member, Ended::Kind::interrupted);
  }
  if (is_revoked && !std::exchange(is_revoked_, true)) stop_all();
}

void ModelWorker::work() {
  if (!queue_->is_empty()) busy_at_ = world_.now();
  read_orders();
  watch_memory();
  const Duration time_left =
      settings_.time_limit ? began_ + *settings_.time_limit - world_.now() : Duration::max();
  while (auto task = queue_->start_next(time_left)) run_script(std::move(*task));
  report_given_back();
  const Duration idle_left = busy_at_ + settings_.idle - world_.now();
  if (queue_->is_empty() && (queue_->is_closed() || idle_left < Duration(1e-6))) return leave();
  if (queue_->is_empty()) after(idle_left, [this] { work(); });
  if (!unsent_.empty())
    after(queue_->is_waiting() ? world_.dice.seconds(0, 0.25) : Duration(0), [this] { send_reports(); });
}

void ModelWorker::report_given_back() {
  for (const int member : queue_->take_given_back()) {
    world_.log("job {} gives back its task {}", allocation_.job_id, member);
    unsent_.emplace_back(
        Ended{allocation_.key, member, Ended::Kind::not_started, {}, {}, allocation_.job_id});
  }
}

void ModelWorker::run_script(protocol::TaskSpec task) {
  const TaskPlan& plan = stage_.scenario.tasks.at(task.id);
  world_.log("job {} starts {}", allocation_.job_id, task.id);
  for (const protocol::OutputSpec& output : task.outputs) {
    world_.require(output.replace || task.keep_outputs || !stage_.files.on_node(output.path),
                   "{} is stopped by its own earlier output", task.id);
  }
  for (const std::string& path : plan.reads)
    world_.require(stage_.files.on_node(path).has_value(), "{} cannot find {}", task.id, path);
  Amounts draws = plan.draws;
  if (is_here())
    draws.insert({{"cpus", task.share.cpus}, {"mem", task.share.mem.count()}, {"machine", task.share.cpus}});
  stage_.audit.script_starts(task.id, {allocation_.key, task.member},
                             allocation_.is_duplicate ? Amounts() : draws, given_.at(task.member).second,
                             task.keep_outputs);
  if (scripts_.empty() && !is_here() && !allocation_.is_duplicate)
    stage_.audit.job_works(allocation_.key,
                           {{"jobs", 1}, {"cpus", allocation_.cpus}, {"mem", allocation_.mem_mib}}, began_);
  for (const protocol::OutputSpec& output : task.outputs) stage_.files.write_on_node(output.path, 1);

  const int member = task.member;
  const Duration allowed = std::min(plan.duration, task.time_limit.value_or(plan.duration));
  const std::int64_t most_mib = is_here() || task.sharing.memory ? plan.peak_mib
                                : settings_.capacity             ? task.share.mem.count()
                                                                 : allocation_.mem_mib;
  const Ended::Kind kind = plan.peak_mib > most_mib  ? Ended::Kind::out_of_memory
                           : allowed < plan.duration ? Ended::Kind::timeout
                                                     : Ended::Kind::ok;
  // It takes half of its memory at once, and leaps to its peak later.
  const std::int64_t peak = std::min(plan.peak_mib, most_mib);
  scripts_[member] = {std::move(task), world_.now(), peak / 2};
  if (settings_.uses_grant) {
    after(allowed * world_.dice.fraction(), [this, member, peak] {
      if (!scripts_.contains(member)) return;
      scripts_.at(member).used_mib = peak;
      work();
    });
  }
  busy_at_ = world_.now();
  after(Duration(0.5), [this, member] {
    if (!scripts_.contains(member)) return;
    unsent_.emplace_back(
        protocol::Started{allocation_.key, member, allocation_.job_id, "node", world_.wall_clock()});
    send_reports();
  });
  after(allowed, [this, member, kind] { end_script(member, kind); });
}

void ModelWorker::end_script(int member, Ended::Kind kind) {
  if (!scripts_.contains(member)) return;
  if (kind == Ended::Kind::out_of_memory && !settings_.capacity && world_.dice.chance(0.5)) {
    stage_.spool.logs[allocation_.key] = "error: Detected 1 oom-kill event(s)";
    kill(Kill::outright, false);
    return on_exit_("OUT_OF_MEMORY");
  }
  const int status = kind == Ended::Kind::ok ? stage_.audit.take_exit_status(scripts_.at(member).task.id) : 1;
  stop_script(member, kind == Ended::Kind::ok && status != 0 ? Ended::Kind::error : kind, status);
  busy_at_ = world_.now();
  work();
}

void ModelWorker::stop_script(int member, Ended::Kind kind, int exit_status) {
  constexpr std::array names{"ok", "error", "out of memory", "timeout", "interrupted"};
  const Script script = std::move(scripts_.extract(member).mapped());
  const TaskPlan& plan = stage_.scenario.tasks.at(script.task.id);
  const bool is_ok = kind == Ended::Kind::ok;
  world_.log("job {} ends {}: {}, status {}", allocation_.job_id, script.task.id,
             kind == Ended::Kind::evicted ? "evicted" : names.at(static_cast<std::size_t>(kind)),
             exit_status);
  stage_.audit.script_stops(script.task.id, is_ok);
  if (scripts_.empty()) stage_.audit.job_rests(allocation_.key);
  queue_->end(member);
  has_failed_ = has_failed_ || !is_ok;

  const Duration wall = world_.now() - script.began;
  Ended record{allocation_.key,
               member,
               kind,
               exit_status,
               {},
               allocation_.job_id,
               "node",
               {world_.wall_clock() - wall.count(), wall, {}, plan.peak_mib << 20U}};
  if (is_ok) record.result = plan.result;
  for (const protocol::OutputSpec& output : script.task.outputs) {
    if (is_ok) stage_.files.write_on_node(output.path, 2);
    const auto file = stage_.files.on_node(output.path);
    record.outputs.push_back({output.path, file.value_or(FileStamp()), marks_of(file)});
  }
  unsent_.emplace_back(std::move(record));
}

void ModelWorker::watch_memory() {
  const Mebibytes limit(allocation_.mem_mib);
  while (true) {
    std::vector<job::TaskQueue::Use> pooled;
    std::int64_t used = 0;
    for (const auto& [member, script] : scripts_) {
      used += script.used_mib;
      if (script.task.sharing.memory)
        pooled.push_back({member, Mebibytes(script.used_mib), world_.now() - script.began});
    }
    if (pooled.empty()) return;
    queue_->note_memory(Mebibytes(used), limit);
    const auto eviction = queue_->choose_eviction(pooled, Mebibytes(used), limit);
    if (!eviction)
      return world_.require(used <= limit.count(), "job {} lets its tasks take {}M", allocation_.job_id,
                            used);
    const Script& script = scripts_.at(eviction->member);
    const PooledMemory& claim = script.task.sharing.memory.value();
    world_.require(!claim.is_reserved || script.used_mib > claim.use.request.count(),
                   "{} is evicted within its reservation", script.task.id);
    stop_script(eviction->member, eviction->kind);
  }
}

void ModelWorker::stop_all() {
  queue_->close();
  while (!scripts_.empty()) stop_script(scripts_.begin()->first, Ended::Kind::interrupted);
}

void ModelWorker::send_reports() {
  if (unsent_.empty()) return;
  const std::vector<protocol::Message> messages = std::exchange(unsent_, {});
  last_report_shows_at_ = stage_.spool.post(messages, last_report_shows_at_, !is_here());
  if (last_report_shows_at_ > world_.now())
    world_.log("job {}'s report will be {:.2f} s late", allocation_.job_id,
               (last_report_shows_at_ - world_.now()).count());
  for (const protocol::Message& message : messages) {
    const auto* ended = std::get_if<Ended>(&message);
    if (ended == nullptr || ended->kind != Ended::Kind::ok) continue;
    stage_.audit.set_on_record(given_.at(ended->member).first, true);
    in_the_post_.emplace_back(given_.at(ended->member).first, last_report_shows_at_);
  }
}

void ModelWorker::leave() {
  if (settings_.idle > Duration(0) && !is_revoked_)
    unsent_.emplace_back(protocol::WorkerEnded{allocation_.key, world_.wall_clock()});
  send_reports();
  has_ended_ = true;
  world_.after(world_.dice.seconds(0, 0.5), [this] { on_exit_(has_failed_ ? "FAILED" : "COMPLETED"); });
}

void ModelWorker::kill(Kill how, bool is_fault) {
  // When Slurm says that it killed a job, the controller waits for no report.
  for (const auto& [id, shows_at] : how == Kill::with_node ? decltype(in_the_post_)() : in_the_post_) {
    if (shows_at > world_.now()) stage_.audit.set_on_record(id, false);
  }
  // The controller may not know which of its tasks a killed worker had come to.
  if (is_fault) stage_.spool.note_kill(allocation_.key);
  if (std::exchange(has_ended_, true) || !queue_) return;
  stop_all();
  if (how != Kill::with_warning) return;
  report_given_back();
  if (settings_.idle > Duration(0))
    unsent_.emplace_back(protocol::WorkerEnded{allocation_.key, world_.wall_clock()});
  const std::size_t before = in_the_post_.size();
  send_reports();
  for (std::size_t i = before; i < in_the_post_.size(); ++i)
    stage_.audit.set_on_record(in_the_post_[i].first, in_the_post_[i].second <= world_.now());
}

}  // namespace stint::simulation
