#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <list>

#include "gpu_watch.hpp"
#include "memory_watch.hpp"
#include "slot_process.hpp"
#include "stint/base/modes.hpp"
#include "stint/job/run.hpp"
#include "stint/protocol/codec.hpp"
#include "stint/protocol/job_files.hpp"
#include "stint/protocol/outbox.hpp"
#include "stint/protocol/shared_files.hpp"
#include "stint/protocol/spool.hpp"
#include "task_queue.hpp"

namespace stint::job {
namespace {

using protocol::Ended;
using protocol::JobFiles;

constexpr Duration report_interval{0.25};
/// Tasks that start within this time of each other share one look at the orders.
constexpr Duration shortest_order_look{0.02};

/// Nothing for a duplicate, or for a job that the controller has voided.
std::optional<protocol::Assignment> claim(const protocol::Layout& layout, protocol::JobKey key) {
  constexpr int most_looks = 3;
  const JobFiles files(layout, key);
  auto assignment = files.assignment();
  for (int look = 0; !assignment && look < most_looks; ++look) {
    // This node may have cached the folder as it was before the submission.
    if (look > 0) ::usleep(100'000);
    protocol::refresh_listing(layout.submissions());
    files.revalidate();
    assignment = files.assignment();
  }
  if (!assignment || !files.try_claim({own_job_id(), ProcessIdentity::current()})) return std::nullopt;
  return assignment;
}

/// What the site allows the whole job on this node.
Mebibytes memory_limit(const protocol::WorkerSettings& settings) {
  if (!settings.uses_grant) return {};
  return std::max(settings.capacity->mem, granted_memory(settings.capacity->cpus));
}

/// The one program on a node. It takes orders, has its slots run the tasks, and reports.
class Worker {
 public:
  Worker(WorkerFacts facts, std::vector<protocol::TaskSpec> tasks, Signals& signals)
      : facts_(std::move(facts)),
        signals_(signals),
        files_(facts_.layout, facts_.key),
        outbox_(facts_.layout, facts_.key),
        launcher_(facts_.layout.root(),
                  facts_.settings.uses_grant ? std::optional(facts_.key.element) : std::nullopt),
        is_for_one_task_(tasks.size() == 1 && !takes_tasks()),
        queue_(facts_.settings, std::move(tasks)),
        memory_(memory_limit(facts_.settings)) {}

  int run() {
    const Instant deadline = signals_.running_time() + facts_.settings.time_limit.value_or(Duration::max());
    if (facts_.settings.capacity) launcher_.share_setup();
    watch_gpus();
    if (takes_tasks()) introduce_itself();
    // It gets no order before its claim is seen, and it has only just made that.
    if (is_for_one_task_) next_look_ = next_check_;
    for (Duration pause{0};; pause = until_next_duty()) {
      wait(pause);
      measure();
      const bool may_be_outdated =
          !is_for_one_task_ && queue_.has_room() && steady_now() >= looked_at_ + shortest_order_look;
      if (steady_now() >= next_look_ || may_be_outdated) read_orders();
      while (auto task = queue_.start_next(deadline - signals_.running_time())) start(std::move(*task));
      for (const int member : queue_.take_given_back()) report_for(member, Ended::Kind::not_started);
      if (queue_.is_empty() && (queue_.is_closed() || steady_now() >= busy_at_ + facts_.settings.idle)) break;
      keep_in_touch();
    }
    leave();
    if (signals_.stop() != 0) return 128 + signals_.stop();
    // The failure of one task among many must not end the workers on the job's other nodes.
    if (facts_.settings.uses_grant) return queue_.is_closed() && !is_revoked_ ? 1 : 0;
    return is_for_one_task_ ? status_ : std::min(status_, 1);
  }

 private:
  bool takes_tasks() const { return facts_.settings.idle > Duration(0); }

  void watch_gpus() {
    const std::vector<std::string> names = facts_.settings.capacity ? facts_.settings.gpus : granted_gpus();
    if (names.empty()) return;
    queue_.set_gpus(gpus_.emplace(names).gpus());
    busy_at_ = steady_now();
  }

  void measure() {
    if (gpus_) {
      gpus_->read();
      for (const auto& [device, used] : gpus_->take_use()) queue_.note_gpu_memory(device, used);
    }
    if (steady_now() < memory_.next_look()) return;
    if (const auto evicted = memory_.look(queue_))
      std::ranges::find(slots_, evicted, &SlotProcess::member)->is_cancelled = true;
  }

  void introduce_itself() {
    // The controller may be slow to see that it has started.
    if (queue_.is_empty()) busy_at_ += std::min(facts_.settings.file_wait, Duration(30));
    const Descriptor made(
        ::open(files_.orders_path().c_str(), O_RDONLY | O_CREAT, mode_for(files_.orders_path())));
    // This wakes it at once if the controller is on the same host. Otherwise it finds orders by looking.
    order_events_ = Descriptor(::inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
    ::inotify_add_watch(order_events_.get(), files_.orders_path().c_str(), IN_MODIFY | IN_ATTRIB);
    outbox_.add(protocol::encode(protocol::WorkerStarted{facts_.key, facts_.job_id, own_host(), wall_now(),
                                                         facts_.settings.time_limit, facts_.settings.capacity,
                                                         gpus_ ? gpus_->gpus() : std::vector<Gpu>()}));
  }

  Duration until_next_duty() const {
    Instant next =
        std::min({next_look_, memory_.next_look(), facts_.settings.beats ? next_beat_ : Instant::max()});
    if (outbox_.unsent_bytes() > 0) next = std::min(next, next_report_);
    if (queue_.is_empty()) next = std::min(next, busy_at_ + facts_.settings.idle);
    // It wakes often, so as to know how long a suspension has lasted.
    return std::min(next - steady_now(), Duration(1));
  }

  void wait(Duration longest) {
    std::vector<int> sources = gpus_ ? gpus_->sources() : std::vector<int>();
    sources.push_back(order_events_.get());
    for (const SlotProcess& slot : slots_) sources.push_back(slot.socket());
    const int stop_before = signals_.stop();
    const std::set<int> readable = signals_.wait(longest, sources);
    if (!queue_.is_empty()) busy_at_ = steady_now();
    // Slurm may signal this process alone.
    if (signals_.continued()) signal_tasks(SIGCONT);
    signals_.forget_continue();
    for (const int warning : signals_.take_warnings()) signal_tasks(warning);
    if (signals_.stop() != stop_before) stop(signals_.stop());
    if (std::array<char, 4096> events; readable.contains(order_events_.get()) &&
                                       ::read(order_events_.get(), events.data(), events.size()) > 0)
      next_look_ = {};
    for (auto slot = slots_.begin(); slot != slots_.end();) {
      if (!readable.contains(slot->socket()) || hear(*slot)) {
        ++slot;
        continue;
      }
      const std::optional<int> member = slot->member;
      slot = slots_.erase(slot);
      launcher_.set_sweeping(true);
      if (member) report_lost(*member);
    }
  }

  /// Returns whether the slot can go on.
  bool hear(SlotProcess& slot) {
    while (const auto report = slot.next_report()) {
      const bool has_ended = report->kind != SlotReport::started;
      if (has_ended && slot.is_watched) {
        report_end(std::get<Ended>(protocol::decode_messages(report->message, "a slot").front()));
      } else {
        outbox_.add(report->message);
      }
      if (!has_ended) continue;
      queue_.end(*std::exchange(slot.member, std::nullopt));
      // The controller may be waiting to send more.
      if (!queue_.is_waiting()) next_report_ = {};
      if (slot.is_cancelled) return false;
      status_ = std::max(status_, report->exit_status);
      // Only the scheduler can say why, and it does once the job has ended.
      if (report->kind == SlotReport::interrupted) queue_.close();
      return true;
    }
    return !slot.is_gone();
  }

  /// For a task whose slot was killed.
  void report_lost(int member) {
    std::set<int> others = gpus_ ? gpus_->children() : std::set<int>();
    for (const SlotProcess& slot : slots_) others.insert(slot.pid());
    kill_children_but(others);
    queue_.end(member);
    // Slurm may be killing the job's processes one by one, and then its reason is the better one.
    if (!facts_.job_id.empty()) ::sleep(1);
    if (facts_.settings.capacity) return report_for(member, Ended::Kind::lost);
    send_last_reports();
    ::raise(SIGKILL);
  }

  void read_orders() {
    const Instant now = looked_at_ = steady_now();
    const bool is_due = now >= next_check_;
    if (is_due) files_.revalidate();
    auto orders = files_.read_orders();
    bool is_revoked = (is_due || !orders) && files_.is_closed();
    for (protocol::Order& order : orders ? std::move(*orders) : std::vector<protocol::Order>()) {
      heard_at_ = now;
      const int member = order.task.member;
      is_revoked |= order.kind == protocol::Order::Kind::revoke;
      if (order.kind == protocol::Order::Kind::stay) busy_at_ = now;
      if (is_revoked || !queue_.obey(std::move(order))) continue;
      SlotProcess& slot = *std::ranges::find(slots_, member, &SlotProcess::member);
      if (!std::exchange(slot.is_cancelled, true)) ::kill(slot.pid(), SIGINT);
    }
    if (is_revoked && !std::exchange(is_revoked_, true)) stop(SIGINT);
    if (is_due) next_check_ = now + protocol::revocation_interval(now - began_);
    // Orders mostly come soon after other orders, or in answer to a report.
    const Duration quiet = now - heard_at_;
    const Duration pause =
        std::clamp(quiet / 2, Duration(0.1), std::clamp(quiet / 10, Duration(1), Duration(2)));
    next_look_ = files_.has_unread_orders() ? now : is_for_one_task_ ? next_check_ : now + pause;
  }

  SlotProcess& add_slot() {
    SlotProcess& slot = slots_.emplace_back(facts_, launcher_);
    // If each swept, each would check on all the others.
    launcher_.set_sweeping(false);
    return slot;
  }

  void start(protocol::TaskSpec task) {
    busy_at_ = steady_now();
    const auto spare = std::ranges::find(slots_, std::optional<int>(), &SlotProcess::member);
    try {
      SlotProcess& slot = spare != slots_.end() ? *spare : add_slot();
      // A task that has the job to itself has its GPUs, however they were asked for.
      const bool has_gpus = gpus_ && (task.sharing.gpu || !facts_.settings.capacity);
      if (has_gpus) gpus_->start(task.member, slot.pid(), task.sharing.gpu.value_or(GpuShare()));
      if (task.sharing.memory) memory_.start(task, slot.pid());
      slot.is_watched = has_gpus || task.sharing.memory || is_for_one_task_;
      slot.start({.task = task});
    } catch (const SystemError& error) {
      queue_.end(task.member);
      report_for(task.member, Ended::Kind::lost, error.what());
    }
  }

  void signal_tasks(int number) {
    for (const SlotProcess& slot : slots_) {
      if (slot.member) ::kill(slot.pid(), number);
    }
  }

  void stop(int number) {
    queue_.close();
    signal_tasks(number);
  }

  void report_for(int member, Ended::Kind kind,
                  std::string cause = "the process that watched it was killed") {
    report_end({facts_.key, member, kind, {}, std::move(cause), facts_.job_id, own_host()});
  }

  void report_end(Ended report) {
    has_task_logged_ |= report.log_end > 0;
    memory_.end(report);
    if (gpus_) gpus_->end(report);
    outbox_.add(protocol::encode(report));
  }

  void keep_in_touch() {
    const Instant now = steady_now();
    if (facts_.settings.beats && now >= next_beat_) {
      next_beat_ = now + std::clamp(facts_.settings.file_wait / 4, Duration(1), Duration(5));
      protocol::beat(files_.heartbeat_path());
    }
    if (now < next_report_ || outbox_.unsent_bytes() == 0) return;
    next_report_ = now + report_interval;
    try {
      outbox_.send();
      heard_at_ = now;
      if (takes_tasks()) next_look_ = std::min(next_look_, now + Duration(0.1));
    } catch (const SystemError&) {
      // The reports stay for the next try.
    }
  }

  void leave() {
    slots_.clear();
    const std::string log = facts_.layout.log(facts_.key);
    if (status_ == 0 && is_log_empty(log)) ::unlink(log.c_str());
    if (takes_tasks() && !is_revoked_)
      outbox_.add(protocol::encode(protocol::WorkerEnded{facts_.key, wall_now()}));
    // The controller could not remove the folder while the log was in it.
    if (is_revoked_ && files_.is_closed()) ::rmdir(facts_.layout.logs(facts_.key.token).c_str());
    send_last_reports();
  }

  bool is_log_empty(const std::string& path) const {
    // Only the task and this process's own output go to the log of a job with one task.
    struct stat status {};
    if (is_for_one_task_ && has_task_logged_) return false;
    return (is_for_one_task_ ? ::fstat(STDOUT_FILENO, &status) : ::stat(path.c_str(), &status)) == 0 &&
           S_ISREG(status.st_mode) && status.st_size == 0;
  }

  /// If the disk is full, it tries for as long as the work would take to do again.
  void send_last_reports() {
    const Instant now = steady_now();
    const Duration worked = queue_.is_closed() ? Duration(0) : now - began_;
    for (const Instant end = now + std::max({facts_.settings.file_wait, Duration(5), worked});;
         signals_.wait(report_interval)) {
      try {
        return outbox_.send();
      } catch (const SystemError& error) {
        // Without a state folder, nobody is listening.
        if (error.code() == ENOENT || steady_now() >= end) throw;
      }
    }
  }

  const WorkerFacts facts_;
  Signals& signals_;
  JobFiles files_;
  protocol::Outbox outbox_;
  Launcher launcher_;
  bool is_for_one_task_;
  TaskQueue queue_;
  MemoryWatch memory_;
  std::optional<GpuWatch> gpus_;
  std::list<SlotProcess> slots_;
  Descriptor order_events_;
  bool is_revoked_ = false;
  bool has_task_logged_ = false;
  int status_ = 0;

  Instant began_ = steady_now();
  Instant busy_at_ = began_;
  Instant heard_at_ = began_;
  Instant next_check_ = began_ + protocol::revocation_interval({});
  Instant next_beat_ = began_ + Duration(1);
  Instant looked_at_;
  Instant next_look_;
  Instant next_report_;
};

}  // namespace

int run(const std::string& state_root, protocol::JobKey key) {
  try {
    close_descriptors_but(-1);
    const protocol::Layout layout(absolute_path(state_root));
    limit_modes_below(layout.root());
    // What a killed slot leaves becomes our children.
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    Signals signals(false);
    auto assignment = claim(layout, key);
    if (!assignment) return 0;
    if (assignment->settings.uses_grant) take_grant(assignment->settings);
    limit_mode(STDOUT_FILENO, layout.log(key));
    return Worker({layout, key, std::move(assignment->settings), own_job_id().text()},
                  std::move(assignment->tasks), signals)
        .run();
  } catch (const Error& error) {
    std::fputs((error.render() + '\n').c_str(), stderr);
    return 2;
  }
}

}  // namespace stint::job
