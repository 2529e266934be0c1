#pragma once

#include <memory>

#include "command.hpp"
#include "item_list.hpp"
#include "parameters.hpp"
#include "stint/graph/graph.hpp"
#include "stint/runner/named_runs.hpp"
#include "stint/runner/session.hpp"
#include "stint/store/archive.hpp"

namespace stint::cli {

/// The workflow file and the state folder that a command line means.
class Project {
 public:
  explicit Project(const Invocation& invocation) : Project(invocation, name_given(invocation)) {}
  /// For a command about a run that has begun. With no `--name`, and no run that lacks one, it is the only
  /// run that has one.
  static Project of_any_run(const Invocation& invocation);
  /// Likewise, but it throws if there are several to choose from.
  static Project of_a_run(const Invocation& invocation);

  /// Whether `stint each` stands in for the workflow file.
  bool is_list() const { return list_ != nullptr; }
  /// What runs, for people.
  std::string title() const;
  std::vector<std::string> run_names() const;

  const std::string& workflow_path() const { return path_; }
  /// `--workdir`, or else the workflow file's folder.
  const std::string& folder() const { return folder_; }
  const protocol::Layout& layout() const { return layout_; }
  enum class Name { included, left_out };
  /// `stint NAME`, with the flags that lead back to this project.
  std::string command_line(std::string_view name, Name run_name = Name::included) const;
  /// `stint run`, with this command line's settings and tasks. The state remembers its parameters.
  std::string command_to_resume() const;
  void require_workflow_file() const;

  /// Null if nothing has run yet.
  std::unique_ptr<store::Store> snapshot() const;
  /// Throws if nothing has run yet.
  std::unique_ptr<store::Store> require_snapshot() const;
  /// As those two, with what jobs have reported while there was no controller.
  std::unique_ptr<store::Store> latest() const;
  std::unique_ptr<store::Store> require_latest() const;

  Parameters parameters(const store::Run& last) const { return {invocation_, folder(), last}; }
  /// Prints them, unless `--quiet` was given.
  void warn_of(const std::vector<Diagnostic>& warnings) const;
  std::unique_ptr<const workflow::Workflow> load_quietly(const Parameters& parameters) const;
  /// Prints the workflow's warnings.
  std::unique_ptr<const workflow::Workflow> load(const Parameters& parameters) const;
  /// Warns of nothing, and lets overrides go unused.
  std::unique_ptr<const workflow::Workflow> load_unchecked(std::vector<workflow::Override> overrides) const;
  /// With the overrides that the next run would have.
  std::unique_ptr<const workflow::Workflow> load(store::Store* snapshot) const;
  /// The workflow file need not exist, unless `-f` named it.
  workflow::Settings settings() const;
  /// As `settings`, for commands that must work while the workflow file is broken or gone.
  workflow::Settings settings_despite_mistakes() const;
  graph::Options graph_options(store::Store* store) const;
  /// Null for a list, which has no outputs to share.
  std::shared_ptr<runner::NamedRuns> siblings(const std::vector<workflow::Override>& parameters,
                                              graph::Disk::Access access) const;

  /// Null if another controller is alive. Prints a note if it must wait for a silent one's lock.
  std::unique_ptr<runner::Session> try_session(const workflow::Settings& settings) const;
  /// The same, but it returns while the database is still being checked for damage.
  std::unique_ptr<runner::Session> try_unchecked_session(const workflow::Settings& settings) const;
  [[noreturn]] void refuse_second_controller() const;

  /// Calls `visit` for the tasks that an id, a prefix or a Slurm job id means. Throws if there are none.
  void for_each_task(store::Store& snapshot, const std::string& typed,
                     const std::function<void(const store::TaskRecord&)>& visit) const;

 private:
  Project(const Invocation& invocation, const std::string& name);
  static std::string name_given(const Invocation& invocation);
  /// The runs that a command may mean, if it names none and none is without a name.
  std::vector<std::string> candidates() const;
  std::unique_ptr<store::Store> caught_up(std::unique_ptr<store::Store> snapshot) const;
  workflow::LoadOptions load_options() const;
  /// Whether the state is another project's, which is still there.
  bool belongs_to_another_folder(const store::Run& last) const;
  /// If the project has been copied with its state, forgets the jobs and files that belong to the original.
  void separate_if_copied(store::Store& store) const;
  /// Empty unless some task is known to make this file.
  std::string hint_for_file(store::Store& snapshot, std::string_view typed) const;

  const Invocation& invocation_;
  std::string path_;
  std::string folder_;
  protocol::Layout layout_;
  std::shared_ptr<const ItemList> list_;
};

/// Settles `auto`. Throws if the one that was asked for cannot be had.
workflow::ExecutorKind choose_executor(const workflow::Settings& settings);
std::string_view why_not_slurm(const workflow::Settings& settings);
bool learns(const workflow::Workflow& workflow, const workflow::Step& step, std::string_view key);

}  // namespace stint::cli
