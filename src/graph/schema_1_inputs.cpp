// Schema 1 kept one digest for all of a task's inputs. It is worked out once more for each such record, so
// that an input that was edited around the upgrade still counts. The record then gets its present form.
#include "scope.hpp"

namespace stint::graph {
namespace {

constexpr std::int64_t largest_read = 1 << 20;

class InputHasher {
 public:
  /// With `as_before_temp`, it does as it would have done before `temp` was added to a step.
  InputHasher(Engine& engine, TaskIndex task, bool as_before_temp)
      : engine_(engine), task_(task), as_before_temp_(as_before_temp) {}

  Digest digest(const std::vector<DeclaredPath>& inputs) {
    Digest sum = 0;
    for (const DeclaredPath& input : inputs)
      sum += Hasher().add(input.path).add(digest_of_input(input.path)).digest();
    return sum;
  }

 private:
  bool can_be_remade(OutputOwner owner) {
    return owner && engine_.tasks[owner.task].settled && engine_.step_of(owner.task).has_temp &&
           (!as_before_temp_ || engine_.temps.has_deleted(owner.task));
  }

  Digest digest_of_file(const std::string& path, const FileStamp& stamp) {
    const OutputOwner owner = owner_of(engine_, path);
    if (can_be_remade(owner)) {
      const auto made = engine_.history.made(engine_.key_of(path));
      if (made && made->brief == stamp) return engine_.tasks[owner.task].version;
    }
    if (stamp.is_folder) return digest_of_folder(path);
    if (stamp.size == 0) return digest_of("");
    if (stamp.size <= largest_read) return engine_.sources.content(engine_.key_of(path), StampAs::input);
    return Hasher()
        .add(static_cast<std::uint64_t>(stamp.size))
        .add(static_cast<std::uint64_t>(stamp.modified_ns))
        .digest();
  }

  Digest digest_of_input(const std::string& input) {
    const OutputOwner owner = owner_of(engine_, input);
    if (can_be_remade(owner) && owner.is_temp) return engine_.tasks[owner.task].version;
    const auto stamp = engine_.files.stamp(engine_.absolute(input));
    return stamp ? digest_of_file(engine_.absolute(input), *stamp) : 0;
  }

  Digest digest_of_folder(const std::string& folder) {
    Hasher files;
    for (const auto& [path, stamp] : engine_.files.walk(folder)) {
      const OutputOwner owner = owner_of(engine_, path);
      if (owner.task == task_ || (can_be_remade(owner) && owner.is_temp)) continue;
      files.add(std::string_view(path).substr(folder.size())).add(digest_of_file(path, stamp));
    }
    return files.digest();
  }

  Engine& engine_;
  TaskIndex task_;
  bool as_before_temp_;
};

}  // namespace

bool has_inputs_of_schema_1(Engine& engine, TaskIndex task, const Outline& outline, Digest recorded) {
  return InputHasher(engine, task, false).digest(outline.inputs) == recorded ||
         (engine.temps.exist() && InputHasher(engine, task, true).digest(outline.inputs) == recorded);
}

}  // namespace stint::graph
