#pragma once

#include "stint/expr/evaluate.hpp"
#include "tasks.hpp"

namespace stint::graph {

class FileSizes;
class GlobFunction;
class Makers;
class ProjectPaths;
class ReadFunction;
class TempView;
struct Trace;

/// The functions that look at files or write them: glob, size, exists, read, json_file and list_file.
class FileFunctions {
 public:
  FileFunctions(Files& files, const ProjectPaths& project, Makers& makers, TempView& temp_view,
                GlobFunction& glob, ReadFunction& read, FileSizes& sizes, const Trace& trace,
                expr::Memo& memo);

  expr::Value call(TaskIndex user, expr::HostFunction function, const expr::Arguments& arguments);

 private:
  std::int64_t size_of(const std::string& path, Span span);
  bool is_there(const std::string& path);
  /// `json_file` or `list_file`. The file is named by its content, so that the same value is written once.
  expr::Value value_file(const expr::Arguments& arguments, bool is_json);
  /// Has the user wait for the tasks that make the files that it asks about.
  void await_makers(TaskIndex user, const std::vector<std::string>& paths, Span span);

  Files& files_;
  const ProjectPaths& project_;
  Makers& makers_;
  TempView& temp_view_;
  GlobFunction& glob_;
  ReadFunction& read_;
  FileSizes& sizes_;
  const Trace& trace_;
  expr::Memo& memo_;
};

}  // namespace stint::graph
