#include "software.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "output_index.hpp"
#include "paths.hpp"
#include "problems.hpp"
#include "project_paths.hpp"
#include "scope.hpp"
#include "stint/base/text.hpp"

namespace stint::graph {

using expr::ExprError;

Diagnostic diagnose(const Installer::News& failure) {
  Diagnostic diagnostic{.message = failure.text, .hint = failure.hint};
  if (failure.text.ends_with(failure.output)) return diagnostic;
  std::string& note = diagnostic.notes.emplace_back("the tool's output ends:");
  for (const std::string_view line : split(failure.output, '\n')) note += fmt::format("\n  | {}", line);
  return diagnostic;
}

Software::Software(const workflow::Workflow& workflow, const Options& options, Files& files,
                   const ProjectPaths& project, Tasks& tasks, Trace& trace, Problems& problems,
                   OutputIndex& output_index, Evaluator& evaluator)
    : workflow_(workflow),
      options_(options),
      files_(files),
      project_(project),
      tasks_(tasks),
      trace_(trace),
      problems_(problems),
      output_index_(output_index),
      evaluator_(evaluator),
      recipes_(workflow, options, files, project) {}

std::vector<std::string> Software::files_of(const std::string& conda, Span span) {
  if (!is_environment_file(conda)) return {};
  const Recipe* recipe = recipes_.of_environment(conda, span);
  if (recipe == nullptr) return {conda};  // A task may be about to make it.
  std::vector<std::string> paths;
  for (const auto& file : recipe->files) paths.push_back(file.first);
  return paths;
}

bool Software::is_there(const Recipe& recipe) {
  if (targets_there_.contains(recipe.target)) return true;
  return files_.stamp(recipe.proof()) && targets_there_.insert(recipe.target).second;
}

const Recipe* Software::recipe_for(TaskIndex task, const std::string& container, const std::string& conda) {
  const workflow::Step& step = tasks_.step_of(task);
  if (!is_environment_file(conda))
    return is_image_address(container) ? &recipes_.of_image(container, step.container.span) : nullptr;
  if (!container.empty()) {
    throw ExprError(step.conda.span, "an environment that is built from a file cannot be used in a container",
                    "name an environment that the image has, or set `container = \"\"` for this step");
  }
  if (const Recipe* recipe = recipes_.of_environment(conda, step.conda.span)) return recipe;
  throw ExprError(step.conda.span, fmt::format("there is no environment file `{}`", printable(conda)),
                  "paths start from the project's folder; one beside the workflow is `{{ here('NAME') }}`");
}

bool Software::may_yet_be_made(TaskIndex user, const std::string& file) const {
  if (const OutputOwner maker = output_index_.owner_of(project_.key_of(file)))
    return tasks_[maker.task].state != TaskState::done;
  if (tasks_[user].pending == 0 || files_.stamp(project_.absolute(file))) return false;
  // A script may write it without declaring it, and an open loop has declared nothing yet.
  const auto names_it = [&](const expr::Template& text) {
    return contains(workflow_.sources.text(text.span), name_of(file));
  };
  return std::ranges::any_of(workflow_.steps, [&](const workflow::Step& step) {
    return (step.run && names_it(*step.run)) ||
           std::ranges::any_of(step.outputs.entries, [&](const auto& entry) {
             return std::ranges::any_of(entry.templates, names_it);
           });
  });
}

std::optional<const Recipe*> Software::recipe_ahead(TaskIndex task) {
  const workflow::Step& step = tasks_.step_of(task);
  if (!step.run || (step.container.empty() && step.conda.empty())) return nullptr;
  const auto text_of = [&](const expr::Template& text) {
    const Trace before = trace_;
    TaskScope scope(evaluator_, task);
    auto known = if_known(trace_, [&] { return expand_home(expr::render(text, scope), text.span); });
    trace_ = before;
    return known;
  };
  const auto container = text_of(step.container);
  const auto conda = text_of(step.conda);
  if (!container || !conda || (is_environment_file(*conda) && may_yet_be_made(task, *conda)))
    return std::nullopt;
  return recipe_for(task, *container, *conda);
}

Recipe Software::with_setup(TaskIndex task, Recipe recipe) {
  const workflow::Step& step = tasks_.step_of(task);
  TaskScope scope(evaluator_, task);
  // What depends on the attempt is not known here, and is of no use to the tool.
  const auto if_steady = [](const auto& evaluate) {
    try {
      evaluate();
    } catch (const ExprError&) {
    }
  };
  for (const expr::Template& module : step.modules)
    if_steady([&] { expr::append_texts(expr::render_items(module, scope), module.span, recipe.modules); });
  std::erase(recipe.modules, "");
  for (const auto& variable : step.env)
    if_steady(
        [&] { recipe.env.emplace_back(variable.first, render_argument(trace_, variable.second, scope)); });
  return recipe;
}

void Software::await(TaskIndex task, const Outline& outline) {
  if (const Recipe* recipe = recipe_for(task, outline.container, outline.conda)) await(task, *recipe);
}

void Software::localize(TaskIndex task, protocol::TaskSpec& spec) {
  const Recipe* recipe = recipe_for(task, spec.container, spec.conda);
  if (recipe == nullptr) return;
  await(task, *recipe);
  if (recipe->kind == Recipe::Kind::image) {
    spec.image_address = std::exchange(spec.container, recipe->target);
  } else {
    spec.conda = recipe->target;
  }
}

void Software::await(TaskIndex task, const Recipe& recipe) {
  if (!options_.installer || trace_.waiter == nobody || is_there(recipe)) return;
  Recipe whole = with_setup(task, recipe);
  const auto [entry, is_new] = numbers_.try_emplace({whole.target, whole.modules}, installations_.size());
  if (is_new) options_.installer->start(installations_.emplace_back(Installation{std::move(whole)}).recipe);
  Installation& installation = installations_[entry->second];
  if (installation.is_left_to_tasks()) return;
  if (const auto& failure = installation.end) {
    const workflow::Step& step = tasks_.step_of(task);
    trace_.begin_expression();
    throw ToolFailure(recipe.kind == Recipe::Kind::image ? step.container.span : step.conda.span,
                      diagnose(*failure));
  }
  installation.waiters.push_back(task);
  awaited_[task] = entry->second;
  ++tasks_[task].pending;
  tasks_.mark_changed(task);
  throw expr::Pending{};
}

void Software::collect() {
  if (installations_.empty()) return;
  for (Installer::News& news : options_.installer->take_news()) {
    if (news.kind != Installer::News::Kind::failed) problems_.notify(news.text);
    if (news.kind == Installer::News::Kind::progress) continue;
    Installation& installation = installations_.at(news.number);
    if (news.kind == Installer::News::Kind::done) targets_there_.insert(installation.recipe.target);
    installation.end = std::move(news);
    if (installation.is_left_to_tasks())
      problems_.notify(installation.end->text + ", so the first task that needs it will pull it on its node");
    for (const TaskIndex waiter : installation.waiters) awaited_.erase(waiter);
    tasks_.wake(std::exchange(installation.waiters, {}));
  }
}

bool Software::is_awaited() const {
  return std::any_of(awaited_.begin(), awaited_.end(),
                     [&](const auto& wait) { return tasks_[wait.first].state == TaskState::waiting; });
}

std::string Software::describe_wait(TaskIndex task) const {
  const auto found = awaited_.find(task);
  if (found == awaited_.end() || tasks_[task].state != TaskState::waiting) return {};
  const Recipe& recipe = installations_[found->second].recipe;
  return recipe.kind == Recipe::Kind::image
             ? fmt::format("waits for the image `{}`", printable(recipe.source))
             : fmt::format("waits for the environment of `{}`", printable(name_of(recipe.source)));
}

}  // namespace stint::graph
