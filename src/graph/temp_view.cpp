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

bool is_finished(const Task& task) { return task.settled && !task.counts_as_skipped(); }

}  // namespace

TempView::TempView(Files& files, History& history, const ProjectPaths& project, Tasks& tasks,
                   StepOrder& order, OutputIndex& output_index, TempFiles& temps)
    : files_(files),
      history_(history),
      project_(project),
      tasks_(tasks),
      order_(order),
      output_index_(output_index),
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
  if (!owner.is_temp) return std::nullopt;
  auto made = history_.made(project_.key_of(path));
  if (!made) temps_.remake({owner.task});
  return made;
}

std::optional<std::string> TempView::look_at(const std::vector<TaskIndex>& makers, std::string_view question,
                                             const std::function<std::optional<std::string>()>& look) {
  constexpr std::size_t largest_kept = std::size_t{16} << 20U;
  if (makers.empty()) return look();
  Digest versions = 0;
  for (const TaskIndex maker : makers) versions += tasks_[maker].version;
  const std::string note = project_.value_file(Hasher().add(question).add(versions).digest(), ".seen");
  if (files_.exists(note)) return files_.read(note, largest_kept);
  temps_.remake(makers);
  auto answer = look();
  if (answer && answer->size() <= largest_kept) files_.write(note, *answer);
  return answer;
}

}  // namespace stint::graph
