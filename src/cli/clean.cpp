#include <fmt/core.h>

#include <set>

#include "progress.hpp"
#include "project.hpp"
#include "stint/base/host.hpp"
#include "stint/base/text.hpp"
#include "stint/cache/trim.hpp"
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

cache::TrimRules trim_rules(const Invocation& invocation) {
  cache::TrimRules rules;
  if (invocation.has("--older-than")) {
    const std::string given = invocation.value("--older-than");
    // A plain number could be minutes, as for sbatch, or days.
    rules.older_than = parse_number(given) ? std::nullopt : parse_duration(given);
    if (!rules.older_than || rules.older_than->count() < 0)
      throw Error(fmt::format("`--older-than` takes a time with a unit, and not `{}`", printable(given)),
                  "write it as in `30d`");
  }
  if (invocation.has("--keep")) {
    const std::string given = invocation.value("--keep");
    const double bytes = given == "0" ? 0 : parse_size(given).value_or(-1);
    if (bytes < 0 || bytes > 1e18)
      throw Error(fmt::format("`--keep` takes a size with a unit, and not `{}`", printable(given)),
                  "write it as in `500G`, or `0`");
    rules.keep = static_cast<std::int64_t>(bytes);
  }
  return rules;
}

int clean_cache(const Invocation& invocation, const Project& project) {
  if (invocation.has("--all"))
    throw Error("`--all` is about the state, and not the cache", "`--cache --keep 0` empties the cache");
  const cache::TrimRules rules = trim_rules(invocation);
  const std::string folder = project.settings().cache_dir;
  if (folder.empty()) throw Error("no `cache_dir` is set", "name the store with `--cache-dir DIR`");
  const std::string store = normal_path(join_path(project.folder(), folder));
  const cache::Trimmed trimmed = cache::trim(store, rules, wall_now());
  if (invocation.has("--quiet")) return exit_done;
  const auto amount = [](const cache::Trimmed::Amount& of) {
    return fmt::format("{} {} ({})", of.entries, of.entries == 1 ? "entry" : "entries",
                       format_size(static_cast<double>(of.bytes)));
  };
  print(fmt::format("Removed {} from {}, which now holds {}.\n", amount(trimmed.removed), display_path(store),
                    amount(trimmed.left)));
  if (trimmed.refused > 0)
    print(fmt::format(
        "Could not remove {} more: each user trims their own, and other files in an entry stay.\n",
        trimmed.refused));
  if (!rules.older_than && !rules.keep) print("`--older-than TIME` or `--keep SIZE` removes entries.\n");
  return exit_done;
}

int clean(const Invocation& invocation) {
  const Project project = invocation.has("--cache") ? Project(invocation) : Project::of_any_run(invocation);
  if (invocation.has("--cache")) return clean_cache(invocation, project);
  for (const char* flag : {"--older-than", "--keep", "--cache-dir"}) {
    if (invocation.has(flag)) throw Error(fmt::format("`{}` goes with `--cache`", flag));
  }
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
  if (invocation.has("--all")) remove_tree(layout.digests());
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
  return {
      "clean",
      "Remove old logs and records, and never outputs",
      clean,
      {},
      {{"--all", "", "", "Also forget which tasks are done, so that all run again"},
       {"--cache", "", "", "Trim the store in cache_dir instead"},
       {"--older-than", "", "TIME", "With --cache, remove the entries that have not been used for this long"},
       {"--keep", "", "SIZE", "With --cache, keep only this much, of the entries used last"},
       {"--cache-dir", "", "DIR", "With --cache, the store to trim", {}, "cache_dir"}}};
}

}  // namespace stint::cli
