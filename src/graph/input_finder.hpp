#pragma once

#include "fingerprint.hpp"
#include "output_index.hpp"
#include "stint/shell/mentions.hpp"

namespace stint::graph {

/// A path that a task declares as an input, or names.
struct UsedPath {
  /// Where a path is used in several ways, the first of these counts.
  enum class Role { declared, written, program, argument, prefix };

  std::string key;
  Role role = Role::argument;
  Span span;
  OutputOwner maker;  ///< If a task that comes before this one makes it.
};

/// Finds what a task uses, and which tasks make it. A path that another task makes is a dependency.
class InputFinder {
 public:
  explicit InputFinder(Engine& engine);

  /// Throws Pending until their makers are done. Leaves out the outputs of this task and of later ones.
  std::vector<UsedPath> await_paths(TaskIndex task, const Outline& outline);
  /// Sets `path.maker`, and has the task wait for it. False if it is an output of this task or of a later
  /// one. With `asks_history`, it also looks for a maker that has not claimed its outputs yet.
  bool find_maker(TaskIndex task, UsedPath& path, bool asks_history);
  /// Throws Pending if `find_maker` or `versions_within` has left the task waiting.
  void stop_if_waiting() const;
  /// A sum over the earlier steps that have outputs in a declared folder. The task waits for them.
  Digest versions_within(TaskIndex task, const std::string& folder);
  /// Takes the outputs of the workflow's steps out of a declared folder's stamp.
  void drop_outputs(const std::string& folder, Stamp& stamp);
  /// What a script writes inside a folder that it declares, such as a log, is no part of that input.
  void note_side_files(const std::vector<UsedPath>& paths);

  /// These paths as they are now, with the variables and the environment.
  std::vector<Input> inputs_now(TaskIndex task, const Outline& outline, const std::vector<UsedPath>& paths);
  /// An output that a background command of the script names. Empty if there is none.
  std::string background_output(TaskIndex task, const Outline& outline);

 private:
  const shell::MentionFinder& finder_of(TaskIndex task);
  std::vector<UsedPath> paths_of(TaskIndex task, const Outline& outline);
  /// Whether the task may wait for the other step without waiting for itself.
  bool can_follow(TaskIndex task, StepIndex step);
  Match await_step(StepIndex step);

  Engine& engine_;
  std::vector<std::optional<shell::MentionFinder>> finders_;
  /// For each declared folder, the steps that made files there in earlier runs.
  std::unordered_map<std::string, std::vector<StepIndex>> past_steps_within_;
};

/// How an input of this kind is looked at.
inline StampAs stamp_role(Input::Kind kind) {
  return kind == Input::Kind::declared || kind == Input::Kind::consumed ? StampAs::input
                                                                        : StampAs::named_file;
}

}  // namespace stint::graph
