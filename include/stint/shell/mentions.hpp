#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stint/expr/value.hpp"

namespace stint::shell {

/// A word of a script that may be a path.
struct Mention {
  enum class Role {
    argument,
    program,  ///< It is run, or given to an interpreter.
    written,  ///< It is the target of `>` or the like.
    prefix,   ///< The folder that a word starts with, whose rest is a pattern or is not known.
  };

  std::string path;
  Role role = Role::argument;
  /// It stands in a command that ends in `&`, and the script has no `wait`.
  bool is_left_running = false;
};

/// A variable that a script reads and does not set.
struct InheritedVariable {
  std::string name;
  bool is_optional = false;  ///< The script can run without it.
};

using Environment = std::function<std::optional<std::string>(const std::string& name)>;

/// Finds the files and variables that a script names.
class MentionFinder {
 public:
  /// `literals` is the text around the script's holes.
  explicit MentionFinder(std::span<const std::string> literals);

  /// Takes a value for each hole, which is missing if it is not known.
  std::vector<Mention> paths(std::span<const expr::Value> values, const Environment& environment) const;
  /// Shell patterns for the words that `paths` cannot expand. `*` stands for what is not known.
  std::vector<std::string> patterns(std::span<const expr::Value> values,
                                    const Environment& environment) const;
  /// Sorted by name.
  std::vector<InheritedVariable> variables(std::span<const expr::Value> values) const;

 private:
  struct Parsed;
  std::shared_ptr<const Parsed> parsed_;
};

/// The words of a script that bash, or a program such as `xargs`, may look for on PATH.
std::set<std::string> commands_in(std::string_view script);

/// By its extension.
bool is_source_code(std::string_view path);

}  // namespace stint::shell
