#include <fmt/core.h>

#include "file_functions.hpp"
#include "stint/base/text.hpp"
#include "stint/data/read.hpp"

namespace stint::graph {
namespace {

using expr::ExprError;
using expr::Value;

constexpr std::size_t most_files_cached = 64;

Value read_data(Engine& engine, const std::string& path, Span span) {
  const auto stamp = engine.files.stamp(engine.absolute(path));
  if (const auto seen = engine.files_read.find(path);
      seen != engine.files_read.end() && seen->second.first == stamp) {
    return seen->second.second;
  }
  if (stamp && static_cast<std::size_t>(stamp->size) > data::largest_file) {
    throw ExprError(span, fmt::format("`{}` is larger than the limit of {}", printable(path),
                                      format_size(data::largest_file)));
  }
  const auto bytes = look_at(engine, temp_maker_of(engine, path), "read " + path,
                             [&] { return engine.files.read(engine.absolute(path), data::largest_file); });
  if (!bytes) return no_such_file(path);
  Value value = data::parse(*bytes, path);
  if (value.is(Value::Kind::missing)) return Value::missing(fmt::format("`{}` is empty", printable(path)));
  if (engine.files_read.size() >= most_files_cached) engine.files_read.clear();
  if (stamp) engine.files_read[path] = {*stamp, value};
  return value;
}

}  // namespace

Value read_function(Engine& engine, const expr::Arguments& arguments) {
  expr::List contents;
  for (const std::string& path : arguments.texts(0))
    contents.push_back(read_data(engine, path, arguments.node(0).span));
  return arguments[0].is(Value::Kind::list) ? Value::list(std::move(contents)) : contents.front();
}

}  // namespace stint::graph
