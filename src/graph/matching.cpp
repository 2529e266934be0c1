// How tasks are found by the values of their loop variables. An index files each task, and each branch
// that has not expanded yet, under its depth and the part of the key that it has bound so far.
#include <algorithm>

#include "stint/base/units.hpp"
#include "stint/graph/ids.hpp"
#include "tasks.hpp"

namespace stint::graph {

Digest numeric_digest(const expr::Value& value) {
  using Kind = expr::Value::Kind;
  const bool has_number = value.reading() != nullptr && value.reading()->is(Kind::number);
  if (has_number || value.is(Kind::number))
    return expr::digest_by_amount(has_number ? *value.reading() : value);
  const auto number = value.is_cell() ? parse_number(value.as_text()) : std::nullopt;
  return expr::digest_of(number ? expr::Value::number(*number) : value);
}

const expr::Value* Tasks::value_at(TaskIndex index, const workflow::VariablePath& path) const {
  const expr::Value* value = &all_[binder(index, path.variable)].value;
  for (auto field = path.fields.begin(); field != path.fields.end() && value != nullptr; ++field)
    value = value->is(expr::Value::Kind::table) ? value->as_table().find_in_any_case(*field) : nullptr;
  return value;
}

std::string Tasks::label(TaskIndex index) const {
  const std::string_view id = all_[index].id;
  return decode_label(id.substr(id.rfind('/') + 1));
}

Digest Tasks::key_value(TaskIndex index, const KeyPart& part) {
  const TaskIndex bound = binder(index, part.path.variable);
  if (part.computed != nullptr) return compute_key_(bound, *part.computed);
  const expr::Value* value = value_at(bound, part.path);
  if (value == nullptr) return 0;
  if (part.by_number && (value->is_cell() || value->is(expr::Value::Kind::number)))
    return numeric_digest(*value);
  if (!part.path.fields.empty()) return expr::digest_of(*value);
  return value->kind() < expr::Value::Kind::list || !part.by_label ? identity(bound) : label_digest(bound);
}

Group& Tasks::group_of(Index& by, TaskIndex index) {
  const std::size_t depth = all_[index].depth;
  Hasher key;
  key.add(depth);
  for (const KeyPart& part : by.parts) {
    if (part.path.variable < depth) key.add(key_value(index, part));
  }
  return by.groups[key.digest()];
}

void Tasks::count_settled(Group& group, TaskIndex index) {
  const Task& task = all_[index];
  if (task.has_run) group.last_run = index;
  if (task.counts_as_skipped()) {
    ++group.skipped;
  } else {
    group.versions += Hasher().add(task.id).add(task.version).digest();
  }
}

void Tasks::insert(Index& by, TaskIndex index) {
  Group& group = group_of(by, index);
  group.members.push_back(index);
  if (all_[index].settled) return count_settled(group, index);
  ++group.unsettled;
  if (group.failed_dependency == nobody) group.failed_dependency = all_[index].failed_dependency;
  if (group.wanted) want(index);
}

Match Tasks::match(StepIndex step, const std::vector<KeyPart>& parts, std::span<const Digest> values) {
  StepTasks& tasks = steps_[step];
  auto by = std::find_if(tasks.indexes.begin(), tasks.indexes.end(),
                         [&](const auto& index) { return index->parts == parts; });
  if (by == tasks.indexes.end()) {
    by = tasks.indexes.insert(by, std::make_unique<Index>(Index{parts}));
    for (const TaskIndex member : tasks.members) insert(**by, member);
  }

  Match result;
  const std::size_t full_depth = workflow_.steps[step].loops.size();
  for (std::size_t depth = 0; depth <= full_depth; ++depth) {
    Hasher key;
    key.add(depth);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (parts[i].path.variable < depth) key.add(values[i]);
    }
    const auto found = (*by)->groups.find(key.digest());
    if (found == (*by)->groups.end()) continue;
    Group& group = found->second;
    if (depth == full_depth) {
      result.tasks = &group;
    } else {
      if (group.unsettled > 0) result.open.push_back(&group);
      result.has_skipped_branch |= group.skipped > 0;
      result.has_keyed_branch |= std::all_of(parts.begin(), parts.end(),
                                             [&](const KeyPart& part) { return part.path.variable < depth; });
    }
  }
  return result;
}

}  // namespace stint::graph
