#include "read_function.hpp"

#include <fmt/core.h>

#include "errors.hpp"
#include "project_paths.hpp"
#include "stint/base/text.hpp"
#include "stint/data/read.hpp"
#include "temp_view.hpp"

namespace stint::graph {
namespace {

using expr::ExprError;
using expr::Value;

constexpr std::size_t most_files_cached = 64;
/// A task reads its own file several times, so being reused does not show that a small file is shared.
constexpr std::int64_t smallest_kept = 4096;

data::Options options_of(const expr::Arguments& arguments, std::string_view path) {
  if (arguments.size() == 1) return {};
  if (!arguments[1].is(Value::Kind::table))
    arguments.refuse(1, "a table of options, such as `{header: false}`");
  try {
    return data::parse_options(arguments[1].as_table(), path);
  } catch (const Error& error) {
    throw ExprError(arguments.node(1).span, error.what(), error.hint());
  }
}

}  // namespace

ReadFunction::ReadFunction(Files& files, const ProjectPaths& project, TempView& temp_view)
    : files_(files), project_(project), temp_view_(temp_view) {}

expr::Value ReadFunction::read_data(const std::string& path, const expr::Arguments& arguments) {
  const Span span = arguments.node(0).span;
  const data::Options options = options_of(arguments, path);
  // No path holds a NUL byte.
  const std::string key = arguments.size() > 1 ? path + '\0' + data::to_json(arguments[1]) : path;
  const auto stamp = files_.stamp(project_.absolute(path));
  if (const auto seen = parsed_.find(key); seen != parsed_.end() && seen->second.stamp == stamp) {
    seen->second.was_reused = true;
    return seen->second.value;
  }
  if (stamp && static_cast<std::size_t>(stamp->size) > data::largest_file) {
    throw ExprError(span, fmt::format("`{}` is larger than the limit of {}", printable(path),
                                      format_size(data::largest_file)));
  }
  const auto bytes =
      temp_view_.read(path, [&] { return files_.read(project_.absolute(path), data::largest_file); });
  if (!bytes) return no_such_file(path);
  Value value = data::parse(*bytes, path, options);
  if (value.is(Value::Kind::missing) && !value.is_unreadable())
    return Value::missing(fmt::format("`{}` is empty", printable(path)));
  if (parsed_.size() >= most_files_cached) make_room();
  if (stamp) parsed_[key] = {*stamp, value};
  return value;
}

void ReadFunction::make_room() {
  std::erase_if(parsed_, [](const auto& file) {
    return !file.second.was_reused || file.second.stamp.size < smallest_kept;
  });
  if (parsed_.size() >= most_files_cached) parsed_.clear();
  for (auto& file : parsed_) file.second.was_reused = false;
}

Value ReadFunction::call(const expr::Arguments& arguments) {
  expr::List contents;
  for (const std::string& path : arguments.texts(0)) contents.push_back(read_data(path, arguments));
  return arguments[0].is(Value::Kind::list) ? Value::list(std::move(contents)) : contents.front();
}

}  // namespace stint::graph
