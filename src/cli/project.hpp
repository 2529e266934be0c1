#pragma once

#include <memory>

#include "command.hpp"
#include "stint/graph/graph.hpp"
#include "stint/runner/session.hpp"
#include "stint/store/archive.hpp"

namespace stint::cli {

/// The workflow file and the state folder that a command line means.
class Project {
 public:
  explicit Project(const Invocation& invocation);

  const std::string& workflow_path() const { return path_; }
  std::string folder() const { return std::string(parent_of(path_)); }
  const protocol::Layout& layout() const { return layout_; }
  /// `stint NAME`, with the flags that lead back to this project.
  std::string command_line(std::string_view name) const;
  /// `stint run`, with this command line's settings and tasks. The state remembers its parameters.
  std::string command_to_resume() const;
  void require_workflow_file() const;

  /// Null if nothing has run yet.
  std::unique_ptr<store::Store> snapshot() const { return store::Store::open_snapshot(layout_); }
  /// Throws if nothing has run yet.
  std::unique_ptr<store::Store> require_snapshot() const;

  /// `--set` and `--params` as given, or else those of a run that has not succeeded.
  std::vector<workflow::Override> overrides(const store::Run& last) const;
  bool has_own_overrides() const { return invocation_.has("--set") || invocation_.has("--params"); }
  /// Prints them, unless `--quiet` was given.
  void warn_of(const std::vector<Diagnostic>& warnings) const;
  /// Warns of what is doubtful in the workflow.
  std::unique_ptr<const workflow::Workflow> load(std::vector<workflow::Override> overrides) const;
  /// With the overrides that the next run would have.
  std::unique_ptr<const workflow::Workflow> load(store::Store* snapshot) const;
  /// They need no workflow file, unless one was named.
  workflow::Settings settings() const;
  /// As `settings`, for commands that must work while the workflow file is broken or gone.
  workflow::Settings settings_despite_mistakes() const;
  graph::Options graph_options() const;

  /// Null if another controller is alive. Says so if it has to wait out a silent one.
  std::unique_ptr<runner::Session> try_session(const workflow::Settings& settings,
                                               const std::function<bool()>& keep_waiting = {}) const;
  [[noreturn]] void refuse_second_controller() const;

  /// Calls `visit` for the tasks that an id, a prefix or a Slurm job id means. Throws if there are none.
  void for_each_task(store::Store& snapshot, const std::string& typed,
                     const std::function<void(const store::TaskRecord&)>& visit) const;

 private:
  workflow::LoadOptions load_options() const;
  /// Empty unless some task is known to make this file.
  std::string hint_for_file(store::Store& snapshot, std::string_view typed) const;

  const Invocation& invocation_;
  std::string path_;
  protocol::Layout layout_;
};

/// Whether the settings mean Slurm, and why.
std::pair<bool, std::string> uses_slurm(const workflow::Settings& settings);
bool learns(const workflow::Workflow& workflow, const workflow::Step& step, workflow::Amount key);
std::string describe(const std::vector<workflow::Override>& overrides);
/// A line that names the `--params` files and `--set` keys that the last run had, and `now` lacks. Empty if
/// none.
std::string describe_dropped(const store::Run& last, const std::vector<workflow::Override>& now);

}  // namespace stint::cli
