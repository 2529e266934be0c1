#include "cache_planner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "evaluator.hpp"
#include "indirect_inputs.hpp"
#include "project_paths.hpp"
#include "run_reasons.hpp"
#include "scope.hpp"
#include "source_stamps.hpp"
#include "step_order.hpp"
#include "stint/base/text.hpp"
#include "stint/cache/recipe.hpp"
#include "stint/protocol/environment.hpp"

namespace stint::graph {
namespace {

using protocol::CacheInput;
using Role = UsedPath::Role;

bool has_version(std::string_view module) {
  return contains(module, "/") && std::ranges::any_of(name_of(module), is_digit);
}

/// The entry that the task last had is the very thing that is not wanted.
bool distrusts_entry(RunReason::Kind why) {
  using Kind = RunReason::Kind;
  return why == Kind::forced || why == Kind::no_result || why == Kind::malformed_result;
}

bool holds_output(const Outline& outline, const ProjectPaths& project, const std::string& folder) {
  return std::ranges::any_of(outline.outputs, [&](const DeclaredPath& output) {
    return is_within(project.key_of(output.path), folder);
  });
}

/// The keys of the folders that a script names only to create them. Other tasks may be writing there.
std::set<std::string> folders_only_created(const protocol::TaskSpec& task, const ProjectPaths& project) {
  constexpr std::string_view command = "mkdir ";
  if (!contains(task.script, command)) return {};
  std::string rest = task.script;
  for (std::size_t at = rest.find(command); at != std::string::npos; at = rest.find(command, at + 1)) {
    if (at == 0 || contains(" \t\n;&|(", rest.substr(at - 1, 1)))
      rest.replace(at, rest.find_first_of("\n;&|()<>`", at) - at, ": ");
  }
  const auto keys_in = [&](const std::string& script) {
    std::set<std::string> keys;
    const shell::Environment none = [](const std::string&) { return std::nullopt; };
    for (const shell::Mention& mention : shell::MentionFinder(std::vector{script}).paths({}, none)) {
      if (mention.role != shell::Mention::Role::prefix) keys.insert(project.key_of(mention.path));
    }
    return keys;
  };
  std::set<std::string> folders = keys_in(task.script);
  for (const std::string& key : keys_in(rest)) folders.erase(key);
  for (const auto& variable : task.env) folders.erase(project.key_of(variable.second));
  return folders;
}

}  // namespace

Digest content_of_work(History& history, const std::vector<std::string>& outputs,
                       const std::optional<std::string>& result) {
  if (outputs.empty() && !result) return 0;
  Digest sum = result ? Hasher().add("result").add(*result).digest() : 0;
  for (const std::string& key : outputs) {
    std::optional<MadeFile> made = history.made(key);
    // What a link leads to may differ though its text does not.
    if (!made || !made->stamp || !history.link_targets(key).empty()) return 0;
    for (Stamp::Entry& entry : made->stamp->entries) {
      if (entry.is_sampled) entry.content = history.content_of(whole_marks(entry.marks)).value_or(0);
    }
    if (made->stamp->content() == 0) return 0;
    sum += Hasher().add(key).add(made->stamp->content()).digest();
  }
  return sum;
}

CachePlanner::CachePlanner(const workflow::Workflow& workflow, const Options& options, Files& files,
                           History& history, const ProjectPaths& project, Tasks& tasks, StepOrder& order,
                           const RunReasons& reasons, const OutputIndex& output_index, SourceStamps& sources,
                           Evaluator& evaluator)
    : workflow_(workflow),
      options_(options),
      files_(files),
      history_(history),
      project_(project),
      tasks_(tasks),
      order_(order),
      reasons_(reasons),
      output_index_(output_index),
      sources_(sources),
      evaluator_(evaluator),
      store_(workflow.settings.cache_dir.empty()
                 ? ""
                 : normal_path(project.absolute(workflow.settings.cache_dir))) {}

void CachePlanner::refuse_unpinned(TaskIndex task, const protocol::TaskSpec& steady) const {
  const workflow::Step& step = tasks_.step_of(task);
  for (const std::string& module : steady.modules) {
    if (has_version(module)) continue;
    throw expr::ExprError(
        step.modules.front().span,
        fmt::format("step `{}` has `cache`, but the module `{}` has no version", step.name,
                    printable(module)),
        fmt::format("the site can change what that loads; write it as in `{}/1.2`", printable(module)));
  }
}

bool CachePlanner::is_only_a_place(TaskIndex task, const Outline& outline, const std::string& folder) {
  if (folder == ".") return true;
  if (folder.starts_with('/')) return folder == normal_path(options_.environment("TMPDIR").value_or("/tmp"));
  if (!sources_.look(folder, StampAs::input).is_empty_folder) return false;
  const auto is_earlier = [&](const OutputIndex::StepBelow& below) {
    return order_.is_before(below.step, tasks_[task].step);
  };
  return holds_output(outline, project_, folder) ||
         std::ranges::none_of(output_index_.steps_below(folder), is_earlier);
}

void CachePlanner::add_used(TaskIndex task, const Outline& outline, const UsedPath& path, Inputs& inputs) {
  const bool is_declared = path.role == Role::declared;
  if (path.role == Role::prefix || (path.role == Role::written && !path.maker)) return;
  const auto found =
      files_.exists(project_.absolute(path.key)) ? files_.stamp(project_.absolute(path.key)) : std::nullopt;
  const bool is_folder = found && found->is_folder;
  if (is_folder && !is_declared && !path.maker && is_only_a_place(task, outline, path.key)) return;
  // The job will find it there, with the outputs of the tasks that run beside it.
  if (!found && !is_declared && !path.maker && holds_output(outline, project_, path.key)) return;
  // Another version of a tool may have the same launcher, unless it comes with the workflow.
  const bool is_placed =
      path.role == Role::program && !path.maker &&
      std::ranges::find(tasks_.step_of(task).here_files, path.key) == tasks_.step_of(task).here_files.end();
  const bool is_whole = is_declared || (found && (path.maker || !is_folder));
  inputs[path.key] = {
      .path = path.key,
      .kind = is_declared || path.maker ? CacheInput::Kind::declared : CacheInput::Kind::named,
      .is_known = is_whole && !is_placed,
      .wants_whole = is_whole && !path.maker && sources_.lacks_whole_content(path.key, StampAs::input)};
}

void CachePlanner::add_mentions(TaskIndex task, const Outline& outline, const std::vector<UsedPath>& paths,
                                Inputs& inputs) {
  const shell::MentionFinder& finder =
      finders_.try_emplace(tasks_[task].step, tasks_.step_of(task).run->literals).first->second;
  const auto environment = [&](const std::string& name) {
    return protocol::describes_session(name) && !is_one_of(name, {"HOME", "USER"})
               ? std::nullopt
               : options_.environment(name);
  };
  std::set<std::string_view> written;
  for (const UsedPath& path : paths) {
    if (path.role == Role::written) written.insert(path.key);
  }
  for (const shell::Mention& mention : finder.paths(outline.holes, environment)) {
    if (mention.role != shell::Mention::Role::argument && mention.role != shell::Mention::Role::program)
      continue;
    const std::string key = project_.key_of(mention.path);
    const bool is_installed = is_system_file(key, project_.root()) && !is_within(key, "/dev") &&
                              !is_within(key, "/proc") && !is_within(key, "/sys") && !is_within(key, "/run");
    if (is_installed || written.contains(key))
      inputs.try_emplace(key, CacheInput{key, CacheInput::Kind::named});
  }
  for (const std::string& pattern : finder.patterns(outline.holes, environment)) {
    const std::string key = project_.key_of(pattern);
    if (!is_within(key, project_.state_key())) inputs["pattern " + key] = {key, CacheInput::Kind::pattern};
  }
}

void CachePlanner::add_upstream_outputs(TaskIndex task, const std::vector<UsedPath>& paths, Inputs& inputs) {
  std::map<TaskIndex, bool> makers;  // And whether their `temp` outputs are kept for this task.
  for (const UsedPath& path : paths) {
    if (path.maker) makers.emplace(path.maker.task, false);
  }
  for (const expr::Node& node : tasks_.step_of(task).after) {
    Match match;
    try {
      match = TaskScope(evaluator_, task).resolve(workflow_.references[node.binding.index]);
    } catch (const expr::Skipped&) {
    }
    if (match.tasks == nullptr) continue;
    for (const TaskIndex maker : match.tasks->members) makers[maker] = true;
  }
  for (const auto& [maker, has_temp] : makers) {
    if (tasks_[maker].state != TaskState::done) continue;
    for (const DeclaredPath& output : evaluator_.outputs_of(maker)) {
      const std::string key = project_.key_of(output.path);
      if (has_temp || !output.is_temp) inputs.try_emplace(key, CacheInput{key, CacheInput::Kind::declared});
    }
  }
}

protocol::CacheSpec CachePlanner::plan(TaskIndex task, const Outline& outline,
                                       const std::vector<UsedPath>& paths, const protocol::TaskSpec& steady) {
  refuse_unpinned(task, steady);
  protocol::CacheSpec spec{.store = store_};
  if (distrusts_entry(reasons_.of(task).kind)) spec.mode = protocol::CacheSpec::Mode::renew;
  Inputs inputs;
  const std::set<std::string> created = folders_only_created(steady, project_);
  for (const UsedPath& path : paths) {
    if (path.role != Role::argument || path.maker || !created.contains(path.key))
      add_used(task, outline, path, inputs);
  }
  if (store_.empty()) {
    for (auto& entry : inputs) {
      if (entry.second.wants_whole) spec.inputs.push_back(std::move(entry.second));
    }
    return spec;
  }

  add_mentions(task, outline, paths, inputs);
  add_upstream_outputs(task, paths, inputs);
  if (!steady.container.empty()) {
    CacheInput& image = inputs[project_.key_of(steady.container)];
    image = {project_.key_of(steady.container), CacheInput::Kind::declared, true, image.wants_whole};
  }
  // Tasks of one step must never share an entry, and only outputs in the project are sure to tell them apart.
  const auto is_in_project = [&](const DeclaredPath& output) {
    return !project_.key_of(output.path).starts_with('/');
  };
  const std::string_view labels = std::string_view(tasks_[task].id).substr(tasks_.step_of(task).name.size());
  Digest details = std::ranges::any_of(outline.outputs, is_in_project) ? 0 : digest_of(labels);
  for (auto& entry : inputs) {
    const auto stamp = entry.second.is_known ? files_.stamp(project_.absolute(entry.first)) : std::nullopt;
    if (stamp && !stamp->is_folder) details += Hasher().add(static_cast<std::uint64_t>(stamp->size)).digest();
    spec.inputs.push_back(std::move(entry.second));
  }
  cache::write_recipe(steady, {project_.root(), project_.layout().root()}, details, spec);

  std::set<std::string> written;
  for (const UsedPath& path : paths) {
    if (path.role == Role::written) written.insert(path.key);
  }
  IndirectInputs indirect(workflow_, files_, history_, project_, tasks_, order_, output_index_, task);
  for (CacheInput& input : indirect.find(steady.script, spec.inputs, std::move(written)))
    spec.inputs.push_back(std::move(input));
  return spec;
}

bool CachePlanner::has_recipe(const protocol::CacheSpec& spec) {
  return !spec.store.empty() && spec.mode != protocol::CacheSpec::Mode::renew &&
         files_.stamp(cache::folder_of_recipe(spec.store, spec.recipe));
}

void CachePlanner::note_outputs(TaskIndex task, const std::vector<std::string>& keys) {
  const std::string& id = tasks_[task].id;
  std::optional<Completion> last = history_.completion(id);
  if (!last || tasks_[task].is_remake) return;
  bool is_touched = false;
  bool is_recorded = true;
  for (const std::string& key : keys) {
    const auto made = history_.made(key);
    is_recorded &= made && made->task == id && made->origin != MadeFile::Origin::unfinished;
    if (!made || !made->stamp) continue;
    is_touched |= made->origin == MadeFile::Origin::doubtful || is_list_of_files(files_, project_, key) ||
                  std::ranges::any_of(made->stamp->entries, [](const Stamp::Entry& entry) {
                    return entry.author == Stamp::Author::later_task;
                  });
  }
  // What later tasks did to the outputs goes with them, so those tasks must run again. So must
  // the readers of a list, whose files may have changed.
  if (is_touched) {
    last->content = unsettled_marks;
  } else if (last->content == 0 && is_recorded) {
    last->content = content_of_work(history_, keys, history_.result(id));
  } else {
    return;
  }
  history_.restate(id, *last);
}

}  // namespace stint::graph
