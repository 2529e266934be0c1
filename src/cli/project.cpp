#include "project.hpp"

#include <fmt/core.h>

#include <filesystem>

#include <algorithm>
#include <set>
#include <utility>

#include "stint/base/text.hpp"
#include "stint/graph/ids.hpp"
#include "stint/graph/not_a_task.hpp"
#include "stint/job/run.hpp"
#include "stint/local/executor.hpp"
#include "stint/runner/onlooker.hpp"
#include "stint/slurm/executor.hpp"
#include "terminal.hpp"

namespace stint::cli {
namespace {

std::string state_root(const Invocation& invocation, std::string_view workflow_path,
                       std::string_view folder) {
  std::string_view name = name_of(workflow_path);
  if (name.ends_with(".toml") && name.size() > 5) name.remove_suffix(5);
  const std::string given = invocation.has("--state-dir")
                                ? invocation.value("--state-dir")
                                : environment_variable("STINT_STATE_DIR").value_or("");
  return join_path(given.empty() ? join_path(folder, ".stint") : absolute_path(given), name);
}

/// Whether there is something at `theirs`, and it is not `ours`.
bool is_another(const std::string& theirs, const std::string& ours) {
  std::error_code ignored;
  return !theirs.empty() && theirs != ours && try_stamp_of(theirs) &&
         !std::filesystem::equivalent(theirs, ours, ignored);
}

/// The workflow file that this state ran with `--workdir`. One inside the project has moved with it.
std::optional<std::string> pipeline_of(const protocol::Layout& layout, const std::string& folder) {
  try {
    const auto state = store::Store::open_snapshot(layout);
    const store::Run last = state ? state->run() : store::Run();
    if (last.workflow.empty() || last.folder == parent_of(last.workflow)) return std::nullopt;
    const std::string path =
        is_within(last.workflow, last.folder)
            ? normal_path(join_path(folder, "./" + last.workflow.substr(last.folder.size())))
            : last.workflow;
    if (path != ItemList::path_in(layout)) return path;
  } catch (const Error&) {
    // The commands that need the state say what is wrong with it.
  }
  return std::nullopt;
}

/// In a project that was run with `--workdir`, commands need not name the workflow file again. It is that of
/// this run, or else the only one that the project's other runs have.
std::optional<std::string> remembered_workflow(const protocol::Layout& layout, const std::string& folder) {
  const std::string states(parent_of(layout.root()));
  if (!is_within(states, folder)) return std::nullopt;
  if (auto own = pipeline_of(layout, folder)) return own;
  std::set<std::string> others;
  std::error_code ignored;
  for (const auto& state : std::filesystem::directory_iterator(states, ignored)) {
    if (auto other = pipeline_of(protocol::Layout(state.path()), folder)) others.insert(std::move(*other));
  }
  return others.size() == 1 ? std::optional(*others.begin()) : std::nullopt;
}

}  // namespace

std::string Project::name_given(const Invocation& invocation) {
  std::string name = invocation.value("--name");
  if (invocation.has("--name") && !runner::is_run_name(name)) {
    throw Error(
        name.empty() ? "`--name` is empty" : fmt::format("`{}` cannot be the name of a run", printable(name)),
        "a name has up to 64 letters, digits, `_`, `-` and `.`, and starts with none of the last two");
  }
  return name;
}

Project::Project(const Invocation& invocation, const std::string& name)
    : invocation_(invocation),
      path_(absolute_path(invocation.has("--file") ? invocation.value("--file") : "stint.toml")),
      folder_(invocation.has("--workdir") ? absolute_path(invocation.value("--workdir"))
                                          : std::string(parent_of(path_))),
      layout_(protocol::Layout(state_root(invocation, path_, folder_)).named(name)),
      list_(invocation.list) {
  // An unset variable in a script must not send the results to the current folder.
  if (invocation.has("--workdir") && invocation.value("--workdir").empty())
    throw Error("`--workdir` is empty");
  if (const auto found = stamp_of(folder_); found && !found->is_folder && invocation.has("--workdir"))
    throw Error(
        fmt::format("`--workdir` needs a folder, but `{}` is a file", printable(display_path(folder_))),
        "name a workflow file with `-f FILE`");
  if (auto saved = list_ || name.empty() ? std::nullopt : ItemList::load(layout_))
    list_ = std::make_shared<const ItemList>(std::move(*saved));
  if (list_ && invocation.has("--file")) {
    throw Error(fmt::format("the run `{}` is a list of `stint each`, and not a run of `{}`", name,
                            display_path(path_)),
                "leave `-f` out for the list, or give the workflow another `--name`");
  }
  if (list_) path_ = ItemList::path_in(layout_);
  if (!list_ && !invocation.has("--file") && !stamp_of(path_)) {
    path_ = remembered_workflow(layout_, folder_).value_or(path_);
    layout_ = protocol::Layout(state_root(invocation, path_, folder_)).named(name);
  }
  if (stamp_of(path_).value_or(FileStamp()).is_folder) {
    throw Error(fmt::format("`{}` is a folder, and not a workflow file", display_path(path_)),
                "name a folder with `-C DIR`");
  }
}

std::vector<std::string> Project::run_names() const { return runner::run_names(layout_); }

std::vector<std::string> Project::candidates() const {
  const bool has_state = stamp_of(layout_.database()) || stamp_of(layout_.snapshot());
  return !layout_.name().empty() || has_state ? std::vector<std::string>() : run_names();
}

Project Project::of_any_run(const Invocation& invocation) {
  Project project(invocation);
  const std::vector<std::string> names = project.candidates();
  return names.size() == 1 ? Project(invocation, names.front()) : project;
}

Project Project::of_a_run(const Invocation& invocation) {
  Project project = of_any_run(invocation);
  if (const std::vector<std::string> names = project.candidates(); !names.empty()) {
    throw Error(fmt::format("there are {} runs here", names.size()),
                "pick one with `--name`: " + printable(join(names, ", ")));
  }
  return project;
}

std::string Project::title() const {
  const std::string& name = layout_.name();
  const bool is_usual = name.empty() || (list_ && name == ItemList::name);
  return (list_ ? list_->title : display_path(path_)) + (is_usual ? "" : fmt::format(" as `{}`", name));
}

std::string Project::command_line(std::string_view name, Name run_name) const {
  std::string line = "stint";
  for (const auto& [flag, written] : {std::pair{"--directory", "-C"},
                                      {"--file", "-f"},
                                      {"--workdir", "--workdir"},
                                      {"--state-dir", "--state-dir"},
                                      {"--config", "--config"}}) {
    if (invocation_.has(flag)) line += fmt::format(" {} {}", written, shell_quote(invocation_.value(flag)));
  }
  const bool goes_without_saying =
      list_ && name != "run" && run_names().size() == 1 && !try_stamp_of(layout_.named("").database());
  if (run_name == Name::included && !layout_.name().empty() && !goes_without_saying)
    line += " --name " + layout_.name();
  return fmt::format("{} {}", line, name);
}

std::string Project::command_to_resume() const {
  std::string line = command_line("run");
  for (const auto& [key, value] : invocation_.settings)
    line += fmt::format(" {}={}", workflow::flag_of(key), shell_quote(value));
  for (const std::string& task : invocation_.arguments) line += " " + shell_quote(task);
  return line;
}

void Project::require_workflow_file() const {
  if (stamp_of(path_)) return;
  throw Error(fmt::format("there is no workflow file `{}`", display_path(path_)), "name one with `-f FILE`");
}

std::unique_ptr<store::Store> Project::require_snapshot() const {
  if (auto found = snapshot()) return found;
  if (const std::vector<std::string> names = run_names(); !layout_.name().empty() && !names.empty()) {
    throw Error(fmt::format("there is no run `{}` here", layout_.name()),
                suggest(layout_.name(), names, "there are"));
  }
  require_workflow_file();
  throw Error(fmt::format("`{}` has not been run yet", display_path(path_)),
              fmt::format("start it with `{}`", command_line("run")));
}

std::unique_ptr<store::Store> Project::caught_up(std::unique_ptr<store::Store> snapshot) const {
  if (snapshot && !runner::live_controller(layout_)) runner::catch_up(*snapshot, layout_, folder_);
  return snapshot;
}

std::unique_ptr<store::Store> Project::latest() const { return caught_up(snapshot()); }
std::unique_ptr<store::Store> Project::require_latest() const { return caught_up(require_snapshot()); }

bool Project::belongs_to_another_folder(const store::Run& last) const {
  return is_another(last.folder, folder_) && try_stamp_of(last.workflow);
}

void Project::separate_if_copied(store::Store& store) const {
  const store::Run last = store.run();
  if (!belongs_to_another_folder(last) || !is_within(layout_.root(), folder()) ||
      name_of(last.workflow) != name_of(path_))
    return;
  store.separate_from_original(path_, folder_, [&](std::string_view place) {
    std::error_code ignored;
    return std::filesystem::equivalent(join_path(folder(), place), join_path(last.folder, place), ignored);
  });
}

std::unique_ptr<store::Store> Project::snapshot() const {
  auto found = store::Store::open_snapshot(layout_);
  if (found) separate_if_copied(*found);
  return found;
}

workflow::LoadOptions Project::load_options() const {
  return {.path = list_ ? "stint each" : path_,
          .folder = folder_,
          .text = list_ ? std::optional(list_->workflow) : std::nullopt,
          .params = list_ ? std::optional(list_->params()) : std::nullopt,
          .config_file = invocation_.value("--config"),
          .flags = invocation_.settings};
}

std::unique_ptr<const workflow::Workflow> Project::load_quietly(const Parameters& parameters) const {
  workflow::LoadOptions options = load_options();
  options.overrides = parameters.overrides();
  // Kept parameters were checked when the run began, and an edit may have made them unused since.
  options.may_have_unused_overrides = parameters.are_kept();
  return workflow::load(options);
}

std::unique_ptr<const workflow::Workflow> Project::load(const Parameters& parameters) const {
  auto workflow = load_quietly(parameters);
  warn_of(workflow->warnings);
  return workflow;
}

std::unique_ptr<const workflow::Workflow> Project::load_unchecked(
    std::vector<workflow::Override> overrides) const {
  workflow::LoadOptions options = load_options();
  options.overrides = std::move(overrides);
  options.may_have_unused_overrides = true;
  return workflow::load(options);
}

void Project::warn_of(const std::vector<Diagnostic>& warnings) const {
  if (!invocation_.has("--quiet")) warn(warnings);
}

std::unique_ptr<const workflow::Workflow> Project::load(store::Store* snapshot) const {
  return load(parameters(snapshot == nullptr ? store::Run() : snapshot->run()));
}

workflow::Settings Project::settings() const {
  if (invocation_.has("--file")) require_workflow_file();
  return workflow::load_settings(load_options());
}

workflow::Settings Project::settings_despite_mistakes() const {
  try {
    return workflow::load_settings(load_options());
  } catch (const DiagnosticError&) {
    workflow::LoadOptions without_workflow = load_options();
    without_workflow.path = "/dev/null";
    return workflow::load_settings(without_workflow);
  }
}

graph::Options Project::graph_options(store::Store* store) const {
  const store::Run last = store == nullptr ? store::Run() : store->run();
  const std::string& first = last.first_folder;
  const protocol::Resources machine = local::this_machine();
  return {.layout = layout_,
          .targets = invocation_.arguments,
          .force = invocation_.values("--force"),
          .accept = invocation_.values("--accept"),
          .machine = {{"cpus", machine.cpus}, {"mem", machine.mem.count()}},
          .run_command = command_line("run"),
          .first_folder = first == folder_ ? "" : first,
          .is_continued = invocation_.has("--continue") || invocation_.has("--once"),
          .refuse_argument = slurm::refuse_sbatch_argument,
          .siblings = store == nullptr ? nullptr : siblings(last.overrides, graph::Disk::Access::read_only)};
}

std::shared_ptr<runner::NamedRuns> Project::siblings(const std::vector<workflow::Override>& parameters,
                                                     graph::Disk::Access access) const {
  return list_ ? nullptr : std::make_shared<runner::NamedRuns>(layout_, folder_, parameters, access);
}

std::unique_ptr<runner::Session> Project::try_session(const workflow::Settings& settings) const {
  auto session = try_unchecked_session(settings);
  if (session) session->store().require_sound();
  return session;
}

std::unique_ptr<runner::Session> Project::try_unchecked_session(const workflow::Settings& settings) const {
  const Instant began = steady_now();
  bool has_said = false;
  auto session = runner::Session::open(layout_, folder(), settings, [&](const ProcessIdentity& holder) {
    if (steady_now() - began > Duration(2) && !std::exchange(has_said, true)) {
      print_error(
          fmt::format("stint: process {} on {} holds the lock but is silent; taking over after {} of that\n",
                      holder.pid, holder.host, format_duration(runner::Session::longest_silence(settings))));
    }
  });
  if (!session) return session;
  separate_if_copied(session->store());
  // A folder of state that several projects share would mix up their tasks and files.
  if (const store::Run last = session->store().run();
      is_another(last.workflow, path_) || belongs_to_another_folder(last)) {
    throw Error(fmt::format("the state folder `{}` belongs to `{}`", display_path(layout_.root()),
                            is_another(last.workflow, path_) ? last.workflow : last.folder),
                layout_.name().empty() ? "give this workflow another `--state-dir`"
                                       : "give this run another `--name`");
  }
  if (invocation_.list) list_->save(layout_);
  return session;
}

void Project::refuse_second_controller() const {
  const auto holder = protocol::Lock::holder(layout_);
  throw Error(fmt::format("this {} has a controller already{}", layout_.name().empty() ? "workflow" : "run",
                          holder ? fmt::format(": process {} on {}", holder->pid, holder->host) : ""),
              fmt::format("watch it with `{}`, or stop it and its jobs with `{}`{}",
                          command_line("status --watch"), command_line("cancel"),
                          layout_.name().empty() ? "; runs that each have a `--name` go side by side"
                                                 : "; a run with another `--name` can go beside it"));
}

void Project::for_each_task(store::Store& snapshot, const std::string& typed,
                            const std::function<void(const store::TaskRecord&)>& visit) const {
  store::Archive archive(snapshot);
  const std::string selector = graph::normal_selector(typed);
  if (!selector.empty() && !archive.task_ids(selector, 1).empty())
    return archive.for_each_task(selector, std::nullopt, visit);
  if (const std::string id = fmt::format("{}/{}", ItemList::name, graph::encode_label(typed));
      list_ && archive.state_of(id))
    return archive.for_each_task(id, std::nullopt, visit);
  const std::vector<std::string> of_job =
      typed.empty() ? std::vector<std::string>() : archive.tasks_of_job(typed);
  for (const std::string& id : of_job) archive.for_each_task(id, std::nullopt, visit);
  if (!of_job.empty()) return;

  constexpr std::size_t most_compared = 10'000;
  std::vector<std::string> known = archive.task_ids(graph::step_of(selector), most_compared);
  if (known.empty()) {
    for (const store::StepRecord& step : archive.steps()) known.push_back(step.name);
  }
  if (std::find(known.begin(), known.end(), selector) != known.end())
    throw Error(fmt::format("step `{}` has no tasks so far", selector));
  std::string hint = graph::hint_for_wildcard(typed);
  if (hint.empty()) hint = hint_for_file(snapshot, typed);
  if (hint.empty()) hint = suggest(selector, known, "there are");
  if (const std::vector<std::string> names = run_names(); layout_.name().empty() && !names.empty())
    hint += fmt::format("{}`--name` picks another run: {}", hint.empty() ? "" : "; ",
                        printable(join(names, ", ")));
  throw Error(fmt::format("there is no task `{}`", printable(typed)), hint);
}

std::string Project::hint_for_file(store::Store& snapshot, std::string_view typed) const {
  try {
    return graph::hint_for_file(*load_unchecked(snapshot.run().overrides), snapshot, layout_, typed);
  } catch (const Error&) {
    return {};  // These commands must work while the workflow is broken.
  }
}

workflow::ExecutorKind choose_executor(const workflow::Settings& settings) {
  using workflow::ExecutorKind;
  if (settings.executor == ExecutorKind::allocation && job::nodes_of_own_job() == 0) {
    throw Error("the executor is `allocation`, but stint does not run inside a Slurm job",
                "start it with `salloc`, or from a script for `sbatch`");
  }
  const bool has_sbatch = find_program("sbatch").has_value();
  if (settings.executor == ExecutorKind::slurm && !has_sbatch) {
    throw Error("the executor is `slurm`, but there is no sbatch on PATH",
                "run this on a login node, or use `--executor local`");
  }
  return settings.executor.value_or(has_sbatch ? ExecutorKind::slurm : ExecutorKind::local);
}

std::string_view why_not_slurm(const workflow::Settings& settings) {
  return settings.executor ? "as asked" : "there is no sbatch on PATH";
}

bool learns(const workflow::Workflow& workflow, const workflow::Step& step, std::string_view key) {
  const auto& amount = step.amount(key);
  return amount && contains(workflow.sources.text(amount->span), "learn(");
}

}  // namespace stint::cli
