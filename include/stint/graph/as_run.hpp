#pragma once

#include <string>
#include <utility>
#include <vector>

namespace stint::graph {

/// What an attempt was told to do. It is kept for `why` and `results`, and decides nothing.
struct AsRun {
  using Fields = std::vector<std::pair<std::string, std::string>>;

  /// The pieces of the script. Every second one is the step's own text, which its tasks share.
  std::vector<std::string> script;
  Fields variables;  ///< The values of its loops, as JSON.
  Fields env;
  std::vector<std::string> modules;
  std::string conda;
  std::string container;
  std::string result_file;  ///< Empty unless the step names one.
  /// A JSON object with the run's `params`, and its `commit` and `has_changes` in git. The store fills it in.
  std::string run;
};

/// Cuts a script at those of a step's `literals` that it has, in order. The pieces add up to the script.
std::vector<std::string> cut_script(const std::string& script, const std::vector<std::string>& literals);

}  // namespace stint::graph
