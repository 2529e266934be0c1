#include "stint/job/run.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "member.hpp"
#include "process_tree.hpp"
#include "stint/base/error.hpp"
#include "stint/base/modes.hpp"
#include "stint/protocol/shared_files.hpp"

namespace stint::job {
namespace {

using protocol::Assignment;
using protocol::Ended;
using protocol::JobFiles;
using protocol::JobKey;

constexpr int manifest_looks = 3;
constexpr Duration manifest_poll{0.1};
constexpr Duration offer_poll{0.005};
/// A larger result leaves its mark on the job's own peak memory.
constexpr std::size_t small_result = std::size_t{64} << 10U;

/// Empty for a local job.
std::string slurm_job_id() {
  const auto array = environment_variable("SLURM_ARRAY_JOB_ID");
  const auto element = environment_variable("SLURM_ARRAY_TASK_ID");
  if (array && element) return *array + "_" + *element;
  return environment_variable("SLURM_JOB_ID").value_or("");
}

/// Whatever the job's parent left open must not reach the scripts.
void close_inherited_descriptors() {
  for (const std::string& name : list_folder("/proc/self/fd")) {
    if (const int number = std::atoi(name.c_str()); number > STDERR_FILENO) ::close(number);
  }
}

int exit_status_for(const Ended& record, bool is_alone) {
  if (record.kind == Ended::Kind::ok || record.kind == Ended::Kind::not_started) return 0;
  return is_alone ? std::max(record.exit_status.value_or(1), 1) : 1;
}

/// One process: the job that was submitted, and then each that it is handed.
class Job {
 public:
  Job(const std::string& state_root, JobKey key) : layout_(state_root), first_(key), launcher_(state_root) {}

  int run() {
    for (std::optional<JobKey> key = first_; key;) {
      const auto assignment = claim(*key);
      if (!assignment) break;
      const bool lingers = work_through(*key, *assignment);
      key = lingers ? await_next(*key, assignment->settings.linger) : std::nullopt;
    }
    if (first_log_is_spare_) remove_first_log();
    return signals_.stop() != 0 ? 128 + signals_.stop() : status_;
  }

 private:
  /// Nothing for a duplicate, or for a job whose attempt was voided.
  std::optional<Assignment> claim(JobKey key) {
    const JobFiles files(layout_, key);
    auto assignment = files.assignment();
    for (int look = 0; !assignment && look < manifest_looks; ++look) {
      // This node may have cached the folder as it was before the submission.
      if (look > 0) signals_.wait(manifest_poll);
      protocol::refresh_listing(layout_.submissions());
      files.revalidate();
      assignment = files.assignment();
    }
    if (!assignment || !files.try_claim({job_id_, ProcessIdentity::current()})) return std::nullopt;
    if (key != first_ && !job_id_.empty()) {
      files.note_scheduler_log({first_, try_stamp_of(layout_.log(first_)).value_or(FileStamp{}).size});
    }
    forget_own_peak();
    return assignment;
  }

  /// Returns whether the job has offered to take more work.
  bool work_through(JobKey key, const Assignment& assignment) {
    Shift shift(layout_, key, assignment, signals_, job_id_);
    signals_.wait(Duration(0));
    if (const auto limit = assignment.settings.time_limit)
      deadline_ = std::min(deadline_, signals_.running_time() + *limit);
    const int count = static_cast<int>(assignment.members.size());
    bool all_ok = true;
    bool lingers = false;
    for (int member = 0; member < count; ++member) {
      const Place place{member, member + 1 == count};
      Ended record = run_or_give_back(shift, assignment.members[static_cast<std::size_t>(member)], place);
      all_ok = all_ok && record.kind == Ended::Kind::ok;
      status_ = std::max(status_, exit_status_for(record, place.is_alone()));
      if (place.is_last && record.kind == Ended::Kind::ok && assignment.settings.linger > Duration(0)) {
        lingers = record.awaits_next = protocol::Offer(layout_, key).make();
      }
      shift.report(std::move(record));
    }
    launcher_.tidy();
    if (all_ok && shift.log().size() == 0) {
      // Slurm says in the first log why it killed a job, whichever task that was running by then.
      if (key == first_ && lingers && shift.under_slurm()) {
        first_log_is_spare_ = true;
      } else {
        ::unlink(layout_.log(key).c_str());
      }
    }
    shift.send_last_letter();
    return lingers;
  }

  Ended run_or_give_back(Shift& shift, const protocol::TaskSpec& task, Place place) {
    shift.wait(Duration(0));
    if (std::exchange(holds_large_result_, false)) forget_own_peak();
    shift.look_for_revocation();
    if (shift.must_stop()) return give_back(shift, place.member, "its job " + shift.why_stopped());
    if (place.member > 0 && signals_.running_time() + task.time_limit.value_or(Duration(0)) > deadline_) {
      return give_back(shift, place.member, "its job had too little time left");
    }
    Ended record = run_member(shift, launcher_, task, place);
    holds_large_result_ = record.result && record.result->size() > small_result;
    return record;
  }

  std::optional<JobKey> await_next(JobKey key, Duration linger) {
    const protocol::Offer offer(layout_, key);
    const Instant end = steady_now() + std::min(linger, deadline_ - signals_.running_time());
    while (!offer.is_answered() && signals_.stop() == 0 && steady_now() < end) signals_.wait(offer_poll);
    const auto next = offer.withdraw();
    return next ? std::optional(JobKey{*next, 0}) : std::nullopt;
  }

  void remove_first_log() const {
    const std::string log = layout_.log(first_);
    if (const auto stamp = try_stamp_of(log); stamp && stamp->size == 0) ::unlink(log.c_str());
    // The controller could not remove the folder while the log was in it.
    if (JobFiles(layout_, first_).is_closed()) ::rmdir(layout_.logs(first_.token).c_str());
  }

  protocol::Layout layout_;
  JobKey first_;
  Signals signals_;
  Launcher launcher_;
  std::string job_id_ = slurm_job_id();
  Instant deadline_ = Instant::max();  ///< In running time.
  bool first_log_is_spare_ = false;
  bool holds_large_result_ = false;
  int status_ = 0;
};

}  // namespace

int run(const std::string& state_root, JobKey key) {
  try {
    close_inherited_descriptors();
    limit_modes_below(absolute_path(state_root));
    // Orphans become our children, so that none escapes being measured and stopped.
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    return Job(absolute_path(state_root), key).run();
  } catch (const Error& error) {
    std::fputs((error.render() + '\n').c_str(), stderr);
    return 2;
  }
}

}  // namespace stint::job
