#pragma once

#include <functional>
#include <set>
#include <unordered_map>

#include "stint/expr/value.hpp"

namespace stint::graph {

class OutputIndex;
class ProjectPaths;
class RecentFiles;

/// Finds the texts in a value that may name files. A large value, which many tasks may share, is gone through
/// once. Its plain words, such as ids, count only if there is a file or an output of that name.
class ValueTexts {
 public:
  using Visit = std::function<void(std::string_view)>;

  static constexpr std::size_t fewest_in_large_value = 256;

  ValueTexts(RecentFiles& files, const ProjectPaths& project, const OutputIndex& output_index)
      : files_(files), project_(project), output_index_(output_index) {}

  void for_each(const expr::Value& value, const Visit& visit);

 private:
  struct LargeValue {
    expr::Value value;  ///< It owns the texts.
    std::vector<std::string_view> paths;
    std::unordered_map<Digest, std::string_view> words;
    std::set<std::string_view> words_in_use;  ///< Those that have named a file or an output.
    std::size_t generation = 0;               ///< Of the files, when the workflow's folder was last searched.
    std::size_t outputs_seen = 0;
  };

  void find_words_in_use(LargeValue& large);

  RecentFiles& files_;
  const ProjectPaths& project_;
  const OutputIndex& output_index_;
  std::vector<LargeValue> recent_;  ///< The last one used is at the back.
};

}  // namespace stint::graph
