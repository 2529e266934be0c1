#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "stint/base/diagnostic.hpp"
#include "stint/base/hash.hpp"

namespace stint::graph {

/// An image to pull, or a conda environment to build.
struct Recipe {
  enum class Kind { image, environment };

  Kind kind = Kind::image;
  std::string source;  ///< An address, or an environment file's absolute path.
  /// In `image_dir`. It is there only once it is whole, and then never changes.
  std::string target;
  /// The files that an environment is built from, with the digests that went into `target`.
  std::vector<std::pair<std::string, Digest>> files;
  // The step's, since they may provide the tool or a password.
  std::vector<std::string> modules;
  std::vector<std::pair<std::string, std::string>> env;

  /// A file, since a purge of scratch space may leave an environment's folders.
  static constexpr std::string_view mark_of_whole = "/.stint-built";
  /// What is there if the target is.
  std::string proof() const { return kind == Kind::image ? target : target + std::string(mark_of_whole); }
};

/// Follows recipes in the background. No method blocks.
class Installer {
 public:
  struct News {
    enum class Kind { progress, done, failed };

    std::size_t number = 0;  ///< Of the recipe, from 0 in the order of `start`.
    Kind kind = Kind::progress;
    std::string text;    ///< One line.
    std::string output;  ///< After a failure, the end of what the tool printed.
    std::string hint;
    bool lacks_tool = false;  ///< This host has no tool to try, or not the modules that provide it.
  };

  virtual ~Installer() = default;
  virtual void start(Recipe recipe) = 0;
  /// What has happened since the last call.
  virtual std::vector<News> take_news() = 0;
};

/// A failure as an error with no place, whose note is what the tool printed.
Diagnostic diagnose(const Installer::News& failure);

}  // namespace stint::graph
