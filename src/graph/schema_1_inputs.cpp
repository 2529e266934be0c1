#include "schema_1_inputs.hpp"

#include "output_index.hpp"
#include "project_paths.hpp"
#include "source_stamps.hpp"
#include "temp_files.hpp"

namespace stint::graph {
namespace {

constexpr std::int64_t largest_read = 1 << 20;

class InputHasher {
 public:
  /// With `as_before_temp`, it does as it would have done before `temp` was added to a step.
  InputHasher(Files& files, History& history, const ProjectPaths& project, Tasks& tasks,
              OutputIndex& output_index, SourceStamps& sources, TempFiles& temps, TaskIndex task,
              bool as_before_temp)
      : files_(files),
        history_(history),
        project_(project),
        tasks_(tasks),
        output_index_(output_index),
        sources_(sources),
        temps_(temps),
        task_(task),
        as_before_temp_(as_before_temp) {}

  Digest digest(const std::vector<DeclaredPath>& inputs) {
    Digest sum = 0;
    for (const DeclaredPath& input : inputs)
      sum += Hasher().add(input.path).add(digest_of_input(input.path)).digest();
    return sum;
  }

 private:
  bool can_be_remade(OutputOwner owner) {
    return owner && tasks_[owner.task].settled && tasks_.step_of(owner.task).has_temp &&
           (!as_before_temp_ || temps_.has_deleted(owner.task));
  }

  Digest digest_of_file(const std::string& path, const FileStamp& stamp) {
    const OutputOwner owner = output_index_.owner_of(project_.key_of(path));
    if (can_be_remade(owner)) {
      const auto made = history_.made(project_.key_of(path));
      if (made && made->brief == stamp) return tasks_[owner.task].version;
    }
    if (stamp.is_folder) return digest_of_folder(path);
    if (stamp.size == 0) return digest_of("");
    if (stamp.size <= largest_read) return sources_.content(project_.key_of(path), StampAs::input);
    return Hasher()
        .add(static_cast<std::uint64_t>(stamp.size))
        .add(static_cast<std::uint64_t>(stamp.modified_ns))
        .digest();
  }

  Digest digest_of_input(const std::string& input) {
    const OutputOwner owner = output_index_.owner_of(project_.key_of(input));
    if (can_be_remade(owner) && owner.is_temp) return tasks_[owner.task].version;
    const auto stamp = files_.stamp(project_.absolute(input));
    return stamp ? digest_of_file(project_.absolute(input), *stamp) : 0;
  }

  Digest digest_of_folder(const std::string& folder) {
    Hasher files;
    for (const auto& [path, stamp] : files_.walk(folder)) {
      const OutputOwner owner = output_index_.owner_of(project_.key_of(path));
      if (owner.task == task_ || (can_be_remade(owner) && owner.is_temp)) continue;
      files.add(std::string_view(path).substr(folder.size())).add(digest_of_file(path, stamp));
    }
    return files.digest();
  }

  Files& files_;
  History& history_;
  const ProjectPaths& project_;
  Tasks& tasks_;
  OutputIndex& output_index_;
  SourceStamps& sources_;
  TempFiles& temps_;
  TaskIndex task_;
  bool as_before_temp_;
};

}  // namespace

Schema1Inputs::Schema1Inputs(Files& files, History& history, const ProjectPaths& project, Tasks& tasks,
                             OutputIndex& output_index, SourceStamps& sources, TempFiles& temps)
    : files_(files),
      history_(history),
      project_(project),
      tasks_(tasks),
      output_index_(output_index),
      sources_(sources),
      temps_(temps) {}

bool Schema1Inputs::are_unchanged(TaskIndex task, const Outline& outline, Digest recorded) {
  const std::vector<DeclaredPath> inputs = paths_in(outline.inputs);
  return InputHasher(files_, history_, project_, tasks_, output_index_, sources_, temps_, task, false)
                 .digest(inputs) == recorded ||
         (temps_.exist() &&
          InputHasher(files_, history_, project_, tasks_, output_index_, sources_, temps_, task, true)
                  .digest(inputs) == recorded);
}

}  // namespace stint::graph
