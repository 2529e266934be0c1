#include "exit.hpp"

#include "stint/base/text.hpp"

namespace stint::controller {
namespace {

using Kind = FailureCause::Kind;

std::optional<Kind> proven_kill(std::optional<Outcome> outcome) {
  if (outcome == Outcome::timeout) return Kind::timeout;
  if (outcome == Outcome::cancelled) return Kind::job_cancelled;
  if (outcome == Outcome::preempted) return Kind::preempted;
  return outcome == Outcome::out_of_memory ? std::optional(Kind::out_of_memory) : std::nullopt;
}

}  // namespace

std::optional<Verdict> classify_exit(const ExitEvidence& evidence, const ExitFacts& facts) {
  std::optional<Outcome> outcome = evidence.outcome;
  if (!proven_kill(outcome) && facts.log_blames_memory) outcome = Outcome::out_of_memory;
  if (!outcome && facts.ran_to_its_limit) outcome = Outcome::timeout;
  if (const auto kind = proven_kill(outcome)) return Verdict{*outcome, {*kind, evidence.words}};

  // A job that has said that it was interrupted will say no more.
  const bool is_certain =
      !facts.was_claimed || evidence.reports_visible || (outcome && facts.interruption != nullptr);
  if (!is_certain && !facts.has_waited) return std::nullopt;
  if (outcome == Outcome::node_failure) return Verdict{*outcome, {Kind::node_failure, evidence.words}};
  if (outcome == Outcome::error && facts.interruption != nullptr && facts.interruption->may_be_own_failure)
    return Verdict{*outcome, {Kind::quoted, facts.interruption->cause}};
  if (facts.was_claimed || (outcome != Outcome::ok && outcome != Outcome::error))
    return Verdict{Outcome::lost, {Kind::no_report, evidence.words}};
  const std::string_view log = trim(facts.log);
  return Verdict{
      Outcome::lost,
      {Kind::no_start, log.empty() ? evidence.words + ", with no log; do the nodes see the state folder?"
                                   : std::string(log.substr(log.rfind('\n') + 1))}};
}

}  // namespace stint::controller
