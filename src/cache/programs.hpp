#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "stint/cache/recipe.hpp"

namespace stint::cache {

/// Finds the code that a script may run, beyond the files that it names: the programs on PATH, their
/// interpreters and environments, and the source files that a program mentions. It errs towards too much,
/// which costs only a miss. Methods throw SystemError.
class Programs {
 public:
  /// Relative folders of `search_path` start from the project.
  Programs(const Places& places, std::string_view search_path);

  /// Throws Error for a script that chooses its programs in a way that cannot be followed.
  void add_script(const std::string& text);
  void add_function(const std::string& text) { add_text(text, true); }
  /// A file that the script names. Nothing follows from it unless it is a program's text.
  void add_named(const std::string& name, const std::string& path);
  /// A conda or Python environment. Nothing follows from any other folder.
  bool add_environment(const std::string& prefix);

  /// Paths, by names that say how each was found.
  const std::map<std::string, std::string>& files() const { return files_; }
  /// Installed packages, and whatever else is known only as text.
  const std::set<std::string>& facts() const { return facts_; }
  /// The words of all that text that could name a variable.
  const std::set<std::string>& words() const { return words_; }

 private:
  using Words = std::set<std::string>;

  /// Empty if there is no such program.
  std::string resolve(const std::string& command);
  /// Takes in what the script adds to PATH.
  void follow_search_path(std::string_view script);
  void add_command(const std::string& command, const std::string& path);
  void add_file(const std::string& name, const std::string& path);
  void add_interpreter(std::string_view first_line);
  void add_text(const std::string& text, bool is_shell);
  /// The source files in and below a folder that these words mention.
  void add_sources(const std::string& name, const std::string& folder, const Words& words, int levels);
  const std::vector<std::string>& names_in(const std::string& folder, bool is_whole);

  const Places& places_;
  std::vector<std::string> search_path_;
  std::map<std::string, std::vector<std::string>> listings_;
  std::map<std::string, std::string> files_;
  std::set<std::string> paths_read_;
  std::map<std::string, bool> environments_;
  std::set<std::string> facts_;
  Words words_;
};

/// The runs of letters, digits, `_` and `also` in a text.
std::set<std::string> words_in(std::string_view text, std::string_view also = {});

}  // namespace stint::cache
