#pragma once

#include <map>

#include "stint/graph/graph.hpp"

namespace stint::graph {

class ProjectPaths;

/// Whether a step's `container` is an address, such as `docker://...`.
bool is_image_address(std::string_view container);
/// Whether a step's `conda` is a file from which to build.
bool is_environment_file(std::string_view conda);

/// Gives images and environments their places in `image_dir`. Equal ones get the same place in every project.
class Recipes {
 public:
  Recipes(const workflow::Workflow& workflow, const Options& options, Files& files,
          const ProjectPaths& project);

  /// Looks at no file.
  const Recipe& of_image(const std::string& address, Span span);
  /// Null if there is no such file. Throws DiagnosticError if it is not YAML.
  const Recipe* of_environment(const std::string& file, Span span);

 private:
  struct Environment {
    Recipe recipe;
    std::vector<std::optional<FileStamp>> stamps;  ///< Of `recipe.files`.
  };

  std::string target(std::string_view name, Hasher contents, Span span) const;
  /// Adds a file, and those that its pip requirements name. False if it is not there.
  bool add_file(const std::string& path, Environment& environment, Hasher& contents);

  Files& files_;
  const ProjectPaths& project_;
  std::string folder_;
  std::map<std::string, Recipe> images_;
  std::map<std::string, Environment> environments_;
};

}  // namespace stint::graph
