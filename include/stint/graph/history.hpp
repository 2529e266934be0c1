#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stint/base/files.hpp"
#include "stint/base/stamp.hpp"
#include "stint/graph/run_reason.hpp"

// What is remembered of earlier work. A `key` is a path as path_key() gives it.
namespace stint::graph {

/// One thing that a task used, as it was when the task ran.
struct Input {
  /// These numbers are stored.
  enum class Kind : std::uint8_t {
    declared,           ///< A file or folder in `inputs`, or the container's image.
    consumed,           ///< A declared one that the task itself removed.
    program,            ///< The script runs it.
    named,              ///< Any other file that the script names.
    link_target,        ///< An output is a link to it.
    made,               ///< Another task made it. `marks` is that task's version.
    made_within,        ///< A declared folder that holds outputs. `marks` sums their makers' versions.
    variable,           ///< Inherited. `marks` is the digest of its value.
    optional_variable,  ///< Likewise, and the script has a default for it.
    environment,        ///< A conda prefix. `marks` is the digest of its packages.
    list,               ///< Stands for the inputs with `is_in_list`. `marks` is their digest.
  };

  Kind kind = Kind::declared;
  std::string name;    ///< A path's key, or a variable's name.
  Digest marks = 0;    ///< 0 if it was absent.
  Digest content = 0;  ///< Only for `made`. That of other files is looked up by their marks.
  /// It comes from a long list in `inputs`. Those come first, and are kept once for all tasks that have them.
  bool is_in_list = false;
};

/// Whether it is a file or folder that no task makes.
inline bool is_source(Input::Kind kind) { return kind <= Input::Kind::link_target; }

/// No file has these marks, so an input that gets them counts as changed.
inline constexpr Digest unsettled_marks = 1;

/// What a task's work depends on. While it is the same, a finished task stays finished.
struct Fingerprint {
  Digest script = 0;
  /// Of the paths in `inputs`. In a record without `used`, of their contents too.
  Digest declared = 0;
  Digest upstream = 0;
  Digest syntax = 0;  ///< What `script` leaves out of its expressions, such as `raw`.
  /// Nothing in a record from schema 1, until it is next looked at.
  std::optional<std::vector<Input>> used;
};

/// A task's last success.
struct Completion {
  Fingerprint fingerprint;
  /// Changes each time that the task runs, except to remake a deleted output, or to the same `content`.
  Digest version = 0;
  /// The sum of its outputs' marks, from when they were last found unchanged.
  Digest output_marks = 0;
  Invalidation invalidated = Invalidation::none;
  /// It ran earlier in the run that is being continued, so `--force` does not run it again.
  bool is_from_this_run = false;
  bool has_result = true;
  /// For a `cache` task, its `content_of_work`. A success with the same keeps the version.
  Digest content = 0;
};

/// An output, as stint last knew it. The enums' numbers are stored.
struct MadeFile {
  enum class Origin : std::uint8_t {
    made,
    unfinished,  ///< By an attempt that did not succeed.
    doubtful,    ///< It may hold someone else's work, so it is set aside and never deleted.
    user,        ///< It was accepted, or belongs to another copy of the project.
  };
  enum class Deleted : std::uint8_t { no, as_temp, by_reader };

  std::string task;  ///< Its maker.
  Origin origin = Origin::made;
  Deleted deleted = Deleted::no;
  FileStamp brief;  ///< Once it is deleted, `size()` goes on giving this size.
  /// Nothing in a record from schema 1, and for an attempt that left nothing that stint could look at.
  std::optional<Stamp> stamp;
  std::int64_t attempt = 0;  ///< The id of the one that made it, if that is known.

  bool is_deleted() const { return deleted != Deleted::no; }
};

/// A file that has changed while a task that names it ran.
struct WorkingFile {
  /// If it was rewritten just once, its marks after that. The user may have made that edit, so a further
  /// change counts. 0 if it is certain that tasks write it.
  Digest marks = 0;
  bool is_from_this_run = false;
};

/// A time in which an attempt may have written into a folder. Times are by the wall clock.
struct Visit {
  enum class State { running, ended, killed };

  std::string task;
  State state = State::ended;
  double begin = 0;
  double end = 0;  ///< Known only if it has `ended`.
};

/// The base class remembers nothing, and stands for a workflow that has never run.
class History {
 public:
  virtual ~History() = default;

  std::optional<Completion> completion(std::string_view task);
  /// The same, but an Input of the kind `list` may stand for many.
  virtual std::optional<Completion> packed_completion(std::string_view /*task*/) { return std::nullopt; }
  virtual std::vector<Input> inputs_in(const Input& /*list*/) { return {}; }
  void unpack(std::optional<std::vector<Input>>& inputs);
  /// Saves a success. It also ends the count of the task's attempts.
  virtual void complete(std::string_view /*task*/, const Completion& /*completion*/,
                        const std::optional<std::string>& /*result*/) {}
  /// Saves the fingerprint, the output marks and the content, and leaves the rest.
  virtual void restate(std::string_view /*task*/, const Completion& /*completion*/) {}
  virtual std::optional<std::string> result(std::string_view /*task*/) { return std::nullopt; }
  /// Goes through what the finished tasks of the workflow, as it last ran, have used.
  virtual void for_each_input(const std::function<void(const Input&)>& /*visit*/) {}
  /// Selectors of the tasks that `stint cancel --skip` has ended.
  virtual std::vector<std::string> skipped() { return {}; }
  /// When its last successful attempt ran.
  virtual std::optional<Visit> last_success(std::string_view /*task*/) { return std::nullopt; }
  /// The tasks whose successful attempts were running at this time.
  virtual std::vector<std::string> tasks_running_at(double /*time*/) { return {}; }
  /// The fingerprint of its last attempt that started, unless that attempt succeeded.
  virtual std::optional<Fingerprint> unfinished_work(std::string_view /*task*/) { return std::nullopt; }
  virtual void restate_unfinished_work(std::string_view /*task*/, const Fingerprint& /*fingerprint*/) {}

  virtual std::optional<MadeFile> made(std::string_view /*key*/) { return std::nullopt; }
  /// The keys and makers of at most `limit` outputs below a folder.
  virtual std::vector<std::pair<std::string, std::string>> made_within(std::string_view /*key*/,
                                                                       std::size_t /*limit*/) {
    return {};
  }
  virtual void put_file(std::string_view /*key*/, const MadeFile& /*file*/) {}
  /// The tasks that have an output that a reader has removed.
  virtual std::vector<std::string> makers_of_consumed_files() { return {}; }
  /// Whether an output outside this path has a link to it, into it, or to a folder around it.
  virtual bool is_linked_to(std::string_view /*key*/) { return false; }
  /// What the links in an output lead to.
  virtual std::vector<std::string> link_targets(std::string_view /*key*/) { return {}; }

  virtual std::optional<Digest> content_of(Digest /*marks*/) { return std::nullopt; }
  /// A content of 0 forgets it.
  virtual void put_content(KnownContent /*known*/) {}
  /// Whether tasks of this step change the file. With no step, whether any task has removed it.
  virtual std::optional<WorkingFile> working_file(std::string_view /*step*/, std::string_view /*key*/) {
    return std::nullopt;
  }
  /// The files below a folder in `inputs` that scripts write to, such as logs.
  virtual std::vector<std::string> side_files_within(std::string_view /*key*/) { return {}; }
  /// Returns whether it is new.
  virtual bool put_side_file(std::string_view /*key*/) { return false; }
  /// The marks that an output had when it was set aside under this name. 0 if they are not known.
  virtual Digest marks_of_aside(std::string_view /*key*/) { return 0; }
  virtual void put_aside(std::string_view /*key*/, Digest /*marks*/) {}

  /// The attempts that have used an output folder since `close_visits`.
  virtual std::vector<Visit> visits(std::string_view /*key*/) { return {}; }
  virtual bool has_visited(std::string_view /*task*/, std::string_view /*key*/) { return false; }
  virtual std::vector<std::string> visited_folders() { return {}; }
  /// Forgets the visits that have ended.
  virtual void close_visits(std::string_view /*key*/) {}
  /// Whether a task has changed another's output in place, since that was last made.
  virtual bool has_changed(std::string_view /*task*/, std::string_view /*key*/) { return false; }
  virtual void put_change(std::string_view /*task*/, std::string_view /*key*/) {}
};

/// A digest of every byte of a task's recorded outputs, and of its result. 0 if that is not known, or does
/// not tell what the task's users see.
Digest content_of_work(History& history, const std::vector<std::string>& outputs,
                       const std::optional<std::string>& result);

}  // namespace stint::graph
