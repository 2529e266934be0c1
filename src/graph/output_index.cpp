#include "output_index.hpp"

#include <algorithm>

namespace stint::graph {

TaskIndex OutputIndex::claim(const std::string& key, TaskIndex task, StepIndex step, bool is_temp) {
  const OutputOwner claimed{task, is_temp, static_cast<std::uint32_t>(key.size())};
  const TaskIndex owner = owners_.insert({digest_of(key), claimed}).first->second.task;
  if (owner != task) return owner;
  if (key.find('/') == std::string::npos) top_level_.push_back(digest_of(key));
  for (std::string_view folder = parent_of(key);; folder = parent_of(folder)) {
    std::vector<StepBelow>& steps = steps_below_[digest_of(folder)];
    const auto known =
        std::find_if(steps.begin(), steps.end(), [&](const StepBelow& below) { return below.step == step; });
    if (known == steps.end()) {
      steps.push_back({step, task, !is_temp});
    } else if (known->has_kept_output || is_temp) {
      return task;  // So the folders above know it too.
    } else {
      *known = {step, task, true};
    }
    if (is_root(folder)) return task;
  }
}

OutputOwner OutputIndex::owner_of(std::string_view key) const {
  for (; !is_root(key); key = parent_of(key)) {
    if (const auto found = owners_.find(digest_of(key)); found != owners_.end()) return found->second;
  }
  return {};
}

std::span<const OutputIndex::StepBelow> OutputIndex::steps_below(std::string_view key) const {
  const auto found = steps_below_.find(digest_of(key));
  return found == steps_below_.end() ? std::span<const StepBelow>() : found->second;
}

void OutputIndex::note_reader(std::string_view key, Reader reader) {
  for (; !is_root(key); key = parent_of(key)) {
    const auto [known, is_new] = readers_.try_emplace(digest_of(key), reader);
    if (is_new) continue;
    if (known->second.has_declared_it || !reader.has_declared_it) return;
    known->second = reader;
  }
}

OutputIndex::Reader OutputIndex::reader_of(std::string_view key) const {
  const auto found = readers_.find(digest_of(key));
  return found == readers_.end() ? Reader() : found->second;
}

void OutputIndex::lock(const std::string& task_id, const std::vector<std::string>& keys) {
  for (const std::string& key : keys) lockers_[key] = task_id;
  locks_[task_id].keys = keys;
}

std::vector<TaskIndex> OutputIndex::unlock(const std::string& task_id) {
  auto lock = locks_.extract(task_id);
  if (!lock) return {};
  for (const std::string& key : lock.mapped().keys) lockers_.erase(key);
  return std::move(lock.mapped().waiters);
}

const std::string* OutputIndex::locker_of(std::string_view key) const {
  if (lockers_.empty()) return nullptr;
  const std::string inside = std::string(key) + '/';
  if (const auto below = lockers_.lower_bound(inside);
      below != lockers_.end() && below->first.starts_with(inside))
    return &below->second;
  for (; !is_root(key); key = parent_of(key)) {
    if (const auto found = lockers_.find(key); found != lockers_.end()) return &found->second;
  }
  return nullptr;
}

}  // namespace stint::graph
