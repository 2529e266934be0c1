// When ready tasks go out, and how many to a call.
#include "dispatcher.hpp"

#include <algorithm>
#include <cmath>

namespace stint::controller {
namespace {

using graph::StepIndex;

constexpr Duration wait_for_room{5};
constexpr Duration wait_for_company{1};

/// Each costs the controller about a kilobyte, and a limit on jobs does not bound the tasks in packs.
constexpr std::size_t most_packed_attempts = 100'000;

constexpr std::size_t probes_for_times = 8;
/// Probes that keep failing, or that take very long, must not hold up the rest for good.
constexpr std::size_t most_probes = 16;
constexpr Duration longest_probing{3600};
/// A task that has run this long is known to be no short one.
constexpr Duration long_task{30};

std::int64_t divide_up(std::size_t amount, std::size_t each) {
  return static_cast<std::int64_t>((amount + each - 1) / each);
}

bool may_have_ranks(const Request& request) {
  return request.total_cpus() > request.cpus.value_or(1) || !request.sbatch_args.empty();
}

}  // namespace

Dispatcher::Dispatcher(graph::Graph& graph, const Ports& ports, Tracker& tracker, Budget& budget,
                       Sizer& sizer, const Options& options)
    : graph_(graph),
      ports_(ports),
      tracker_(tracker),
      budget_(budget),
      sizer_(sizer),
      options_(options),
      backlogs_(graph.workflow().steps.size()) {}

bool Dispatcher::dispatch(Instant now) {
  is_delaying_ = false;
  bool acted = false;
  // Later steps first, so that under a shared limit each dataset is finished before more are begun.
  const std::vector<StepIndex>& order = graph_.workflow().order;
  for (auto step = order.rbegin(); step != order.rend(); ++step) {
    const std::size_t before = backlogs_[*step].size();
    while (backlogs_[*step].size() > 0 && dispatch_step(*step, now)) {
    }
    acted |= backlogs_[*step].size() != before;
  }
  return acted;
}

std::optional<std::size_t> Dispatcher::pack_of(StepIndex step, Instant now) {
  const workflow::Step& model = step_at(step);
  if (model.pack != workflow::Step::automatic_pack) return model.pack;
  const Duration running = tracker_.longest_running(model.name, now);
  const auto typical = sizer_.evidence(step).typical_time();
  if (!typical && running < long_task) return std::nullopt;
  const auto to_come = graph_.counts(step).tasks[static_cast<std::size_t>(TaskState::waiting)];
  return automatic_pack(std::max(typical.value_or(running), running / 2), to_come);
}

std::optional<std::size_t> Dispatcher::probes_allowed(StepIndex step, bool needs_times, Instant now) {
  Backlog& backlog = backlogs_[step];
  const bool needs_sizes = sizer_.evidence(step).wants_probes() && !sizer_.is_local(step_at(step));
  if ((!needs_sizes && !needs_times) || backlog.probes_sent >= most_probes) return std::nullopt;
  if (now - backlog.probing_since.value_or(now) > longest_probing) return std::nullopt;
  const std::size_t wanted = needs_sizes ? sizing::probes_wanted : probes_for_times;
  const auto out = static_cast<std::size_t>(tracker_.jobs_of(step_at(step).name));
  // With this few, waiting would cost more time than it saves in anything else.
  if (out + backlog.size() <= wanted + wanted / 2) return std::nullopt;
  return out >= wanted || (out > 0 && backlog.probes_sent >= wanted) ? 0 : wanted - out;
}

bool Dispatcher::dispatch_step(StepIndex step, Instant now) {
  const workflow::Step& model = step_at(step);
  Backlog& backlog = backlogs_[step];
  const bool counts_as_job = options_.all_local || !model.local;
  if ((counts_as_job && budget_.free_jobs() <= 0) ||
      budget_.room_for({{limit_of_step(model.name), 1}}).free == 0)
    return false;
  if (model.pack != 1 && tracker_.attempts_in_flight() >= most_packed_attempts) return false;
  if (!ports_.executor(sizer_.is_local(model)).ready(now) || !size_ahead(step, now)) {
    is_delaying_ = true;
    return false;
  }
  const auto pack = pack_of(step, now);
  const auto probes = probes_allowed(step, !pack, now);
  if (probes == 0U) return false;
  if (probes) set_probes_aside(backlog, *probes);

  // The longest in line goes first, and a group that does not fit now lets the others by.
  std::vector<Groups::iterator> groups;
  for (auto group = backlog.groups.begin(); group != backlog.groups.end(); ++group) {
    if (!probes || group->first.is_probe) groups.push_back(group);
  }
  std::sort(groups.begin(), groups.end(), [](Groups::iterator a, Groups::iterator b) {
    return a->second.front().task < b->second.front().task;
  });
  return std::any_of(groups.begin(), groups.end(), [&](Groups::iterator group) {
    return dispatch_group(step, group, probes || group->first.runs_alone ? 1 : pack.value_or(1), probes, now);
  });
}

bool Dispatcher::holds_back(StepIndex step, bool is_cramped, Instant now) {
  Backlog& backlog = backlogs_[step];
  if (options_.is_brief || tracker_.jobs_of(step_at(step).name) == 0) return false;
  const graph::StepCounts& counts = graph_.counts(step);
  const bool more_may_come =
      counts.open_loops > 0 || counts.tasks[static_cast<std::size_t>(TaskState::waiting)] > backlog.size();
  if (!is_cramped && (!more_may_come || now - backlog.sent_at > wait_for_company || backlog.sent_at == now))
    return false;
  if (!backlog.held_since) backlog.held_since = now;
  const bool holds = now - *backlog.held_since < (is_cramped ? wait_for_room : wait_for_company);
  is_delaying_ |= holds;
  return holds;
}

bool Dispatcher::dispatch_group(StepIndex step, Groups::iterator group, std::size_t pack,
                                std::optional<std::size_t> probes, Instant now) {
  const workflow::Step& model = step_at(step);
  Backlog& backlog = backlogs_[step];
  std::deque<Sized>& tasks = group->second;
  const bool is_local = sizer_.is_local(model);
  if (pack > 1) put_largest_first(tasks);
  Request largest = tasks.front().request;
  if (model.pack != 1 && pack == 1) {
    for (const Sized& sized : tasks) largest.mem = std::max(largest.mem, sized.request.mem);
  }
  const Demand demand = sizer_.demand_of(model, largest, group->first.uses);
  const Budget::Room room = budget_.room_for(demand);
  if (room.free == 0) return false;
  if (is_local)
    pack = std::min(pack,
                    static_cast<std::size_t>(divide_up(backlog.size(), static_cast<std::size_t>(room.full))));

  const std::int64_t wanted = divide_up(std::min(tasks.size(), probes.value_or(tasks.size())), pack);
  const std::int64_t free_jobs = amount_in(demand, "jobs") > 0 ? budget_.free_jobs() : Budget::unlimited;
  std::int64_t jobs =
      std::min({wanted, free_jobs, std::int64_t{ports_.executor(is_local).largest_submission()}});
  std::int64_t share = std::min(jobs, room.free);
  if (is_local) {
    jobs = share;
  } else {
    // A throttle is fixed at submission, so an array takes only as many jobs as suits the slots that it gets.
    // Otherwise it could be left crawling through the whole step while the other slots stand idle.
    const std::int64_t all_jobs =
        std::min(divide_up(backlog.size(), pack) + tracker_.jobs_of(model.name), budget_.job_window());
    const double jobs_per_slot =
        std::max(1.0, static_cast<double>(all_jobs) / static_cast<double>(room.full));
    const std::int64_t fair_share =
        probes ? jobs : static_cast<std::int64_t>(round_up(static_cast<double>(wanted) / jobs_per_slot));
    share = std::min(share, fair_share);
    jobs = std::min(jobs, static_cast<std::int64_t>(round_up(jobs_per_slot * static_cast<double>(share))));
    const bool is_cramped = 2 * room.free < std::min(room.full, 2 * fair_share) ||
                            free_jobs < std::min(wanted, budget_.job_window() / 10);
    if (holds_back(step, is_cramped, now)) return false;
  }

  if (probes) {
    backlog.probes_sent += static_cast<std::size_t>(jobs);
    if (!backlog.probing_since) backlog.probing_since = now;
  }
  auto launch = prepare(step, take(backlog, group, pack, static_cast<std::size_t>(jobs)));
  if (!launch) return true;
  if (share < static_cast<std::int64_t>(launch->jobs.size()))
    launch->batch.throttle = launch->submission.throttle = static_cast<int>(share);
  backlog.held_since.reset();
  backlog.sent_at = now;
  tracker_.launch(std::move(*launch), now);
  return true;
}

Packs Dispatcher::take(Backlog& backlog, Groups::iterator group, std::size_t pack, std::size_t most_jobs) {
  const std::size_t before = group->second.size();
  Packs packs = take_packs(group->second, pack, most_jobs);
  backlog.sized -= before - group->second.size();
  if (group->second.empty()) backlog.groups.erase(group);
  return packs;
}

std::optional<Tracker::Launch> Dispatcher::prepare(StepIndex step, Packs packs, bool is_hand_over) {
  const workflow::Workflow& workflow = graph_.workflow();
  const workflow::Step& model = step_at(step);
  const bool is_local = sizer_.is_local(model);
  const Sized& first = packs.jobs.front().front();
  const bool lingers = model.reuse && !is_local && !first.runs_alone;
  if (lingers && !is_hand_over && packs.request.time && packs.jobs.front().size() == 1) {
    constexpr int spare_factor = 4;
    const std::chrono::minutes ample = spare_factor * *packs.request.time;
    packs.request.time = std::max(*packs.request.time, std::min(ample, first.longest_job.value_or(ample)));
  }

  Tracker::Launch launch{
      .batch = {.step = model.name,
                .script = sizer_.evidence(step).script(),
                .is_local = is_local,
                .demand = sizer_.demand_of(model, packs.request, first.uses)},
      .settings = {.folder = workflow.folder,
                   .file_wait = is_local && options_.all_local ? Duration(0) : workflow.settings.file_wait,
                   .linger = lingers ? Tracker::linger : Duration(0)},
      .submission = {.step = model.name, .request = packs.request, .warn_before_timeout = model.resume > 0}};
  if (!is_local && !is_hand_over) launch.settings.time_limit = packs.request.time;

  for (std::vector<Sized>& job : packs.jobs) {
    std::vector<std::pair<Tracker::Member, protocol::TaskSpec>> members;
    const bool shares_job = job.size() > 1 || is_hand_over;
    for (Sized& sized : job) {
      auto work = is_still_wanted(sized.task) ? graph_.prepare(sized.task, sized.request, sized.number)
                                              : std::nullopt;
      if (!work) continue;
      work->spec.keep_outputs = sized.keeps_outputs;
      if (!is_local && (shares_job || lingers)) work->spec.time_limit = sized.request.time;
      if (sizer_.reads_cluster_file(step))
        work->spec.env.emplace_back("STINT_CLUSTER", sizer_.cluster_file());
      const Request& own = sized.request;
      // When one rank dies, the others would wait for it until the time limit. But where ranks checkpoint,
      // the first to exit 75 must not cut the others short.
      if (!is_local && model.resume == 0 && may_have_ranks(own))
        work->spec.env.insert(work->spec.env.begin(), {"SLURM_KILL_BAD_EXIT", "1"});
      Attempt attempt{.task = work->spec.id,
                      .request = {.mem = packs.request.mem,
                                  .time = own.time,
                                  .cpus = own.cpus,
                                  .gpus = own.gpus,
                                  .partition = own.partition},
                      .fingerprint = std::move(work->fingerprint),
                      .is_remake = work->is_remake,
                      .is_resumed = sized.keeps_outputs,
                      .shares_job = shares_job,
                      .why = graph_.why_it_runs(sized.task),
                      .sizing = std::move(sized.sizing),
                      .mem_features = std::move(sized.mem_features),
                      .time_features = std::move(sized.time_features),
                      .outputs = std::move(work->output_keys),
                      .visited_folders = std::move(work->visited_folders)};
      members.emplace_back(Tracker::Member{std::move(attempt), sized.task}, std::move(work->spec));
      graph_.set_state(sized.task, is_local && job.size() == 1 ? TaskState::running : TaskState::queued);
    }
    if (!members.empty()) launch.jobs.push_back(std::move(members));
  }
  return launch.jobs.empty() ? std::nullopt : std::optional(std::move(launch));
}

}  // namespace stint::controller
