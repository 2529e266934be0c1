#include <fmt/core.h>

#include <set>

#include "progress.hpp"
#include "project.hpp"
#include "stint/base/text.hpp"
#include "terminal.hpp"

namespace stint::cli {
namespace {

void remove_unused_logs(const protocol::Layout& layout, store::Store& store) {
  std::set<std::string> used;
  for (const protocol::Token token : store::Archive(store).tokens()) used.insert(layout.logs(token));
  for (const std::string& name : list_folder(layout.logs())) {
    const std::string shard = join_path(layout.logs(), name);
    for (const std::string& submission : list_folder(shard)) {
      if (!used.contains(join_path(shard, submission))) remove_tree(join_path(shard, submission));
    }
    if (list_folder(shard).empty()) remove_tree(shard);
  }
}

/// Returns how many there were.
std::size_t remove_half_written(const Project& project, store::Store& store) {
  std::size_t count = 0;
  for (const std::string& key : store.unfinished_files()) {
    const std::string name = aside_path(key, Aside::failed);
    const std::string path = join_path(project.folder(), name);
    // The user may have changed it since.
    const auto stamp = take_marks(path, StampAs::output);
    if (!stamp || stamp->marks() != store.marks_of_aside(name)) continue;
    remove_tree(path);
    ++count;
  }
  return count;
}

/// An unfinished run needs its earlier attempts for retries, growth and checkpoints. Also, while a loop's
/// list is not known, its finished tasks look as if they had left the workflow.
bool may_need_records(store::Store& store) {
  return !store.run().has_ended || total_of(store::Archive(store).steps()).open_loops > 0;
}

int clean(const Invocation& invocation) {
  const Project project(invocation);
  const protocol::Layout& layout = project.layout();
  if (!stamp_of(layout.database())) {
    if (invocation.has("--file")) project.require_workflow_file();
    if (!invocation.has("--quiet")) print("There is no state to clean.\n");
    return exit_done;
  }
  graph::Disk disk(graph::Disk::Access::read_only);
  const std::int64_t before = disk.total_size(layout.root()).value_or(0);
  const auto session = project.try_session(project.settings_despite_mistakes());
  if (!session) project.refuse_second_controller();
  if (!session->store().open_submissions().empty()) {
    throw Error("jobs of this workflow may still be in flight",
                fmt::format("collect them with `{}`, or end them with `{}`", project.command_line("run"),
                            project.command_line("cancel")));
  }
  // On a full disk, this makes the room that the database needs in order to shrink.
  remove_tree(layout.programs());
  const bool keeps_records = !invocation.has("--all") && may_need_records(session->store());
  const std::size_t forgotten = keeps_records ? 0 : store::Archive(session->store()).finished_but_unlisted();
  if (!keeps_records) session->store().clean(invocation.has("--all"));
  session->publish();
  remove_unused_logs(layout, session->store());
  // The next run writes whatever it needs of these again.
  for (const std::string& folder : {layout.values(), layout.unreadable()}) remove_tree(folder);
  // A task that can resume keeps its result there.
  if (session->store().run().has_succeeded) remove_tree(layout.results());
  const std::size_t half_written = remove_half_written(project, session->store());
  if (!invocation.has("--quiet")) {
    const std::int64_t freed = std::max<std::int64_t>(0, before - disk.total_size(layout.root()).value_or(0));
    print(fmt::format("Freed {} in {}. Outputs, and what `learn` has learned, are kept.\n",
                      format_size(static_cast<double>(freed)), display_path(layout.root())));
    if (half_written > 0)
      print(fmt::format("Removed {} that failed attempts had left.\n",
                        count_of(half_written, "half-written file")));
    if (keeps_records) print("So are the logs and records of all tasks, since the run is unfinished.\n");
    if (forgotten > 0) {
      print(fmt::format("Forgot {} that had left the workflow; any that come back will run again.\n",
                        count_of(forgotten, "finished task")));
    }
  }
  return exit_done;
}

}  // namespace

Command clean_command() {
  return {"clean",
          "Remove old logs and records, and never outputs",
          clean,
          {},
          {{"--all", "", "", "Also forget which tasks are done, so that all run again"}}};
}

}  // namespace stint::cli
