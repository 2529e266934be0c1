#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "stint/base/error.hpp"
#include "stint/expr/value.hpp"

namespace stint::shell {

/// A `{{ }}` cannot stand where it does, or cannot take the value that it was given.
struct HoleError : Error {
  HoleError(std::size_t index, const std::string& message, std::string hint = {})
      : Error(message, std::move(hint)), hole(index) {}

  std::size_t hole;  ///< Which `{{ }}`, from 0.
};

enum class Context {
  bare,
  quoted,   ///< In double quotes or a here-document.
  literal,  ///< In single quotes, or a here-document with a quoted delimiter.
  comment,
};

/// For a script that is cut into pieces, what surrounds each cut. Throws HoleError if it nests too deeply.
std::vector<Context> contexts_between(const std::vector<std::string>& pieces);

/// A bash script with holes. Values put in the holes reach programs byte for byte, and never run as code.
class Script {
 public:
  /// `literals` is the text around the holes, so it has one more item than `is_raw`, which tells the holes
  /// written as `raw(...)`. Throws HoleError for any other hole that a shell would parse a second time.
  Script(std::vector<std::string> literals, std::vector<bool> is_raw);

  /// The text for `bash -euo pipefail FILE`, given one value for each hole. Its line numbers are the
  /// template's. Throws HoleError for a value that does not fit its place.
  std::string render(std::span<const expr::Value> values) const;

 private:
  struct Parsed;
  std::shared_ptr<const Parsed> parsed_;
};

}  // namespace stint::shell
