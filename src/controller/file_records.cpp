#include "file_records.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "stint/base/text.hpp"
#include "stint/graph/ids.hpp"

namespace stint::controller {
namespace {

using graph::Input;
using graph::MadeFile;
using protocol::SeenFile;

}  // namespace

Digest marks_of(const std::vector<protocol::MadeFile>& outputs) {
  Digest sum = 0;
  for (const protocol::MadeFile& file : outputs) {
    if (!file.made) return 0;
    sum += file.made->marks();
  }
  return sum;
}

void FileRecords::take_in(const std::vector<protocol::MovedFile>& moved) {
  for (const protocol::MovedFile& file : moved) {
    if (file.why != Aside::kept)
      ports_.journal.put_aside(graph::path_key(folder_, file.new_path), file.marks);
    std::string words = describe_aside(file.path, file.new_path, file.why);
    if (std::find(attempt_.moved.begin(), attempt_.moved.end(), words) != attempt_.moved.end()) continue;
    if (file.why == Aside::kept) notices_.push_back(fmt::format("`{}` {}", attempt_.task, words));
    attempt_.moved.push_back(std::move(words));
  }
}

bool FileRecords::has_kept_content(const SeenFile& seen) const {
  if (seen.before == seen.after) return true;
  const auto before = ports_.journal.content_of(seen.before);
  return before && before == ports_.journal.content_of(seen.after);
}

bool FileRecords::update(Input& input, const SeenFile* seen, bool has_succeeded) {
  Journal& journal = ports_.journal;
  const std::string_view step = graph::step_of(attempt_.task);
  const bool is_declared = input.kind == Input::Kind::declared;
  // What only the job could see may be on the node's own disk, where no later run can look.
  const bool is_out_of_sight = input.marks == 0 && input.name.starts_with('/') && !is_declared;
  if (seen != nullptr && !is_out_of_sight) input.marks = seen->before;
  if (seen == nullptr || seen->before == seen->after) {
    if (!is_declared && input.marks != 0 && has_succeeded) journal.expire_working_file(step, input.name);
    return is_declared || input.marks != 0;
  }
  const auto working = is_declared ? std::nullopt : journal.working_file(step, input.name);
  if (seen->after == 0) {
    if (!is_declared) journal.put_working_file({}, input.name, 0);
    input = {Input::Kind::consumed, input.name};
    return !working;
  }
  const bool is_touched = has_kept_content(*seen);
  // A program that is edited while it runs is still an input.
  const bool is_input =
      is_declared || (input.marks != 0 && !working && (is_touched || input.kind == Input::Kind::program));
  // Tasks plainly write a file that they create, add to or keep rewriting.
  const bool is_written =
      input.marks == 0 ||
      (seen->start_after != 0 &&
       seen->start_after == journal.content_of(seen->before).value_or(seen->start_after)) ||
      (working && (working->marks == 0 || (working->is_from_this_run && working->marks != seen->after)));
  if (!is_input) journal.put_working_file(step, input.name, is_written ? 0 : seen->after);
  input.marks = is_touched ? seen->after : graph::unsettled_marks;
  return is_input || !is_written;
}

void FileRecords::take_in_change(const SeenFile& seen, bool has_succeeded) {
  std::optional<MadeFile> record = seen.before == 0 ? std::nullopt : ports_.journal.made(seen.path);
  if (!record || !record->stamp || record->is_deleted()) return;
  if (seen.after == 0) {
    if (!has_succeeded) return;  // Its maker runs again.
    record->deleted = MadeFile::Deleted::by_reader;
    record->brief.size = record->stamp->size();
    record->stamp.reset();
    return ports_.journal.put_file(seen.path, *record);
  }
  if (record->stamp->kind != Stamp::Kind::file) return;
  Stamp::Entry& entry = record->stamp->entries.front();
  const Digest content = ports_.journal.content_of(seen.after).value_or(0);
  if (content != entry.content) {
    if (seen.before == seen.after) return;  // It was so before the attempt.
    ports_.journal.put_change(attempt_.task, seen.path);
    // The user may have done it just then.
    if (record->origin == MadeFile::Origin::made) {
      record->origin = MadeFile::Origin::doubtful;
      notices_.push_back(fmt::format("`{}`, which `{}` made, was changed while `{}` used it",
                                     printable(seen.path), record->task, attempt_.task));
    }
  }
  entry = {.size = seen.size_after,
           .marks = seen.after,
           .content = content,
           .is_sampled = seen.size_after > largest_read_whole};
  ports_.journal.put_file(seen.path, *record);
}

void FileRecords::take_in_output(const protocol::MadeFile& file, bool has_succeeded) {
  MadeFile record{.task = attempt_.task, .brief = file.stamp, .stamp = file.made, .attempt = attempt_.id};
  if (!has_succeeded) record.origin = MadeFile::Origin::unfinished;
  if (file.is_doubtful && has_succeeded) record.origin = MadeFile::Origin::doubtful;
  if (file.is_doubtful && !has_succeeded) record.stamp.reset();
  std::vector<std::string> targets;
  for (const protocol::LinkTarget& target : file.link_targets) {
    targets.push_back(graph::path_key(folder_, target.path));
    if (target.marks != 0 && attempt_.fingerprint.used)
      attempt_.fingerprint.used->push_back({Input::Kind::link_target, targets.back(), target.marks});
  }
  ports_.journal.record_file(graph::path_key(folder_, file.path), record, targets);
}

void FileRecords::take_in(const protocol::Ended& report) {
  const bool has_succeeded = report.kind == protocol::Ended::Kind::ok;
  for (const KnownContent known : report.contents) ports_.journal.put_content(known);
  take_in(report.moved);
  std::unordered_map<std::string_view, const SeenFile*> seen;
  for (const SeenFile& file : report.seen) seen[file.path] = &file;
  if (attempt_.fingerprint.used) {
    std::erase_if(*attempt_.fingerprint.used, [&](Input& input) {
      if (!graph::is_source(input.kind)) return false;
      const auto found = seen.extract(input.name);
      return !update(input, found ? found.mapped() : nullptr, has_succeeded);
    });
  }
  for (const auto& other : seen) take_in_change(*other.second, has_succeeded);
  for (const protocol::MadeFile& file : report.outputs) take_in_output(file, has_succeeded);
}

void FileRecords::take_in_silence(const protocol::TaskSpec& spec, bool was_watched) {
  // It may have moved the user's only copy of an input into an output.
  was_watched =
      was_watched &&
      std::none_of(spec.watched.begin(), spec.watched.end(), [&](const protocol::WatchSpec& watch) {
        try {
          return !watch.is_made && watch.marks != 0 && !ports_.files.exists(join_path(folder_, watch.path));
        } catch (const SystemError&) {
          return true;
        }
      });
  // There is no telling which of these it wrote itself.
  if (attempt_.fingerprint.used)
    std::erase_if(*attempt_.fingerprint.used,
                  [](const Input& input) { return input.kind == Input::Kind::named; });
  const bool has_started = attempt_.measurement.started_at > 0;
  for (const protocol::OutputSpec& output : spec.outputs) {
    const std::string key = graph::path_key(folder_, output.path);
    // Until its script starts, what is there may be the last good output, or a file of the user's.
    const bool is_own =
        was_watched && has_started && (!output.replace || !spec.keep_outputs || output.marks != 0);
    const std::optional<MadeFile> before = ports_.journal.made(key);
    if (!is_own && !has_started && before && !before->is_deleted() &&
        before->origin != MadeFile::Origin::user)
      continue;
    MadeFile record{.task = attempt_.task, .origin = MadeFile::Origin::unfinished, .attempt = attempt_.id};
    try {
      if (is_own) record.stamp = ports_.files.take_marks(join_path(folder_, key), StampAs::output);
    } catch (const SystemError&) {
      // Without a stamp, it is never deleted.
    }
    ports_.journal.record_file(key, record, {});
  }
}

}  // namespace stint::controller
