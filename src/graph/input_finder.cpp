#include "input_finder.hpp"

#include <algorithm>
#include <set>

#include "output_checker.hpp"
#include "output_index.hpp"
#include "project_paths.hpp"
#include "recent_files.hpp"
#include "software.hpp"
#include "source_stamps.hpp"
#include "stint/base/text.hpp"
#include "stint/expr/memo.hpp"
#include "stint/protocol/environment.hpp"
#include "surroundings.hpp"
#include "value_texts.hpp"

namespace stint::graph {
namespace {

using expr::Value;
using Role = UsedPath::Role;

constexpr std::size_t longest_path = 4096;

Role role_of(shell::Mention::Role role) {
  switch (role) {
    case shell::Mention::Role::program: return Role::program;
    case shell::Mention::Role::written: return Role::written;
    case shell::Mention::Role::prefix: return Role::prefix;
    case shell::Mention::Role::argument: break;
  }
  return Role::argument;
}

}  // namespace

InputFinder::InputFinder(const workflow::Workflow& workflow, const Options& options, RecentFiles& files,
                         History& history, const ProjectPaths& project, Tasks& tasks,
                         OutputIndex& output_index, OutputChecker& output_checker, Makers& makers,
                         SourceStamps& sources, Surroundings& surroundings, Software& software,
                         ValueTexts& texts)
    : options_(options),
      files_(files),
      history_(history),
      project_(project),
      tasks_(tasks),
      output_index_(output_index),
      output_checker_(output_checker),
      makers_(makers),
      sources_(sources),
      surroundings_(surroundings),
      software_(software),
      texts_(texts),
      finders_(workflow.steps.size()) {}

const shell::MentionFinder& InputFinder::finder_of(TaskIndex task) {
  std::optional<shell::MentionFinder>& finder = finders_[tasks_[task].step];
  return finder ? *finder : finder.emplace(tasks_.step_of(task).run->literals);
}

std::vector<UsedPath> InputFinder::paths_of(TaskIndex task, const Outline& outline) {
  const workflow::Step& step = tasks_.step_of(task);
  std::vector<UsedPath> paths;
  const auto add = [&](std::string_view path, Role role, Span span, bool is_in_long_list = false) {
    if (path.empty() || path.size() > longest_path || path.find('\0') != std::string_view::npos) return;
    std::string key = project_.key_of(path);
    // A pipeline may be installed in /usr/local.
    const auto holds_key = [&](const std::string& file) { return is_within(key, parent_of(file)); };
    const bool is_ours =
        !is_system_file(key, project_.root()) || std::ranges::any_of(step.here_files, holds_key);
    if (role == Role::declared || (is_ours && !is_within(key, project_.state_key())))
      paths.push_back({std::move(key), role, span, {}, is_in_long_list});
  };
  for (const auto& list : outline.inputs) {
    for (const DeclaredPath& input : list->paths)
      add(input.path, Role::declared, input.span, list->is_long());
  }
  // An address such as `docker://...` is no file.
  if (!contains(outline.container, "://")) add(outline.container, Role::program, step.container.span);
  for (const std::string& file : software_.files_of(outline.conda, step.conda.span))
    add(file, Role::declared, step.conda.span);
  if (contains(outline.conda, "/")) add(outline.conda, Role::prefix, step.conda.span);
  for (const shell::Mention& mention : finder_of(task).paths(outline.holes, options_.environment))
    add(mention.path, role_of(mention.role), step.run->span);
  // In `{{ make.folder }}/file`, the value is only the start of the path that is meant.
  std::set<std::string, std::less<>> folders;
  for (const UsedPath& path : outline.values.empty() ? std::span<UsedPath>() : paths) {
    for (std::string_view above = parent_of(path.key); !is_root(above) && folders.emplace(above).second;)
      above = parent_of(above);
  }
  for (const Value& value : outline.values) {
    texts_.for_each(value, [&](std::string_view text) {
      if (!folders.contains(text))
        add(text, shell::is_source_code(text) ? Role::program : Role::argument, step.run->span);
    });
  }
  // An output within another task's folder uses that folder.
  for (const DeclaredPath& output : outline.outputs) {
    const std::string key = project_.key_of(output.path);
    if (const OutputOwner around = output_index_.owner_of(parent_of(key)))
      add(key.substr(0, around.key_length), Role::written, output.span);
  }
  std::sort(paths.begin(), paths.end(), [](const UsedPath& a, const UsedPath& b) {
    return std::tie(a.key, a.role, b.is_in_long_list) < std::tie(b.key, b.role, a.is_in_long_list);
  });
  paths.erase(std::unique(paths.begin(), paths.end(),
                          [](const UsedPath& a, const UsedPath& b) { return a.key == b.key; }),
              paths.end());
  return paths;
}

std::vector<UsedPath> InputFinder::await_paths(TaskIndex task, const Outline& outline) {
  std::vector<UsedPath> paths = paths_of(task, outline);
  sources_.make_room(paths.size());
  std::erase_if(paths, [&](UsedPath& path) { return !makers_.find(task, path, true); });
  for (const UsedPath& path : paths) {
    if (path.role == Role::declared && !path.maker && sources_.look(path.key, StampAs::input).is_folder)
      makers_.versions_within(task, path.key);
  }
  makers_.stop_if_waiting();
  return paths;
}

std::optional<Outline> InputFinder::without_plain_lists(const Outline& outline) const {
  std::optional<Outline> rest;
  for (const auto& list : outline.inputs) {
    if (list->plain_in != files_.generation()) continue;
    if (!rest) rest = outline;
    std::erase(rest->inputs, list);
    std::erase_if(rest->values, [&](const Value& value) { return expr::is_copy_of(value, list->value); });
  }
  return rest;
}

void InputFinder::note_plain_lists(const Outline& checked) {
  const auto is_plain = [&](const DeclaredPath& input) {
    const std::string key = project_.key_of(input.path);
    if (output_index_.owner_of(key)) return false;
    const SourceStamps::Source source = sources_.look(key, StampAs::input);
    return source.marks != 0 && !source.is_folder;
  };
  for (const auto& list : checked.inputs) {
    if (list->is_shared && std::ranges::all_of(list->paths, is_plain)) list->plain_in = files_.generation();
  }
}

void InputFinder::note_side_files(const std::vector<UsedPath>& paths) {
  for (const UsedPath& written : paths) {
    if (written.role != Role::written || written.maker) continue;
    const bool is_in_input = std::any_of(paths.begin(), paths.end(), [&](const UsedPath& input) {
      return input.role == Role::declared &&
             (is_within(written.key, input.key) || (input.key == "." && !written.key.starts_with('/')));
    });
    if (is_in_input && history_.put_side_file(written.key) && files_.exists(project_.absolute(written.key)))
      sources_.note_write(written.key);
  }
}

std::vector<Input> InputFinder::inputs_now(TaskIndex task, const Outline& outline,
                                           const std::vector<UsedPath>& paths) {
  std::vector<Input> inputs;
  const std::string image = outline.container.empty() ? "" : project_.key_of(outline.container);
  for (const UsedPath& path : paths) {
    if (path.maker) {
      const auto output = output_checker_.usable(path.key.substr(0, path.maker.key_length), path.key);
      inputs.push_back({Input::Kind::made, path.key, tasks_[path.maker.task].version,
                        path.role == Role::written ? 0 : output.content});
      // A linked file is an input of the link's maker. What is in a linked folder is not, so it counts here.
      if (!output.is_through_link || path.role == Role::written || path.role == Role::prefix) continue;
      const bool is_folder = path.role == Role::declared && sources_.look(path.key, StampAs::input).is_folder;
      if (!is_folder && path.key.size() == path.maker.key_length) continue;
    } else if (path.role == Role::written || path.role == Role::prefix) {
      continue;
    }
    // An image may be a folder.
    const Input::Kind kind = path.role == Role::declared || path.key == image ? Input::Kind::declared
                             : path.role == Role::program                     ? Input::Kind::program
                                                                              : Input::Kind::named;
    const SourceStamps::Source source = sources_.look(path.key, stamp_role(kind));
    // One that is absent may be there by the time that the job starts, or be made by the script.
    if (source.marks != 0 || kind == Input::Kind::declared ||
        (!looks_like_number(path.key) && !contains(path.key, " ")))
      inputs.push_back({kind, path.key, source.marks, 0, path.is_in_long_list && !path.maker});
    if (source.is_folder && !path.maker)
      inputs.push_back({Input::Kind::made_within, path.key, makers_.versions_within(task, path.key)});
  }
  std::stable_partition(inputs.begin(), inputs.end(), [](const Input& input) { return input.is_in_list; });

  const workflow::Step& step = tasks_.step_of(task);
  for (shell::InheritedVariable& variable : finder_of(task).variables(outline.holes)) {
    if (protocol::describes_session(variable.name)) continue;
    const Digest value = surroundings_.digest_of_variable(variable.name);
    // If the script needs it and it is not set here, a module or the job sets it.
    const auto is_it = [&](const auto& own) { return own.first == variable.name; };
    if ((value != 0 || variable.is_optional) && std::none_of(step.env.begin(), step.env.end(), is_it)) {
      inputs.push_back({variable.is_optional ? Input::Kind::optional_variable : Input::Kind::variable,
                        std::move(variable.name), value});
    }
  }
  if (!outline.conda.empty() && !is_environment_file(outline.conda) &&
      !output_index_.owner_of(project_.key_of(outline.conda))) {
    if (const std::string prefix = surroundings_.conda_prefix(outline.conda); !prefix.empty())
      inputs.push_back({Input::Kind::environment, prefix, surroundings_.digest_of_packages(prefix)});
  }
  return inputs;
}

std::string InputFinder::background_output(TaskIndex task, const Outline& outline) {
  const std::vector<std::string>& literals = tasks_.step_of(task).run->literals;
  if (std::none_of(literals.begin(), literals.end(),
                   [](const std::string& text) { return contains(text, "&"); }))
    return {};
  for (const shell::Mention& mention : finder_of(task).paths(outline.holes, options_.environment)) {
    if (!mention.is_left_running) continue;
    const std::string key = project_.key_of(mention.path);
    if (const OutputOwner owner = output_index_.owner_of(key); owner.task == task)
      return key.substr(0, owner.key_length);
  }
  return {};
}

}  // namespace stint::graph
