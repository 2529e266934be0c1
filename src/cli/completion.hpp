#pragma once

#include <string>
#include <vector>

namespace stint::cli {

/// What a shell should offer for the last of `words`, which follow `stint`. The first line is `files`,
/// `folders` or `words`. Each further line is a word, a tab and its description. After `--flag=`, they are
/// for the value.
std::string complete(std::vector<std::string> words);

}  // namespace stint::cli
