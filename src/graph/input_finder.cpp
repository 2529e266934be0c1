#include "input_finder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "scope.hpp"
#include "stint/base/text.hpp"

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

void for_each_text(const Value& value, const std::function<void(std::string_view)>& visit) {
  if (value.is(Value::Kind::text)) return visit(value.as_text());
  if (value.is(Value::Kind::list)) {
    for (const Value& item : value.as_list()) for_each_text(item, visit);
  } else if (value.is(Value::Kind::table)) {
    for (const auto& field : value.as_table()) for_each_text(field.second, visit);
  }
}

bool is_number(std::string_view word) {
  return word.find_first_not_of("0123456789.-+e") == std::string_view::npos;
}

/// Whether a word is hardly anything but a path.
bool looks_like_path(std::string_view word) {
  return word.find_first_of("./") != std::string_view::npos && !is_number(word);
}

}  // namespace

InputFinder::InputFinder(Engine& engine) : engine_(engine), finders_(engine.workflow.steps.size()) {}

const shell::MentionFinder& InputFinder::finder_of(TaskIndex task) {
  std::optional<shell::MentionFinder>& finder = finders_[engine_.tasks[task].step];
  return finder ? *finder : finder.emplace(engine_.step_of(task).run->literals);
}

std::vector<UsedPath> InputFinder::paths_of(TaskIndex task, const Outline& outline) {
  const workflow::Step& step = engine_.step_of(task);
  std::vector<UsedPath> paths;
  const auto add = [&](std::string_view path, Role role, Span span) {
    if (path.empty() || path.size() > longest_path || path.find('\0') != std::string_view::npos) return;
    std::string key = engine_.key_of(path);
    if (role == Role::declared ||
        (!is_system_file(key, engine_.workflow.folder) && !is_within(key, engine_.state_key)))
      paths.push_back({std::move(key), role, span});
  };
  for (const DeclaredPath& input : outline.inputs) add(input.path, Role::declared, input.span);
  // An address such as `docker://...` is no file.
  if (!contains(outline.container, "://")) add(outline.container, Role::program, step.container.span);
  if (contains(outline.conda, "/")) add(outline.conda, Role::prefix, step.conda.span);
  for (const shell::Mention& mention : finder_of(task).paths(outline.holes, engine_.options.environment))
    add(mention.path, role_of(mention.role), step.run->span);
  // In `{{ make.folder }}/file`, the value is only the start of the path that is meant.
  std::set<std::string, std::less<>> folders;
  for (const UsedPath& path : outline.values.empty() ? std::span<UsedPath>() : paths) {
    for (std::string_view above = parent_of(path.key); !is_root(above) && folders.emplace(above).second;)
      above = parent_of(above);
  }
  for (const Value& value : outline.values) {
    for_each_text(value, [&](std::string_view text) {
      if (!folders.contains(text))
        add(text, shell::is_source_code(text) ? Role::program : Role::argument, step.run->span);
    });
  }
  // An output within another task's folder uses that folder.
  for (const DeclaredPath& output : outline.outputs) {
    const std::string key = engine_.key_of(output.path);
    if (const OutputOwner around = engine_.outputs.owner_of(parent_of(key)))
      add(key.substr(0, around.key_length), Role::written, output.span);
  }
  std::sort(paths.begin(), paths.end(), [](const UsedPath& a, const UsedPath& b) {
    return std::tie(a.key, a.role) < std::tie(b.key, b.role);
  });
  paths.erase(std::unique(paths.begin(), paths.end(),
                          [](const UsedPath& a, const UsedPath& b) { return a.key == b.key; }),
              paths.end());
  return paths;
}

bool InputFinder::can_follow(TaskIndex task, StepIndex step) {
  const StepIndex own = engine_.tasks[task].step;
  return step != own && !engine_.order.is_before(own, step);
}

Match InputFinder::await_step(StepIndex step) {
  Match all = engine_.tasks.match(step, {}, {});
  if (!all.is_settled() && engine_.trace.waiter != nobody) engine_.tasks.wait_for(engine_.trace.waiter, all);
  return all;
}

void InputFinder::stop_if_waiting() const {
  if (engine_.trace.waiter != nobody && engine_.tasks[engine_.trace.waiter].pending > 0)
    throw expr::Pending{};
}

bool InputFinder::find_maker(TaskIndex task, UsedPath& path, bool asks_history) {
  const bool is_declared = path.role == Role::declared;
  const OutputOwner owner = engine_.outputs.owner_of(path.key);
  if (owner.task == task) return false;
  if (owner) {
    const Task& maker = engine_.tasks[owner.task];
    const bool is_named = engine_.order.is_before(maker.step, engine_.tasks[task].step);
    if (is_declared && !is_named) refuse_unawaited_input(engine_, task, owner.task, path.key, path.span);
    const bool is_earlier_sibling = maker.step == engine_.tasks[task].step &&
                                    (is_declared || owner.task < task || (is_named && maker.settled));
    if (!is_earlier_sibling && !can_follow(task, maker.step)) return false;
    if (!maker.settled && engine_.trace.waiter != nobody)
      engine_.tasks.wait_for_task(engine_.trace.waiter, owner.task);
    path.maker = owner;
    return true;
  }
  const bool is_read = is_declared || (path.role != Role::written && looks_like_path(path.key));
  if (!is_read) return true;
  // Its maker may stand in a loop that has not expanded, or not have been asked for.
  const auto made = asks_history ? made_around(engine_, path.key) : std::nullopt;
  if (const auto step = made ? engine_.workflow.find_step(step_of(made->second.task)) : std::nullopt) {
    if (can_follow(task, *step) && !await_step(*step).is_settled()) return true;
    if (!can_follow(task, *step) && !is_declared) return false;
  }
  if (engine_.trace.waiter != nobody && path.role != Role::prefix)
    engine_.outputs.note_reader(path.key, {task, is_declared});
  return true;
}

std::vector<UsedPath> InputFinder::await_paths(TaskIndex task, const Outline& outline) {
  std::vector<UsedPath> paths = paths_of(task, outline);
  std::erase_if(paths, [&](UsedPath& path) { return !find_maker(task, path, true); });
  for (const UsedPath& path : paths) {
    if (path.role == Role::declared && !path.maker &&
        engine_.sources.look(path.key, StampAs::input).is_folder)
      versions_within(task, path.key);
  }
  stop_if_waiting();
  return paths;
}

void InputFinder::drop_outputs(const std::string& folder, Stamp& stamp) {
  std::set<std::string, std::less<>> outputs;
  std::set<StepIndex> steps;
  for (auto& [key, maker] : engine_.history.made_within(folder, std::numeric_limits<std::size_t>::max())) {
    // What a step made before it was taken out of the workflow is data like any other.
    const auto step = engine_.workflow.find_step(step_of(maker));
    if (!step) continue;
    steps.insert(*step);
    outputs.insert(std::move(key));
  }
  for (std::string& key : engine_.history.side_files_within(folder)) outputs.insert(std::move(key));
  past_steps_within_[folder].assign(steps.begin(), steps.end());
  if (outputs.empty() && engine_.outputs.steps_below(folder).empty() &&
      !is_within(engine_.state_key, folder) && folder != ".")
    return;
  drop_entries(stamp, folder, [&](std::string_view key) {
    return outputs.contains(key) || key == engine_.state_key ||
           engine_.outputs.owner_of(key).key_length == key.size();
  });
}

void InputFinder::note_side_files(const std::vector<UsedPath>& paths) {
  for (const UsedPath& written : paths) {
    if (written.role != Role::written || written.maker) continue;
    const bool is_in_input = std::any_of(paths.begin(), paths.end(), [&](const UsedPath& input) {
      return input.role == Role::declared &&
             (is_within(written.key, input.key) || (input.key == "." && !written.key.starts_with('/')));
    });
    if (is_in_input && engine_.history.put_side_file(written.key) &&
        engine_.files.exists(engine_.absolute(written.key)))
      engine_.sources.suspect(written.key);
  }
}

Digest InputFinder::versions_within(TaskIndex task, const std::string& folder) {
  std::vector<StepIndex> steps = past_steps_within_[folder];
  for (const OutputIndex::StepBelow& below : engine_.outputs.steps_below(folder)) {
    if (std::find(steps.begin(), steps.end(), below.step) == steps.end()) steps.push_back(below.step);
  }
  Digest versions = 0;
  for (const StepIndex step : steps) {
    if (!can_follow(task, step)) continue;
    if (const Match all = await_step(step); all.tasks != nullptr) versions += all.tasks->versions;
  }
  return versions;
}

std::vector<Input> InputFinder::inputs_now(TaskIndex task, const Outline& outline,
                                           const std::vector<UsedPath>& paths) {
  std::vector<Input> inputs;
  const std::string image = outline.container.empty() ? "" : engine_.key_of(outline.container);
  for (const UsedPath& path : paths) {
    if (path.maker) {
      const auto output = engine_.made_files.usable(path.key.substr(0, path.maker.key_length), path.key);
      inputs.push_back({Input::Kind::made, path.key, engine_.tasks[path.maker.task].version,
                        path.role == Role::written ? 0 : output.content});
      // Its maker answers for a link to a file, but no one does for what is in a linked folder.
      if (!output.is_through_link || path.role == Role::written || path.role == Role::prefix) continue;
      const bool is_folder =
          path.role == Role::declared && engine_.sources.look(path.key, StampAs::input).is_folder;
      if (!is_folder && path.key.size() == path.maker.key_length) continue;
    } else if (path.role == Role::written || path.role == Role::prefix) {
      continue;
    }
    // An image may be a folder.
    const Input::Kind kind = path.role == Role::declared || path.key == image ? Input::Kind::declared
                             : path.role == Role::program                     ? Input::Kind::program
                                                                              : Input::Kind::named;
    const SourceStamps::Source source = engine_.sources.look(path.key, stamp_role(kind));
    // One that is absent may be there by the time that the job starts, or be made by the script.
    if (source.marks != 0 || kind == Input::Kind::declared ||
        (!is_number(path.key) && !contains(path.key, " ")))
      inputs.push_back({kind, path.key, source.marks});
    if (source.is_folder && !path.maker)
      inputs.push_back({Input::Kind::made_within, path.key, versions_within(task, path.key)});
  }

  const workflow::Step& step = engine_.step_of(task);
  for (shell::InheritedVariable& variable : finder_of(task).variables(outline.holes)) {
    const auto is_it = [&](const auto& own) { return own.first == variable.name; };
    if (Surroundings::describes_session(variable.name) ||
        std::any_of(step.env.begin(), step.env.end(), is_it))
      continue;
    const Digest value = engine_.surroundings.digest_of_variable(variable.name);
    // If the script needs it and it is not set here, a module or the job sets it.
    if (value != 0 || variable.is_optional) {
      inputs.push_back({variable.is_optional ? Input::Kind::optional_variable : Input::Kind::variable,
                        std::move(variable.name), value});
    }
  }
  if (!outline.conda.empty() && !owner_of(engine_, outline.conda)) {
    if (const std::string prefix = engine_.surroundings.conda_prefix(outline.conda); !prefix.empty())
      inputs.push_back({Input::Kind::environment, prefix, engine_.surroundings.digest_of_packages(prefix)});
  }
  return inputs;
}

std::string InputFinder::background_output(TaskIndex task, const Outline& outline) {
  const std::vector<std::string>& literals = engine_.step_of(task).run->literals;
  if (std::none_of(literals.begin(), literals.end(),
                   [](const std::string& text) { return contains(text, "&"); }))
    return {};
  for (const shell::Mention& mention : finder_of(task).paths(outline.holes, engine_.options.environment)) {
    if (!mention.is_left_running) continue;
    const std::string key = engine_.key_of(mention.path);
    if (const OutputOwner owner = engine_.outputs.owner_of(key); owner.task == task)
      return key.substr(0, owner.key_length);
  }
  return {};
}

}  // namespace stint::graph
