#include "submitter.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

#include "arguments.hpp"
#include "replies.hpp"

namespace stint::slurm {
namespace {

constexpr int burst = 20;

/// Takes the first of the request's partitions that had a free node of its size when the cluster was read.
void choose_partition(Request& request, const Cluster* cluster) {
  std::vector<std::string> names = std::exchange(request.other_partitions, {});
  if (cluster == nullptr) return;
  names.insert(names.begin(), request.partition);
  auto best = names.end();
  for (const Node& node : cluster->nodes) {
    if (!node.up || node.is_full || node.mem < request.mem || node.cpus < request.cpus_per_node() ||
        (request.gpus > 0 && node.gpus.empty()))
      continue;
    for (const std::uint32_t partition : node.partitions)
      best = std::find(names.begin(), best, cluster->partitions[partition].name);
  }
  if (best != names.end()) request.partition = *best;
}

}  // namespace

Submitter::Submitter(Context& context) : context_(context) {
  if (!allows_array_logs(context.options().layout)) {
    largest_array_ = 1;
    context.notice(
        "the state folder's path has a backslash, which keeps Slurm from naming the logs of an array, so "
        "each job is submitted by itself; `--state-dir` can name another folder");
  }
}

Instant Submitter::next_allowed_at() const {
  return refilled_at_ - Duration((burst - 1) / context_.options().submit_rate);
}

void Submitter::submit(const protocol::Submission& submission, const SiteFacts& facts,
                       const Cluster* cluster) {
  assert(!call_);
  submission_ = submission;
  if (refused_lists_.contains(submission.request.other_partitions))
    choose_partition(submission_.request, cluster);
  started_at_ = context_.now();
  refilled_at_ = std::max(refilled_at_, started_at_) + Duration(1 / context_.options().submit_rate);
  std::vector<std::string> argv = sbatch_command(submission_, context_.options());
  if (facts.sums_resident) argv.emplace_back("resident");  // For the batch script.
  call_ = context_.start(argv);
}

bool Submitter::has_persisted(const std::string& words) {
  constexpr int fewest_times = 5;
  constexpr Duration shortest_time{180};
  if (unknown_error_.words != words) unknown_error_ = {words, context_.now()};
  return ++unknown_error_.times >= fewest_times && context_.now() - unknown_error_.since >= shortest_time;
}

std::optional<protocol::Reply> Submitter::advance() {
  using Kind = protocol::Reply::Kind;
  const auto result = context_.finish(call_);
  if (!result) return std::nullopt;
  SbatchVerdict verdict = judge_sbatch(*result, submission_, context_.options().use_mem_per_cpu);
  // Safe even if the job exists, since a rejected attempt is voided.
  if (verdict.is_unknown_error && has_persisted(verdict.reply.words)) verdict.reply.kind = Kind::rejected;
  const std::vector<std::string>& list = submission_.request.other_partitions;
  // A site may take no lists, or refuse a job that any one partition of the list would.
  const bool may_mind_list = !list.empty() && !verdict.array_too_large &&
                             (verdict.reply.kind == Kind::rejected || verdict.is_unknown_error);
  if (may_mind_list) {
    refused_lists_.insert(list);
    if (verdict.reply.kind == Kind::rejected) verdict.reply.kind = Kind::deferred;
  } else if (verdict.array_too_large) {
    largest_array_ = submission_.jobs / 2;
  } else if (verdict.reply.kind == Kind::accepted || verdict.reply.kind == Kind::rejected) {
    failures_ = 0;
  } else {
    paused_until_ = context_.now() + context_.backoff(++failures_);
  }
  return verdict.reply;
}

}  // namespace stint::slurm
