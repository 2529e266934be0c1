#include "file_functions.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "glob.hpp"
#include "glob_filter.hpp"
#include "paths.hpp"
#include "scope.hpp"
#include "stint/base/text.hpp"
#include "stint/data/read.hpp"
#include "stint/expr/readings.hpp"
#include "stint/graph/ids.hpp"

namespace stint::graph {
namespace {

using expr::Arguments;
using expr::ExprError;
using expr::Value;

std::string state_file(const Engine& engine, Digest digest, std::string_view extension) {
  const std::string name = to_hex(digest);
  return fmt::format("{}/{}/{}{}", engine.options.layout.values(), name.substr(0, 2), name, extension);
}

/// The record of a `temp` output that has been deleted, which still counts as there.
/// Of what was inside such a folder there is none, so that is remade.
std::optional<MadeFile> deleted_temp(Engine& engine, const std::string& path) {
  const OutputOwner owner = owner_of(engine, path);
  if (!owner.is_temp) return std::nullopt;
  auto made = engine.history.made(path_key(engine.workflow.folder, path));
  if (!made) engine.temps.remake({owner.task});
  return made;
}

bool is_finished(const Task& task) { return task.settled && !task.counts_as_skipped(); }

std::int64_t size_of(Engine& engine, const std::string& path, Span span) {
  if (const auto size = engine.files.total_size(engine.absolute(path))) return *size;
  if (const auto made = deleted_temp(engine, path)) return made->brief.size;
  refuse_broken_link(engine.absolute(path));
  expr::require_present(no_such_file(path), span);
  return 0;
}

bool is_there(Engine& engine, const std::string& path) {
  if (path.empty()) return false;
  if (engine.files.stamp(engine.absolute(path)) || deleted_temp(engine, path)) return true;
  refuse_broken_link(engine.absolute(path));
  return false;
}

bool can_reach(Engine& engine, std::string_view pattern, const std::string& temp) {
  if (!can_match(pattern, temp, true)) return false;
  const auto made = engine.history.made(temp);
  return !made || made->brief.is_folder || can_match(pattern, temp, false);
}

/// The tasks before `user` whose `temp` outputs a pattern can reach, sorted.
std::vector<TaskIndex> temp_makers_under(Engine& engine, TaskIndex user, const std::string& pattern) {
  if (!engine.temps.exist()) return {};
  const std::string key = path_key(engine.workflow.folder, pattern);
  const std::string fixed = key.substr(0, key.find_first_of("*?[\\"));
  std::vector<TaskIndex> makers = temp_maker_of(engine, fixed.substr(0, fixed.rfind('/')));
  if (!makers.empty() || user == nobody) return makers;
  for (auto temp = engine.temps.makers().lower_bound(fixed);
       temp != engine.temps.makers().end() && temp->first.starts_with(fixed); ++temp) {
    const Task& maker = engine.tasks[temp->second];
    if (engine.order.is_before(maker.step, engine.tasks[user].step) && is_finished(maker) &&
        can_reach(engine, key, temp->first))
      makers.push_back(temp->second);
  }
  std::sort(makers.begin(), makers.end());
  makers.erase(std::unique(makers.begin(), makers.end()), makers.end());
  return makers;
}

/// The matches of a pattern, with the `temp` outputs that would match had they not been deleted.
std::vector<std::string> matches_of(Engine& engine, TaskIndex user, const std::string& pattern, Span span) {
  std::vector<std::string> paths = engine.files.glob(engine.workflow.folder, pattern);
  drop_unawaited_outputs(engine, user, paths, span);
  const std::vector<TaskIndex> makers = temp_makers_under(engine, user, pattern);
  if (makers.empty()) return paths;
  const auto temps = std::partition(paths.begin(), paths.end(), [&](const std::string& path) {
    const OutputOwner owner = owner_of(engine, path);
    return !owner.is_temp || !std::binary_search(makers.begin(), makers.end(), owner.task);
  });
  const auto listing = look_at(engine, makers, "glob " + pattern, [&] {
    return join(std::vector<std::string>(temps, paths.end()), {"\0", 1});
  });
  paths.erase(temps, paths.end());
  if (listing && !listing->empty()) {
    for (const std::string_view path : split(*listing, '\0')) paths.emplace_back(path);
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

/// Whether a pattern's folder should be there and is not, as when its storage is not mounted.
bool lacks_folder(Engine& engine, TaskIndex user, const std::string& pattern) {
  const std::string folder(fixed_folder_of(pattern));
  return !folder.empty() && !engine.files.stamp(engine.absolute(folder)) &&
         temp_makers_under(engine, user, pattern).empty() && !is_left_unmade(engine, user, folder);
}

Value glob(Engine& engine, TaskIndex user, const Arguments& arguments) {
  expr::List matches;
  for (const std::string& pattern : arguments.texts(0)) {
    std::vector<std::string> paths = matches_of(engine, user, pattern, arguments.call().span);
    if (paths.empty() && has_alternatives(pattern)) {
      throw ExprError(arguments.node(0).span,
                      fmt::format("`glob` does not expand the braces in `{}`", printable(pattern)),
                      "give a list of patterns, as in `glob(['*.fq', '*.fastq'])`");
    }
    if (paths.empty() && lacks_folder(engine, user, pattern)) {
      return Value::missing(
          fmt::format("there is no folder `{}`", printable(fixed_folder_of(pattern))),
          "if a step makes it, name that step in `after`; if it need not be there, write `glob(...) ?? []`");
    }
    for (std::string& path : paths) matches.push_back(Value::text(std::move(path)));
  }
  const TaskIndex asker = engine.trace.waiter;
  const bool is_fixed_loop = asker != nobody && engine.tasks[asker].kind == Task::Kind::branch &&
                             engine.tasks[asker].depth == 0 && !engine.trace.used_upstream;
  if (matches.empty() && is_fixed_loop) {
    Diagnostic& warning = engine.warnings.emplace_back(engine.workflow.sources.diagnose(
        arguments.call().span, fmt::format("no file matches {}", expr::describe(arguments[0])),
        "patterns start from the workflow's folder"));
    warning.severity = Diagnostic::Severity::warning;
  }
  return Value::list(std::move(matches));
}

/// Named by its content, so that the same value is written once.
Value value_file(Engine& engine, const std::string& bytes, std::string_view extension) {
  std::string path = state_file(engine, digest_of(bytes), extension);
  if (!engine.files.stamp(path)) engine.files.write(path, bytes);
  return Value::text(std::move(path));
}

std::string lines_of(const Arguments& arguments) {
  std::string lines;
  for (const std::string& item : arguments.texts(0)) {
    if (contains(item, "\n")) {
      throw ExprError(arguments.node(0).span,
                      fmt::format("`list_file` writes a line for each item, but \"{}\" holds a line break",
                                  printable(item)),
                      "use `json_file`");
    }
    (lines += item) += '\n';
  }
  return lines;
}

/// Has the user wait for the tasks that make the files that it asks about.
void await_makers(Engine& engine, TaskIndex user, const std::vector<std::string>& paths, Span span) {
  if (user == nobody) return;
  for (const std::string& path : paths) {
    UsedPath used{engine.key_of(path), UsedPath::Role::argument, span};
    if (!path.empty()) engine.inputs.find_maker(user, used, false);
  }
  engine.inputs.stop_if_waiting();
}

}  // namespace

std::vector<TaskIndex> temp_maker_of(Engine& engine, const std::string& path) {
  const OutputOwner owner = owner_of(engine, path);
  if (!owner.is_temp || !is_finished(engine.tasks[owner.task])) return {};
  return {owner.task};
}

std::optional<std::string> look_at(Engine& engine, const std::vector<TaskIndex>& makers,
                                   std::string_view question,
                                   const std::function<std::optional<std::string>()>& look) {
  constexpr std::size_t largest_kept = std::size_t{16} << 20U;
  if (makers.empty()) return look();
  Digest versions = 0;
  for (const TaskIndex maker : makers) versions += engine.tasks[maker].version;
  const std::string note = state_file(engine, Hasher().add(question).add(versions).digest(), ".seen");
  if (engine.files.exists(note)) return engine.files.read(note, largest_kept);
  engine.temps.remake(makers);
  auto answer = look();
  if (answer && answer->size() <= largest_kept) engine.files.write(note, *answer);
  return answer;
}

Value no_such_file(const std::string& path) {
  return Value::missing(
      fmt::format("there is no file `{}`", printable(path)),
      "paths start from the workflow's folder; if a step makes it, name that step here or in `after`");
}

Value call_file_function(Engine& engine, TaskIndex user, expr::HostFunction function,
                         const Arguments& arguments) {
  const Span span = arguments.node(0).span;
  if (function == expr::HostFunction::json_file) {
    expr::require_readable(arguments[0], span);
    return value_file(engine, data::to_json(arguments[0], true), ".json");
  }
  if (function == expr::HostFunction::list_file) return value_file(engine, lines_of(arguments), ".txt");
  if (function == expr::HostFunction::glob) return glob(engine, user, arguments);
  if (function == expr::HostFunction::read) {
    await_makers(engine, user, arguments.texts(0), span);
    for (const std::string& path : arguments.texts(0)) {
      if (!engine.files.exists(engine.absolute(path))) refuse_broken_link(engine.absolute(path));
    }
    return read_function(engine, arguments);
  }

  // So that `size(inputs)` works where the inputs have names.
  const Value given =
      arguments[0].is(Value::Kind::object) ? arguments[0].as_object().contents() : arguments[0];
  std::vector<std::string> paths;
  if (given.is(Value::Kind::table)) {
    for (const auto& field : given.as_table()) expr::append_texts(field.second, span, paths);
  } else {
    paths = arguments.texts(0);
  }
  await_makers(engine, user, paths, span);
  if (function == expr::HostFunction::exists) {
    return Value::boolean(std::all_of(paths.begin(), paths.end(),
                                      [&](const std::string& path) { return is_there(engine, path); }));
  }
  double total = 0;
  for (const std::string& path : paths) total += static_cast<double>(size_of(engine, path, span));
  return Value::size(total);
}

}  // namespace stint::graph
