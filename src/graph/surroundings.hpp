#pragma once

#include <unordered_map>

#include "stint/graph/graph.hpp"

namespace stint::graph {

/// What a task inherits from outside the project: variables, and its conda environment.
class Surroundings {
 public:
  Surroundings(const Options& options, std::string project, Files& files)
      : options_(options), project_(std::move(project)), files_(files) {}

  /// A path within the project is given as it was before the project was moved or copied.
  std::string portable(std::string_view text) const;
  /// Likewise for each such path in a longer text, as in `--ref=PATH`.
  std::string portable_throughout(std::string_view text) const;

  /// 0 if it is not set.
  Digest digest_of_variable(const std::string& name) const;

  /// The key of the folder that a step's `conda` means. Empty if it cannot be found from this host.
  std::string conda_prefix(const std::string& name_or_path);
  /// Of the names and versions of what is installed there. 0 if there is no such environment.
  Digest digest_of_packages(const std::string& prefix);

 private:
  std::vector<std::string> places_of_environment(const std::string& name) const;

  const Options& options_;
  std::string project_;
  Files& files_;
  std::unordered_map<std::string, std::string> prefixes_;
  std::unordered_map<std::string, Digest> packages_;
};

}  // namespace stint::graph
