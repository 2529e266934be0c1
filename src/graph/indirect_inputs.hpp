#pragma once

#include <set>
#include <string>
#include <vector>

#include "output_index.hpp"
#include "stint/graph/history.hpp"
#include "stint/graph/ports.hpp"
#include "stint/protocol/job.hpp"

namespace stint::graph {

class ProjectPaths;
class StepOrder;

/// Finds the files that a task may read, though no word of its script is their path: those named within code,
/// a configuration or a list, and those that share a stem with what it names, as an index does. It errs
/// towards too much, which costs only a miss in the cache. It leaves out what the task itself or later work
/// makes, since that would change the key from one run to the next.
class IndirectInputs {
 public:
  IndirectInputs(const workflow::Workflow& workflow, Files& files, History& history,
                 const ProjectPaths& project, Tasks& tasks, StepOrder& order, const OutputIndex& output_index,
                 TaskIndex task)
      : workflow_(workflow),
        files_(files),
        history_(history),
        project_(project),
        tasks_(tasks),
        order_(order),
        output_index_(output_index),
        task_(task) {}

  /// Those that are not among `direct`. `written` has the keys of the targets of the script's redirections.
  std::vector<protocol::CacheInput> find(const std::string& script,
                                         const std::vector<protocol::CacheInput>& direct,
                                         std::set<std::string> written);

 private:
  enum class Origin { outside, earlier_step, unrelated_step, own_or_later };

  Origin origin_of(const std::string& key);
  /// Nothing for a path that cannot be looked at, since most words are no paths.
  std::optional<FileStamp> look(const std::string& key);
  void add(const std::string& key, std::string alias);
  void add_named_in(std::string_view text);
  void add_named_in_file(const std::string& key);
  std::vector<std::string> starting_with(std::string_view stem, std::string_view ending);
  void add_relatives(const protocol::CacheInput& input, bool is_there);

  const workflow::Workflow& workflow_;
  Files& files_;
  History& history_;
  const ProjectPaths& project_;
  Tasks& tasks_;
  StepOrder& order_;
  const OutputIndex& output_index_;
  TaskIndex task_;
  std::set<std::string> seen_;
  std::vector<protocol::CacheInput> found_;
  std::size_t texts_read_ = 0;
};

/// Whether a file is a list of files, one on each line. Like a link, it then stands for more than its bytes.
bool is_list_of_files(Files& files, const ProjectPaths& project, const std::string& key);

}  // namespace stint::graph
