#include "output_files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "link_targets.hpp"
#include "permissions.hpp"
#include "stint/base/text.hpp"
#include "stint/protocol/shared_files.hpp"

namespace stint::job {

std::string locate(const std::string& folder, std::string_view path) {
  // With a trailing slash, a link would stand for the folder that it points to.
  while (path.size() > 1 && (path.ends_with('/') || path.ends_with("/."))) path.remove_suffix(1);
  return join_path(folder, path);
}

OutputFiles::OutputFiles(Slot& slot, const protocol::TaskSpec& task) : slot_(slot), task_(task) {
  std::set<std::string, std::less<>> paths;
  for (const protocol::OutputSpec& spec : task.outputs) {
    outputs_.push_back({&spec, locate(slot.settings().folder, spec.path)});
    // The same path may be declared twice.
    outputs_.back().is_nested = !paths.insert(normal_path(outputs_.back().path)).second;
  }
  for (Output& output : outputs_) {
    const std::string path = normal_path(output.path);
    for (std::string_view above = parent_of(path); above != "/"; above = parent_of(above))
      output.is_nested |= paths.contains(above);
  }
}

std::vector<std::string> OutputFiles::paths() const {
  std::vector<std::string> found;
  for (const Output& output : outputs_) {
    if (!output.is_nested) found.push_back(normal_path(output.path));
  }
  return found;
}

bool OutputFiles::is_disposable(const Output& output, Stamp now) const {
  if (output.spec->marks != 0 && now.marks() == output.spec->marks) return true;
  if (output.spec->content == 0) return false;
  read_contents(output.path, now, [&] { slot_.keep_up(); });
  return now.content() == output.spec->content;
}

void OutputFiles::note_move(const Output& output, const std::string& new_path, Aside why) {
  const std::string_view given =
      std::string_view(output.spec->path).substr(0, output.spec->path.find_last_not_of('/') + 1);
  const std::string shown = normal_path(join_path(parent_of(normal_path(given)), name_of(new_path)));
  std::erase_if(moved_, [&](const protocol::MovedFile& file) { return file.new_path == shown; });
  moved_.push_back({output.spec->path, shown, why});
  if (const auto stamp = why == Aside::kept ? std::nullopt : take_marks(new_path, StampAs::output))
    moved_.back().marks = stamp->marks();
}

std::string OutputFiles::set_aside(const Output& output, Aside why) {
  std::string new_path = stint::set_aside(output.path, why);
  note_move(output, new_path, why);
  return new_path;
}

void OutputFiles::guard_earlier(const Output& output, Aside why, Digest marks) {
  const std::string path = aside_path(output.path, why);
  const auto stamp = marks == 0 ? std::nullopt : take_marks(path, StampAs::output);
  if (!stamp || stamp->marks() == marks) return;
  note_move(output, stint::set_aside(path, Aside::kept), Aside::kept);
  moved_.back().path = aside_path(normal_path(output.spec->path), why);
}

void OutputFiles::never_delete() {
  for (Output& output : outputs_) output.is_doubtful = true;
}

void OutputFiles::move_away(Output& output, Stamp now) {
  output.earlier_mode = mode_of(output.path);
  if (!is_disposable(output, std::move(now))) {
    output.earlier = set_aside(output, Aside::kept);
    // In case the job dies before it can report.
    slot_.log().say(describe_aside(moved_.back().path, moved_.back().new_path, Aside::kept));
  } else if (output.spec->is_temp) {
    remove_tree(output.path);
  } else if (output.earlier.empty()) {
    // Checkpoints are worth as much as a finished output.
    output.earlier =
        set_aside(output, output.spec->is_unfinished && !task_.can_resume ? Aside::failed : Aside::old);
  } else {
    set_aside(output, Aside::failed);
  }
}

void OutputFiles::clear_the_way() {
  // Everything is checked before anything is moved.
  std::vector<std::optional<Stamp>> found;
  std::set<std::string, std::less<>> folders_seen;
  for (const Output& output : outputs_) {
    if (is_within(normal_path(slot_.settings().folder), normal_path(output.path)))
      throw Error(fmt::format("has the output `{}`, which holds the workflow's folder", output.spec->path));
    std::string folder(parent_of(output.path));
    if (protocol::revalidate_folder(folder)) folders_seen.insert(std::move(folder));
    found.push_back(output.is_nested ? std::nullopt : take_marks(output.path, StampAs::output));
    if (!found.back() || task_.keep_outputs || output.spec->replace) continue;
    throw Error(
        fmt::format("would overwrite `{0}`, which stint has no record of making: run with "
                    "`--force {1}` to set it aside, or `--accept {1}` to keep it",
                    output.spec->path, shell_quote(task_.id)));
  }
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    Output& output = outputs_[i];
    guard_earlier(output, Aside::old, output.spec->old_marks);
    guard_earlier(output, Aside::failed, output.spec->failed_marks);
    const std::string old = aside_path(output.path, Aside::old);
    if (output.spec->replace && !protocol::is_gone(old)) {
      output.earlier = old;
      output.earlier_mode = mode_of(old);
      note_move(output, old, Aside::old);
    }
    if (!found[i]) continue;
    if (task_.keep_outputs) {
      output.is_doubtful = !is_disposable(output, std::move(*found[i]));
    } else {
      if (found[i]->kind != Stamp::Kind::file) folders_seen.clear();  // They may be reached through it.
      move_away(output, std::move(*found[i]));
    }
  }
  for (const Output& output : outputs_) {
    if (!folders_seen.contains(parent_of(output.path))) make_folders(std::string(parent_of(output.path)));
  }
  way_is_clear_ = true;
}

unsigned OutputFiles::withheld_permissions() const {
  std::optional<unsigned> shared;
  for (const Output& output : outputs_) {
    if (output.earlier_mode) shared = shared.value_or(~0U) & withheld_by(*output.earlier_mode);
  }
  return shared.value_or(0);
}

std::string OutputFiles::remark_on_folders() const {
  for (const Output& inner : outputs_) {
    if (!inner.is_nested || task_.keep_outputs) continue;
    for (const Output& folder : outputs_) {
      if (folder.is_nested || !is_within(normal_path(parent_of(inner.path)), normal_path(folder.path)))
        continue;
      const auto stamp = take_marks(folder.path, StampAs::output);
      if (!stamp || !stamp->entries.empty()) continue;
      return fmt::format(
          "; stint made the folder `{}` first, since `{}` lies in it, so if the program refuses a folder "
          "that exists, begin the script with `rm -r` of it",
          folder.spec->path, inner.spec->path);
    }
  }
  return {};
}

void OutputFiles::sync() const {
  for (const Output& output : outputs_) {
    const Descriptor file(::open(output.path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    // A network filesystem may tell of a failed write only now. Other errors mean that it cannot sync.
    if (file && ::fsync(file.get()) != 0 && (errno == EIO || errno == ENOSPC || errno == EDQUOT))
      throw_system_error("write", output.spec->path);
  }
}

void OutputFiles::await(const Output& output, Instant deadline) {
  if (slot_.await(deadline, [&] { return fresh_stamp_of(output.path).has_value(); })) return;
  const auto target = protocol::is_gone(output.path) ? std::nullopt : protocol::read_link(output.path);
  if (!target) throw Error(fmt::format("did not make its output `{}`", output.spec->path));
  throw Error(
      fmt::format("made its output `{}` a broken link to `{}`; a relative link starts from its own "
                  "folder, so use `ln -sr`",
                  output.spec->path, printable(*target)));
}

protocol::MadeFile OutputFiles::stamp(const Output& output) {
  auto made = take_marks(output.path, StampAs::output);
  if (!made || made->kind == Stamp::Kind::link) {
    await(output, steady_now());
    made = take_marks(output.path, StampAs::output);
  }
  if (!made) throw Error(fmt::format("did not make its output `{}`", output.spec->path));
  const FileStamp seen =
      made->kind == Stamp::Kind::link ? stamp_of(output.path).value_or(FileStamp()) : made->own;
  return {
      .path = output.spec->path, .stamp = seen, .made = std::move(made), .is_doubtful = output.is_doubtful};
}

void OutputFiles::await_all(Instant deadline) {
  for (const Output& output : outputs_) await(output, deadline);
}

void OutputFiles::describe(protocol::Ended& record) {
  for (const Output& output : outputs_) {
    if (output.earlier_mode) keep_as_private(output.path, output.earlier, *output.earlier_mode);
  }
  // None is read until all are known to be there.
  for (const Output& output : outputs_) record.outputs.push_back(stamp(output));
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const std::string& path = outputs_[i].path;
    protocol::MadeFile& file = record.outputs[i];
    read_contents(path, file.made.value(), [&] { slot_.keep_up(); });
    file.link_targets = link_targets_of(path, *file.made, slot_.settings().folder, record.contents);
  }
}

void OutputFiles::drop_earlier(protocol::Ended& record) {
  for (const Output& output : outputs_) {
    if (output.is_nested || !output.spec->replace) continue;
    for (const Aside why : {Aside::old, Aside::failed}) try_remove_tree(aside_path(output.path, why));
  }
  std::erase_if(moved_, [](const protocol::MovedFile& file) { return file.why != Aside::kept; });
  record.moved = moved_;
}

void OutputFiles::leave_unfinished(protocol::Ended& record) {
  record.outputs.clear();
  for (const Output& output : way_is_clear_ ? outputs_ : std::vector<Output>()) {
    protocol::MadeFile& file = record.outputs.emplace_back(
        protocol::MadeFile{.path = output.spec->path, .is_doubtful = output.is_doubtful});
    try {
      if (protocol::is_gone(output.path)) continue;
      if (output.earlier_mode) keep_as_private(output.path, output.earlier, *output.earlier_mode);
      if (task_.can_resume) {
        // There may be no time to read it.
        file.made = take_marks(output.path, StampAs::output);
        file.stamp = stamp_of(output.path).value_or(FileStamp());
      } else if (output.spec->is_temp && !output.is_doubtful) {
        remove_tree(output.path);
      } else if (!output.is_nested) {
        set_aside(output, output.is_doubtful ? Aside::kept : Aside::failed);
      }
    } catch (const SystemError& error) {
      slot_.log().say(error.what());
    }
  }
  record.moved = moved_;
}

}  // namespace stint::job
