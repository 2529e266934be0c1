#include "stint/graph/run_reason.hpp"

#include <fmt/core.h>

#include <cassert>

#include "stint/base/text.hpp"
#include "stint/graph/siblings.hpp"

namespace stint::graph {
namespace {

std::string quoted(const std::string& name) { return fmt::format("`{}`", printable(name)); }

std::string describe_cause(const RunReason& reason) {
  const auto name = [&](std::size_t position = 0) { return quoted(reason.names.at(position)); };
  // An id has no control characters, and is shown whole.
  const auto task = [&] { return fmt::format("`{}`", reason.names.at(0)); };
  switch (reason.kind) {
    case RunReason::Kind::never_run: break;
    case RunReason::Kind::forced: return "--force was given";
    case RunReason::Kind::accepted: return "--accept was given";
    case RunReason::Kind::in_flight: return "it is in flight";
    case RunReason::Kind::attempt_unfinished: return "its last attempt did not finish";
    case RunReason::Kind::attempt_unsuccessful: return "its last attempt did not succeed";
    case RunReason::Kind::failed: return "its last attempt failed";
    case RunReason::Kind::cancelled: return "it was cancelled";
    case RunReason::Kind::copied_in_flight: return "it was in flight when the project was copied";
    case RunReason::Kind::no_result: return "it wrote no result";
    case RunReason::Kind::malformed_result: return "its result was malformed";
    case RunReason::Kind::upstream_ran: return task() + " has run since";
    case RunReason::Kind::upstream_changed:
      return fmt::format("a task of `{}` has run since, or was added or removed",
                         join(reason.names, "` or `"));
    case RunReason::Kind::upstream_dropped: return "it no longer names the steps that it did";
    case RunReason::Kind::upstream_will_run: return task() + " will run";
    case RunReason::Kind::upstream_will_be_accepted: return task() + " will be accepted as it now is";
    case RunReason::Kind::script_changed: return "its script, or a value in it, changed";
    case RunReason::Kind::input_list_changed: return "its list of inputs changed";
    case RunReason::Kind::some_input_changed: return "an input changed";
    case RunReason::Kind::input_changed: return fmt::format("its input {} changed", name());
    case RunReason::Kind::program_changed: return fmt::format("its program {} changed", name());
    case RunReason::Kind::named_file_changed:
      return fmt::format("the file {}, which its script names, changed", name());
    case RunReason::Kind::link_target_changed:
      return fmt::format("the file {}, which its output links to, changed", name());
    case RunReason::Kind::removed_input_is_back:
      return fmt::format("its input {}, which it had removed, is back", name());
    case RunReason::Kind::output_within_input_changed:
      return fmt::format("an output within its input {} was made anew", name());
    case RunReason::Kind::variable_changed:
      return fmt::format("the variable {}, which its script reads, changed", name());
    case RunReason::Kind::packages_changed:
      return fmt::format("the packages in its environment {} changed", name());
    case RunReason::Kind::output_missing: return fmt::format("its output {} is missing", name());
    case RunReason::Kind::output_overwritten: return "another task has written over its output " + name();
    case RunReason::Kind::output_in_use:
      return fmt::format("a job of {} may still be writing {}, and it waits for that", task(), name(1));
    case RunReason::Kind::output_of_sibling:
      return fmt::format("{} may be making {}, and it waits for that", describe_run(reason.names.at(0)),
                         name(1));
    case RunReason::Kind::temp_output_needed: return task() + " needs its deleted temp output";
    case RunReason::Kind::removed_output_needed: return task() + " needs its deleted output";
    case RunReason::Kind::temp_output_may_be_needed: return "a later task may need its deleted temp output";
    case RunReason::Kind::purged_output_may_be_needed: return "a later task may need its purged output";
    case RunReason::Kind::output_may_be_shared:
      return fmt::format("{} owns {}, which is shared if the work is the same",
                         describe_run(reason.names.at(0)), name(1));
    case RunReason::Kind::upstream_not_known: return fmt::format("not known until {} has run", task());
    case RunReason::Kind::cluster_not_known: return "not known until the cluster has been read";
  }
  return "it has not run before";
}

std::string describe_aside(const SetAside& aside) {
  switch (aside.kind) {
    case SetAside::Kind::changed: return quoted(aside.path) + ", which has been changed since stint made it";
    case SetAside::Kind::doubtful: return quoted(aside.path) + ", which may hold work that is not stint's";
    case SetAside::Kind::foreign: return quoted(aside.path) + ", which stint did not make";
    case SetAside::Kind::checkpoints: break;
  }
  return "its checkpoints, since " + describe(*aside.since);
}

}  // namespace

RunReason reason_of(Invalidation why) {
  assert(why != Invalidation::none);
  switch (why) {
    case Invalidation::forced: return {RunReason::Kind::forced};
    case Invalidation::attempt_failed: return {RunReason::Kind::attempt_unsuccessful};
    case Invalidation::copied_in_flight: return {RunReason::Kind::copied_in_flight};
    case Invalidation::no_result: return {RunReason::Kind::no_result};
    case Invalidation::malformed_result: return {RunReason::Kind::malformed_result};
    case Invalidation::none:
    case Invalidation::attempt_unfinished: break;
  }
  return {RunReason::Kind::attempt_unfinished};
}

std::string describe(const RunReason& reason) {
  std::string text = describe_cause(reason);
  if (reason.changed_while_running) text += " while it ran";
  if (reason.sets_aside) text += "; this sets aside " + describe_aside(*reason.sets_aside);
  return text;
}

}  // namespace stint::graph
