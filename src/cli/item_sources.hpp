#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

// Where the items of `stint each` come from. Each function throws Error.
namespace stint::cli {

/// Whether this is `:::`, `::::`, or one of them with a `+`.
bool is_source_mark(std::string_view word);

/// The lists on a command line, each of which gives an item one argument.
class ItemSources {
 public:
  /// `words` start with a mark. With none, the one list is standard input.
  ItemSources(const std::vector<std::string>& words, bool is_null_separated);

  std::size_t count() const { return sources_.size(); }
  /// For each combination. The last list changes fastest.
  void for_each_item(const std::function<void(const std::vector<std::string_view>&)>& visit) const;

 private:
  struct Source {
    std::vector<std::string> arguments;
    bool is_linked = false;  ///< It goes in step with the one before it.
  };

  std::vector<Source> sources_;
};

/// The lines of a file of commands, without blank ones and comments. `-` is standard input.
std::vector<std::string> read_commands(const std::string& file);

}  // namespace stint::cli
