#include "submitter.hpp"

#include <cassert>

#include "arguments.hpp"
#include "replies.hpp"

namespace stint::slurm {
namespace {

constexpr int burst = 20;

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

void Submitter::submit(const protocol::Submission& submission, const SiteFacts& facts) {
  assert(!call_);
  submission_ = submission;
  started_at_ = context_.now();
  refilled_at_ = std::max(refilled_at_, started_at_) + Duration(1 / context_.options().submit_rate);
  std::vector<std::string> argv = sbatch_command(submission, context_.options());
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
  if (verdict.array_too_large) {
    largest_array_ = submission_.jobs / 2;
  } else if (verdict.reply.kind == Kind::accepted || verdict.reply.kind == Kind::rejected) {
    failures_ = 0;
  } else {
    paused_until_ = context_.now() + context_.backoff(++failures_);
  }
  return verdict.reply;
}

}  // namespace stint::slurm
