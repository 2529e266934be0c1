#include "stint/graph/made_file.hpp"

#include "output_checker.hpp"
#include "output_index.hpp"

namespace stint::graph {

std::optional<OutputAround> output_around(History& history, std::string_view key) {
  for (; !is_root(key); key = parent_of(key)) {
    if (auto made = history.made(key)) return OutputAround{std::string(key), std::move(*made)};
  }
  return std::nullopt;
}

FileState state_of(const std::string& project, Files& files, History& history, const OutputAround& output,
                   const std::string& key) {
  const std::string path = join_path(project, key);
  if (!files.stamp(path)) return FileState::gone;
  const std::optional<Stamp>& made = output.record.stamp;
  const auto now = made && key != output.key ? files.take_marks(path, StampAs::output) : std::nullopt;
  if (!now || now->kind == Stamp::Kind::folder) {
    const Condition found = OutputChecker(project, files, history).check(output.key);
    const bool is_elsewhere = !is_within(found.culprit, key) && !is_within(key, found.culprit);
    return found.kind == Condition::Kind::intact || is_elsewhere ? FileState::as_made : FileState::changed;
  }
  // One file of a folder, whatever has become of the others.
  const Stamp::Entry* before = made->find(std::string_view(key).substr(output.key.size() + 1));
  if (before == nullptr || before->author != Stamp::Author::maker) return FileState::added;
  Stamp::Entry after = now->entries.front();
  if (plain_marks(*before) == plain_marks(after)) return FileState::as_made;
  if (after.kind != Stamp::Kind::file || before->size != after.size) return FileState::changed;
  after.is_sampled = before->is_sampled;
  return before->content == files.read_content(path, after) ? FileState::as_made : FileState::changed;
}

}  // namespace stint::graph
