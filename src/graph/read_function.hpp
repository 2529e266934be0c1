#pragma once

#include <unordered_map>

#include "stint/expr/evaluate.hpp"
#include "tasks.hpp"

namespace stint::graph {

class ProjectPaths;
class TempView;

/// `read()`. A file is parsed again only when it has changed.
class ReadFunction {
 public:
  ReadFunction(Files& files, const ProjectPaths& project, TempView& temp_view);

  expr::Value call(const expr::Arguments& arguments);

 private:
  struct Parsed {
    FileStamp stamp;
    expr::Value value;
    bool was_reused = false;
  };

  /// Drops the files that have not been read again since the last time.
  void make_room();
  expr::Value read_data(const std::string& path, const expr::Arguments& arguments);

  Files& files_;
  const ProjectPaths& project_;
  TempView& temp_view_;
  std::unordered_map<std::string, Parsed> parsed_;  ///< By the path and the options.
};

}  // namespace stint::graph
