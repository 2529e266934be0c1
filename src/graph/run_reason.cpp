#include "stint/graph/run_reason.hpp"

#include <fmt/core.h>

#include <cassert>

#include "stint/base/text.hpp"
#include "stint/graph/siblings.hpp"

namespace stint::graph {
namespace {

using Kind = RunReason::Kind;

std::string quoted(const std::string& name) { return fmt::format("`{}`", printable(name)); }

std::string describe_cause(const RunReason& reason) {
  const auto name = [&](std::size_t position = 0) { return quoted(reason.names.at(position)); };
  // An id has no control characters, and is shown whole.
  const auto task = [&] { return fmt::format("`{}`", reason.names.at(0)); };
  switch (reason.kind) {
    case Kind::never_run: break;
    case Kind::forced: return "--force was given";
    case Kind::accepted: return "--accept was given";
    case Kind::in_flight: return "it is in flight";
    case Kind::attempt_unfinished: return "its last attempt did not finish";
    case Kind::attempt_unsuccessful: return "its last attempt did not succeed";
    case Kind::failed: return "its last attempt failed";
    case Kind::cancelled: return "it was cancelled";
    case Kind::copied_in_flight: return "it was in flight when the project was copied";
    case Kind::no_result: return "it wrote no result";
    case Kind::malformed_result: return "its result was malformed";
    case Kind::upstream_ran: return task() + " has run since";
    case Kind::upstream_changed:
      return fmt::format("a task of `{}` has run since, or was added or removed",
                         join(reason.names, "` or `"));
    case Kind::upstream_dropped: return "it no longer names the steps that it did";
    case Kind::upstream_will_run: return task() + " will run";
    case Kind::upstream_will_be_accepted: return task() + " will be accepted as it now is";
    case Kind::script_changed: return "its script, or a value in it, changed";
    case Kind::input_list_changed: return "its list of inputs changed";
    case Kind::some_input_changed: return "an input changed";
    case Kind::input_changed: return fmt::format("its input {} changed", name());
    case Kind::program_changed: return fmt::format("its program {} changed", name());
    case Kind::named_file_changed: return fmt::format("the file {}, which its script names, changed", name());
    case Kind::link_target_changed:
      return fmt::format("the file {}, which its output links to, changed", name());
    case Kind::removed_input_is_back:
      return fmt::format("its input {}, which it had removed, is back", name());
    case Kind::output_within_input_changed:
      return fmt::format("an output within its input {} was made anew", name());
    case Kind::variable_changed:
      return fmt::format("the variable {}, which its script reads, changed", name());
    case Kind::packages_changed: return fmt::format("the packages in its environment {} changed", name());
    case Kind::output_missing: return fmt::format("its output {} is missing", name());
    case Kind::output_overwritten: return "another task has written over its output " + name();
    case Kind::output_in_use:
      return fmt::format("a job of {} may still be writing {}, and it waits for that", task(), name(1));
    case Kind::output_of_sibling:
      return fmt::format("{} may be making {}, and it waits for that", describe_run(reason.names.at(0)),
                         name(1));
    case Kind::temp_output_needed: return task() + " needs its deleted temp output";
    case Kind::removed_output_needed: return task() + " needs its deleted output";
    case Kind::temp_output_may_be_needed: return "a later task may need its deleted temp output";
    case Kind::purged_output_may_be_needed: return "a later task may need its purged output";
    case Kind::output_may_be_shared:
      return fmt::format("{} owns {}, which is shared if the work is the same",
                         describe_run(reason.names.at(0)), name(1));
    case Kind::upstream_not_known: return fmt::format("not known until {} has run", task());
    case Kind::cluster_not_known: return "not known until the cluster has been read";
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
    case Invalidation::forced: return {Kind::forced};
    case Invalidation::attempt_failed: return {Kind::attempt_unsuccessful};
    case Invalidation::copied_in_flight: return {Kind::copied_in_flight};
    case Invalidation::no_result: return {Kind::no_result};
    case Invalidation::malformed_result: return {Kind::malformed_result};
    case Invalidation::none:
    case Invalidation::attempt_unfinished: break;
  }
  return {Kind::attempt_unfinished};
}

std::string describe(const RunReason& reason) {
  std::string text = describe_cause(reason);
  if (reason.changed_while_running) text += " while it ran";
  if (reason.sets_aside) text += "; this sets aside " + describe_aside(*reason.sets_aside);
  return text;
}

}  // namespace stint::graph
