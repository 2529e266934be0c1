#pragma once

#include <map>

#include "tasks.hpp"

namespace stint::graph {

struct Trace;

/// What a step's loop values have shown so far of a field that a selector names.
struct FieldSurvey {
  std::size_t members_seen = 0;
  bool is_found = false;
  std::optional<expr::Value> example;  ///< The first value that lacks it.
  std::size_t part_lacked = 0;         ///< The position in the field's path at which that value ends.
};

/// Refuses a selector whose key names a field that does not exist. It would match nothing, and its gather
/// would run on no files.
class KeyFields {
 public:
  KeyFields(const workflow::Workflow& workflow, Tasks& tasks, Trace& trace);

  /// Throws if a key names a field that none of the target's loop values has. Throws Pending while a loop
  /// that has not expanded yet may bring it.
  void require(const workflow::Reference& selector);
  /// Likewise, but only for what looks like a misspelling, since the selector may never be evaluated.
  void refuse_misspelt(const workflow::Reference& selector);

 private:
  /// Null unless the step has loop values for this key, and all of those so far lack its field.
  const FieldSurvey* lack_of(StepIndex step, const workflow::VariablePath& key);
  /// The loops that may yet give the key's variable more values.
  Match loops_to_come(StepIndex step, const workflow::VariablePath& key);
  [[noreturn]] void refuse(const workflow::Reference& selector, const workflow::VariablePath& key,
                           const FieldSurvey& lack) const;

  const workflow::Workflow& workflow_;
  Tasks& tasks_;
  Trace& trace_;
  std::map<std::pair<StepIndex, workflow::VariablePath>, FieldSurvey> surveys_;
};

}  // namespace stint::graph
