#pragma once

#include <memory>

#include "stint/expr/evaluate.hpp"
#include "stint/workflow/workflow.hpp"

// What the paths that a workflow writes stand for.
namespace stint::graph {

/// A path in `inputs` or `outputs`.
struct DeclaredPath {
  std::string path;
  Span span;
  bool is_temp = false;
};

/// The paths that one template in `inputs` gives. Tasks that get the very same long list share one.
struct InputList {
  static constexpr std::size_t fewest_in_long = 64;

  expr::Value value;
  std::vector<DeclaredPath> paths;
  bool is_shared = false;
  std::optional<Digest> digest;  ///< Outliner's sum over the paths, once it is needed.
  /// The RecentFiles::generation in which they were all found to be plain files that no task makes.
  std::size_t plain_in = 0;

  bool is_long() const { return paths.size() >= fewest_in_long; }
};
using InputLists = std::vector<std::shared_ptr<InputList>>;

std::vector<DeclaredPath> paths_in(const InputLists& lists);

/// A path, or a list or table of them, with each leading `~` replaced by the home folder.
expr::Value expand_home(const expr::Value& paths, Span span);
std::string expand_home(std::string path, Span span);
/// The path, or the list of them, that an entry of `inputs` or `outputs` gives.
expr::Value render_paths(const expr::Template& text, expr::Scope& scope);

/// Whether an error at this place is about a file of the step, and not about an expression within its path.
bool is_about_files(const workflow::Step& step, Span place);

}  // namespace stint::graph
