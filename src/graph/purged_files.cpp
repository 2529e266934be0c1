#include "purged_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "glob.hpp"
#include "output_index.hpp"
#include "problems.hpp"
#include "project_paths.hpp"
#include "selection.hpp"
#include "stint/base/text.hpp"

namespace stint::graph {
namespace {

/// The keys that a pattern matches, and the folders above keys that it matches.
template <class Keys>
Keys matching(const Keys& keys, const std::string& pattern) {
  const std::string start = pattern.substr(0, pattern.find_first_of("*?[\\"));
  Keys found;
  for (auto key = keys.lower_bound(start); key != keys.end() && key->starts_with(start); ++key) {
    if (key->starts_with('/') != pattern.starts_with('/')) continue;
    for (std::string_view path = *key; !is_root(path) && path.size() >= start.size();
         path = parent_of(path)) {
      if (can_match(pattern, path, false)) found.emplace(path);
    }
  }
  return found;
}

}  // namespace

PurgedFiles::PurgedFiles(const workflow::Workflow& workflow, History& history, const ProjectPaths& project,
                         const Tasks& tasks, const Selection& selection, Problems& problems)
    : history_(history),
      project_(project),
      tasks_(tasks),
      selection_(selection),
      problems_(problems),
      are_kept_(workflow.settings.keeps_missing),
      is_intermediate_(workflow.steps.size()),
      has_step_(workflow.steps.size()) {
  for (auto step = workflow.order.rbegin(); step != workflow.order.rend(); ++step) {
    if (!workflow.steps[*step].run && !is_intermediate_[*step]) continue;
    for (const workflow::Dependency& dependency : workflow.steps[*step].dependencies) {
      if (const StepIndex named = workflow.references[dependency.reference].target; named != *step)
        is_intermediate_[named] = true;
    }
  }
}

bool PurgedFiles::may_lack_outputs(TaskIndex task) const {
  return are_kept_ && is_intermediate(tasks_[task].step) && !selection_.is_asked_for(task);
}

void PurgedFiles::add(TaskIndex maker, const std::string& key) {
  if (!makers_.emplace(key, maker).second) return;
  keys_of_[maker].push_back(key);
  has_step_[tasks_[maker].step] = true;
  made_.insert(key);
  const auto made = history_.made(key);
  if (!made || !made->stamp || made->stamp->kind != Stamp::Kind::folder) return;
  for (const Stamp::Entry& entry : made->stamp->entries) {
    if (entry.author == Stamp::Author::maker) made_.insert(join_path(key, entry.name));
  }
}

void PurgedFiles::remove(TaskIndex maker) {
  const auto keys = keys_of_.extract(maker);
  if (!keys) return;
  for (const std::string& key : keys.mapped()) {
    makers_.erase(key);
    made_.erase(key);
    made_.erase(made_.lower_bound(key + '/'), made_.lower_bound(key + '0'));  // `0` comes after `/`.
  }
}

std::vector<TaskIndex> PurgedFiles::makers_within(const std::string& folder) const {
  const std::string start = folder == "." ? "" : folder + '/';
  std::vector<TaskIndex> found;
  for (auto output = makers_.lower_bound(start); output != makers_.end() && output->first.starts_with(start);
       ++output)
    found.push_back(output->second);
  return found;
}

const PurgedFiles::Keys& PurgedFiles::inputs() {
  if (inputs_) return *inputs_;
  inputs_.emplace();
  const Digest empty_folder = Stamp{Stamp::Kind::folder}.marks();
  history_.for_each_input([&](const Input& input) {
    if (input.marks == empty_folder) empty_folders_.insert(input.name);
    if (is_source(input.kind) && input.marks != 0) inputs_->insert(input.name);
  });
  return *inputs_;
}

std::vector<std::string> PurgedFiles::inputs_within(const std::string& folder) {
  return {inputs().lower_bound(folder + '/'), inputs().lower_bound(folder + '0')};
}

void PurgedFiles::add_matches(const std::string& pattern, std::vector<std::string>& matches) {
  if (!are_kept_) return;
  const std::string wanted = project_.key_of(pattern);
  Keys gone = matching(inputs(), wanted);
  bool has_new = false;
  for (const std::string& path : matches) has_new |= gone.erase(project_.key_of(path)) == 0;
  // A file that was renamed looks just like this, and would count twice.
  if (has_new && !gone.empty() && !std::exchange(has_pointed_out_, true)) {
    problems_.notify(fmt::format(
        "since `missing` is \"keep\", `{}` still matches {} that {} gone, such as `{}`", printable(pattern),
        count_of(gone.size(), "input"), gone.size() == 1 ? "is" : "are", printable(*gone.begin())));
  }
  gone.merge(matching(made_, wanted));
  if (gone.empty()) return;

  // Each is spelt as the pattern is.
  const std::size_t fixed = fixed_folder_of(wanted).size();
  for (const std::string& key : gone) {
    const std::string_view rest = std::string_view(key).substr(fixed == 0 ? 0 : fixed + 1);
    matches.push_back(join_path(fixed_folder_of(pattern), rest));
  }
  std::sort(matches.begin(), matches.end());
  matches.erase(std::unique(matches.begin(), matches.end()), matches.end());
}

}  // namespace stint::graph
