#pragma once

#include <unordered_map>

#include "makers.hpp"

namespace stint::graph {

class CachePlanner;
class Evaluator;
class InputChecker;
class InputFinder;
class Outliner;
class OutputChecker;
class ProjectPaths;
class Replacer;
class ResourceKeys;
class Software;
class SourceStamps;
struct Outline;
struct Trace;

class TaskScope;

/// Puts together what a job is told to do for one attempt.
class WorkBuilder {
 public:
  WorkBuilder(const workflow::Workflow& workflow, Files& files, const ProjectPaths& project, Tasks& tasks,
              Trace& trace, OutputChecker& output_checker, SourceStamps& sources, Evaluator& evaluator,
              InputChecker& input_checker, InputFinder& inputs, Outliner& outliner, Replacer& replacer,
              Software& software, ResourceKeys& resources, CachePlanner& cache);

  /// If the trace has no waiter, the work is only to be shown, and nothing is recorded.
  Work prepare(TaskIndex task, const Request& granted, int attempt);
  /// The request as the workflow gives it, with the guesses of `learn`. Nothing unless every value is known.
  std::optional<Request> stated_request(TaskIndex task, int attempt);
  /// Call it when the task has succeeded, so that the input folders that it may have written to are walked
  /// again.
  void note_success(TaskIndex task);

 private:
  /// Fills in the script and its surroundings.
  void render(TaskIndex task, const Request& granted, int attempt, protocol::TaskSpec& spec);
  /// The task as a cache key has it, which does not go by what was learned or granted, but for CPUs and GPUs.
  protocol::TaskSpec steady_form(TaskIndex task, const protocol::TaskSpec& spec, const Request& granted,
                                 int attempt);
  AsRun as_run(TaskIndex task, const Outline& outline, const protocol::TaskSpec& spec);
  std::string render_script(const workflow::Step& step, TaskScope& scope);
  std::string render_plain(const expr::Template& text, TaskScope& scope);
  /// The job's node may have cached an older file at these paths, or that there is none.
  void await_on_node(std::vector<std::string> paths, std::vector<protocol::InputSpec>& inputs);
  /// Has the job look at the files that the task uses, and notes the folders that it may write into.
  void watch(TaskIndex task, const std::vector<UsedPath>& paths, Work& work);
  /// A program may open the folder of a step in `after` by itself.
  void visit_awaited_folders(TaskIndex task, std::vector<std::string>& folders);

  const workflow::Workflow& workflow_;
  Files& files_;
  const ProjectPaths& project_;
  Tasks& tasks_;
  Trace& trace_;
  OutputChecker& output_checker_;
  SourceStamps& sources_;
  Evaluator& evaluator_;
  InputChecker& input_checker_;
  InputFinder& inputs_;
  Outliner& outliner_;
  Replacer& replacer_;
  Software& software_;
  ResourceKeys& resources_;
  CachePlanner& cache_;
  bool has_declared_inputs_;
  /// Paths that running tasks may write, other than their outputs.
  std::unordered_map<TaskIndex, std::vector<std::string>> side_effects_;
};

}  // namespace stint::graph
