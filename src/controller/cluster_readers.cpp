#include "cluster_readers.hpp"

#include <algorithm>
#include <vector>

#include "stint/base/error.hpp"
#include "stint/base/text.hpp"

namespace stint::controller {
namespace {

constexpr std::string_view variable = "STINT_CLUSTER";
constexpr std::int64_t largest_program = 1 << 20;

bool file_mentions_it(const std::string& path, graph::Files& files) {
  try {
    const auto stamp = files.exists(path) ? files.stamp(path) : std::nullopt;
    if (!stamp || stamp->is_folder || stamp->size == 0 || stamp->size > largest_program) return false;
    return contains(files.read(path, largest_program).value_or(""), variable);
  } catch (const Error&) {
    return false;  // It is the script's business whether the file can be read.
  }
}

bool module_mentions_it(std::string module, const std::string& folder, graph::Files& files) {
  std::replace(module.begin(), module.end(), '.', '/');
  const std::string path = join_path(folder, module);
  if (file_mentions_it(path + ".py", files)) return true;
  if (!files.exists(path + "/__main__.py")) return false;
  try {
    const auto sources = files.walk(path);
    return std::any_of(sources.begin(), sources.end(), [&](const auto& source) {
      return source.first.ends_with(".py") && file_mentions_it(join_path(path, source.first), files);
    });
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

bool mentions_cluster_file(std::string script, const std::string& folder, graph::Files& files) {
  if (contains(script, variable)) return true;
  const auto ends_word = [](char c) { return contains("\t\n;&|<>()'\"`", {&c, 1}); };
  std::replace_if(script.begin(), script.end(), ends_word, ' ');
  std::string_view previous;
  for (const std::string_view word : split(script, ' ')) {
    if (word.empty()) continue;
    if (previous == "-m" && module_mentions_it(std::string(word), folder, files)) return true;
    if (word.find_first_of("./") != std::string_view::npos &&
        file_mentions_it(join_path(folder, word), files))
      return true;
    previous = word;
  }
  return false;
}

}  // namespace stint::controller
