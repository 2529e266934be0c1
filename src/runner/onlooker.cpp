#include "stint/runner/onlooker.hpp"

#include <algorithm>
#include <utility>

#include "stint/controller/controller.hpp"
#include "stint/protocol/file_spool.hpp"
#include "stint/protocol/job_files.hpp"
#include "stint/protocol/lock.hpp"

namespace stint::runner {
namespace {

using protocol::JobKey;

/// A controller writes in its lock's folder every few seconds. The rest allows for caches and skewed clocks.
constexpr Duration longest_silence{600};

Duration silence_of(const protocol::Layout& layout) {
  std::int64_t latest_ns = 0;
  for (const std::string& name : list_folder(layout.lock())) {
    if (const auto stamp = try_stamp_of(join_path(layout.lock(), name)))
      latest_ns = std::max(latest_ns, stamp->modified_ns);
  }
  return Duration(latest_ns == 0 ? 0 : wall_now() - static_cast<double>(latest_ns) / 1e9);
}

class ReadOnlySpool final : public protocol::Spool {
 public:
  explicit ReadOnlySpool(const protocol::Layout& layout) : layout_(layout) {}

  std::vector<protocol::Message> collect(bool) override { return protocol::read_inbox(layout_); }
  std::optional<protocol::Claim> claim_of(JobKey job) override {
    return protocol::JobFiles(layout_, job).claim();
  }
  std::optional<protocol::Claim> try_void(JobKey job) override { return claim_of(job); }

  void open(const protocol::Manifest&) override {}
  void close(protocol::Token) override {}
  std::vector<protocol::Token> open_tokens() override { return {}; }
  std::map<int, protocol::TaskSpec> tasks_of(JobKey, const std::set<int>&) override { return {}; }
  void send(JobKey, const std::vector<protocol::Order>&) override {}
  void acknowledge() override {}
  std::string log_tail(JobKey) override { return {}; }

 private:
  const protocol::Layout& layout_;
};

class NoExecutor final : public protocol::Executor {
 public:
  bool ready(Instant) override { return false; }
  int largest_submission() const override { return 0; }
  void submit(const protocol::Submission&, Instant) override {}
  void cancel(std::vector<protocol::Cancellation>, Instant) override {}
  void watch(std::vector<protocol::Watch>, bool, Instant) override {}
  std::vector<protocol::ExecutorEvent> advance(Instant) override { return {}; }
  bool busy() const override { return false; }
  const Cluster* cluster(Instant, const std::string&) override { return nullptr; }
  bool blames_memory(std::string_view) const override { return false; }
  protocol::CallCounts take_call_counts() override { return {}; }
};

}  // namespace

std::optional<ProcessIdentity> live_controller(const protocol::Layout& layout) {
  auto holder = protocol::Lock::holder(layout);
  if (holder && holder->liveness() != ProcessIdentity::Liveness::alive &&
      silence_of(layout) > longest_silence)
    holder.reset();
  return holder;
}

void catch_up(store::Store& snapshot, const protocol::Layout& layout, const std::string& folder) {
  ReadOnlySpool spool(layout);
  // Before the inbox is read, since a worker reports and then exits.
  std::set<JobKey> jobs;
  for (const controller::OpenSubmission& open : snapshot.open_submissions()) {
    for (const controller::Worker& worker : open.workers) jobs.insert(worker.key);
    for (const controller::Attempt& attempt : open.attempts) jobs.insert(attempt.job);
  }
  if (jobs.empty()) return;
  std::erase_if(jobs, [&](JobKey job) {
    const auto claim = spool.claim_of(job);
    return !claim || claim->process.liveness() != ProcessIdentity::Liveness::dead;
  });
  graph::Disk disk(graph::Disk::Access::read_only);
  NoExecutor executor;
  controller::catch_up(
      {snapshot, spool, disk, executor, executor, random_bits, wall_now, [] {}, !layout.name().empty()},
      folder, jobs);
}

}  // namespace stint::runner
