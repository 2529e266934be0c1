#include "temp_view.hpp"

#include <algorithm>
#include <functional>

#include "glob.hpp"
#include "output_index.hpp"
#include "project_paths.hpp"
#include "step_order.hpp"
#include "temp_files.hpp"

namespace stint::graph {
namespace {

constexpr std::size_t largest_kept = std::size_t{16} << 20U;

bool is_finished(const Task& task) { return task.settled && !task.counts_as_skipped(); }

}  // namespace

TempView::TempView(Files& files, History& history, const ProjectPaths& project, Tasks& tasks,
                   StepOrder& order, OutputIndex& output_index, PurgedFiles& purged, TempFiles& temps)
    : files_(files),
      history_(history),
      project_(project),
      tasks_(tasks),
      order_(order),
      output_index_(output_index),
      purged_(purged),
      temps_(temps) {}

std::vector<TaskIndex> TempView::maker_of(const std::string& path) {
  const OutputOwner owner = output_index_.owner_of(project_.key_of(path));
  if (!owner.is_temp || !is_finished(tasks_[owner.task])) return {};
  return {owner.task};
}

bool TempView::can_reach(std::string_view pattern, const std::string& temp) {
  if (!can_match(pattern, temp, true)) return false;
  const auto made = history_.made(temp);
  return !made || made->brief.is_folder || can_match(pattern, temp, false);
}

std::vector<TaskIndex> TempView::makers_under(TaskIndex user, const std::string& pattern) {
  if (!temps_.exist()) return {};
  const std::string key = project_.key_of(pattern);
  const std::string fixed = key.substr(0, key.find_first_of("*?[\\"));
  std::vector<TaskIndex> makers = maker_of(fixed.substr(0, fixed.rfind('/')));
  if (!makers.empty() || user == nobody) return makers;
  for (auto temp = temps_.makers().lower_bound(fixed);
       temp != temps_.makers().end() && temp->first.starts_with(fixed); ++temp) {
    const Task& maker = tasks_[temp->second];
    if (order_.is_before(maker.step, tasks_[user].step) && is_finished(maker) && can_reach(key, temp->first))
      makers.push_back(temp->second);
  }
  std::sort(makers.begin(), makers.end());
  makers.erase(std::unique(makers.begin(), makers.end()), makers.end());
  return makers;
}

std::optional<MadeFile> TempView::deleted(const std::string& path) {
  const OutputOwner owner = output_index_.owner_of(project_.key_of(path));
  if (!owner.is_temp && !(owner && purged_.has_step(tasks_[owner.task].step))) return std::nullopt;
  auto made = history_.made(project_.key_of(path));
  if (!made) owner.is_temp ? temps_.remake({owner.task}) : temps_.remake_purged({owner.task});
  if (made && made->stamp) made->brief.size = made->stamp->size();
  return made;
}

std::string TempView::note_of(const std::vector<TaskIndex>& makers, std::string_view question) const {
  Digest versions = 0;
  for (const TaskIndex maker : makers) versions += tasks_[maker].version;
  return project_.value_file(Hasher().add(question).add(versions).digest(), ".seen");
}

std::optional<std::string> TempView::keep(const std::string& note, std::optional<std::string> answer) {
  if (answer && answer->size() <= largest_kept) files_.write(note, *answer);
  return answer;
}

std::optional<std::string> TempView::look_at(const std::vector<TaskIndex>& makers, std::string_view question,
                                             const std::function<std::optional<std::string>()>& look) {
  if (makers.empty()) return look();
  const std::string note = note_of(makers, question);
  if (files_.exists(note)) return files_.read(note, largest_kept);
  temps_.remake(makers);
  return keep(note, look());
}

std::optional<std::string> TempView::read(const std::string& path,
                                          const std::function<std::optional<std::string>()>& look) {
  const std::string key = project_.key_of(path);
  const OutputOwner owner = output_index_.owner_of(key);
  if (!purged_.are_kept() || !owner || owner.is_temp || !is_finished(tasks_[owner.task]))
    return look_at(maker_of(path), "read " + path, look);
  const std::string note = note_of({owner.task}, "read " + path);
  if (auto bytes = look()) return files_.exists(note) ? bytes : keep(note, std::move(bytes));
  if (purged_.has_output(key.substr(0, owner.key_length)) && files_.exists(note))
    return files_.read(note, largest_kept);
  temps_.remake_purged({owner.task});
  return std::nullopt;
}

bool TempView::is_archived(const std::string& path) { return purged_.was_input(project_.key_of(path)); }

void TempView::add_purged(const std::string& pattern, std::vector<std::string>& matches) {
  purged_.add_matches(pattern, matches);
}

}  // namespace stint::graph
