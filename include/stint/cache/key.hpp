#pragma once

#include <string>
#include <vector>

#include "stint/cache/contents.hpp"
#include "stint/cache/recipe.hpp"

namespace stint::cache {

/// Names one piece of work: its recipe, and the content of all that it is known to read and run.
class Key {
 public:
  /// `environment` has the NAME=VALUE entries that the script will see, and `outputs` are absolute.
  /// Throws Error, whose message says why the task cannot use a store.
  Key(const protocol::TaskSpec& task, const Places& places, const std::vector<std::string>& outputs,
      const std::vector<std::string>& environment, Contents& contents);

  LongDigest digest() const { return digest_; }
  /// A file that is no longer as it was when the key was made. Empty if there is none.
  std::string changed_file() const;

 private:
  class Builder;
  struct Seen {
    std::string path;
    Digest marks = 0;
  };

  /// Without the task's own outputs, the state and the store.
  std::optional<Stamp> look_at(const std::string& path) const;

  std::vector<std::string> left_out_;
  std::vector<Seen> seen_;
  LongDigest digest_;
};

}  // namespace stint::cache
