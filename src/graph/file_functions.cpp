#include "file_functions.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "errors.hpp"
#include "file_sizes.hpp"
#include "glob.hpp"
#include "glob_function.hpp"
#include "makers.hpp"
#include "project_paths.hpp"
#include "read_function.hpp"
#include "stint/base/text.hpp"
#include "stint/data/read.hpp"
#include "stint/expr/memo.hpp"
#include "stint/expr/readings.hpp"
#include "temp_view.hpp"
#include "trace.hpp"

namespace stint::graph {
namespace {

using expr::Arguments;
using expr::ExprError;
using expr::Value;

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

}  // namespace

FileFunctions::FileFunctions(Files& files, const ProjectPaths& project, Makers& makers, TempView& temp_view,
                             GlobFunction& glob, ReadFunction& read, FileSizes& sizes, const Trace& trace,
                             expr::Memo& memo)
    : files_(files),
      project_(project),
      makers_(makers),
      temp_view_(temp_view),
      glob_(glob),
      read_(read),
      sizes_(sizes),
      trace_(trace),
      memo_(memo) {}

std::int64_t FileFunctions::size_of(const std::string& path, Span span) {
  if (const auto size = sizes_.of(path)) return *size;
  if (const auto made = temp_view_.deleted(path)) return made->brief.size;
  refuse_broken_link(project_.absolute(path));
  expr::require_present(no_such_file(path), span);
  return 0;
}

bool FileFunctions::is_there(const std::string& path) {
  if (path.empty()) return false;
  if (files_.stamp(project_.absolute(path)) || temp_view_.deleted(path) || temp_view_.is_archived(path))
    return true;
  refuse_broken_link(project_.absolute(path));
  return false;
}

Value FileFunctions::value_file(const Arguments& arguments, bool is_json) {
  // Many tasks may be handed the same large value, so its path and its bytes are kept.
  const expr::Memo::Entry& last = memo_.of(arguments.call());
  Value file = last.result;
  if (!last.has({&arguments[0], 1})) {
    const std::size_t effects = trace_.effects;
    if (is_json) expr::require_readable(arguments[0], arguments.node(0).span);
    const Value bytes = Value::text(is_json ? data::to_json(arguments[0], true) : lines_of(arguments));
    file = Value::list(
        {Value::text(project_.value_file(digest_of(bytes.as_text()), is_json ? ".json" : ".txt")), bytes});
    if (trace_.effects == effects) memo_.of(arguments.call()) = {{arguments[0]}, file};
  }
  const Value& path = file.as_list()[0];
  if (!files_.stamp(path.as_text())) files_.write(path.as_text(), file.as_list()[1].as_text());
  return path;
}

void FileFunctions::await_makers(TaskIndex user, const std::vector<std::string>& paths, Span span) {
  if (user == nobody) return;
  for (const std::string& path : paths) {
    UsedPath used{project_.key_of(path), UsedPath::Role::argument, span};
    if (!path.empty()) makers_.find(user, used, false);
  }
  makers_.stop_if_waiting();
}

Value FileFunctions::call(TaskIndex user, expr::HostFunction function, const Arguments& arguments) {
  const Span span = arguments.node(0).span;
  if (function >= expr::HostFunction::json_file)
    return value_file(arguments, function == expr::HostFunction::json_file);
  if (function == expr::HostFunction::glob) return glob_.call(user, arguments);
  if (function == expr::HostFunction::read) {
    await_makers(user, arguments.texts(0), span);
    for (const std::string& path : arguments.texts(0)) {
      if (!files_.stamp(project_.absolute(path))) refuse_broken_link(project_.absolute(path));
    }
    return read_.call(arguments);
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
  await_makers(user, paths, span);
  if (function == expr::HostFunction::exists) {
    return Value::boolean(
        std::all_of(paths.begin(), paths.end(), [&](const std::string& path) { return is_there(path); }));
  }
  double total = 0;
  for (const std::string& path : paths) total += static_cast<double>(size_of(path, span));
  return Value::size(total);
}

}  // namespace stint::graph
