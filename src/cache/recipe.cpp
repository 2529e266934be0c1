#include "stint/cache/recipe.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "names.hpp"
#include "stint/base/long_hash.hpp"
#include "stint/base/text.hpp"

namespace stint::cache {
namespace {

bool is_path_character(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || byte >= 0x80 || contains("/._-+~", {&c, 1});
}

/// No script, variable or path can hold a NUL, so no text looks like one of these.
std::string placeholder(std::string_view name) { return fmt::format("{0}{1}{0}", '\0', name); }

class Placeholders {
 public:
  explicit Placeholders(const Places& places) {
    // The state is often in the project, and the longer must be tried first.
    add_folder(places.state, "state");
    add_folder(places.project, "project");
  }

  /// It takes the place of the folders added so far where they overlap.
  void add_first(const std::string& path, std::string_view name) {
    folders_.insert(folders_.begin(), {path, placeholder(name)});
  }
  /// It gets its placeholder once a text has it.
  void add_file(const std::string& path) { files_.emplace(path, ""); }
  /// The path itself, unless a text has had it.
  const std::string& name_of_file(const std::string& path) const {
    const auto found = files_.find(path);
    return found == files_.end() || found->second.empty() ? path : found->second;
  }
  const std::vector<std::string>& replaced_files() const { return replaced_; }

  std::string replace_in(std::string_view text) {
    std::string result;
    for (std::size_t at = 0; at < text.size();) {
      // As in `-I/include`, an option may come first.
      const bool may_start = text[at] == '/' && (at == 0 || !is_path_character(text[at - 1]) ||
                                                 (at >= 2 && text[at - 2] == '-'));
      const std::size_t length = may_start ? replace_path(text.substr(at), result) : 0;
      if (length == 0) result += text[at];
      at += std::max<std::size_t>(length, 1);
    }
    return result;
  }

 private:
  void add_folder(const std::string& path, std::string_view name) {
    if (path != "/") folders_.emplace_back(path, placeholder(name));
  }

  /// Returns the length of the path that `text` starts with, or 0 if it is none of ours.
  std::size_t replace_path(std::string_view text, std::string& result) {
    const std::string_view path(text.begin(), std::find_if_not(text.begin(), text.end(), is_path_character));
    // What `..` leads to is outside the folder.
    if (contains(path, "/..")) return 0;
    for (const auto& [folder, name] : folders_) {
      const std::string_view rest = text.substr(std::min(folder.size(), text.size()));
      if (!text.starts_with(folder) || (!rest.empty() && rest[0] != '/' && is_path_character(rest[0])))
        continue;
      result += name;
      return folder.size();
    }
    for (std::string_view start = path; start.size() > 1 && !files_.empty(); start = parent_of(start)) {
      const auto file = files_.find(start);
      if (file == files_.end()) continue;
      // Programs go by a file's name, so that stays.
      if (file->second.empty()) {
        file->second = placeholder(std::to_string(replaced_.size())).append(name_of(start));
        replaced_.push_back(file->first);
      }
      result += file->second;
      return start.size();
    }
    return 0;
  }

  std::vector<std::pair<std::string, std::string>> folders_;
  std::map<std::string, std::string, std::less<>> files_;
  std::vector<std::string> replaced_;
};

}  // namespace

void write_recipe(const protocol::TaskSpec& task, const Places& places, Digest details,
                  protocol::CacheSpec& spec) {
  Placeholders placeholders(places);
  // Its name is of the step, which is no part of the work.
  if (is_within(task.result_path, places.state)) placeholders.add_first(task.result_path, "result");
  for (const protocol::CacheInput& input : spec.inputs) {
    if (input.is_known && input.path.starts_with('/')) placeholders.add_file(input.path);
  }
  for (const protocol::OutputSpec& output : task.outputs) {
    if (output.path.starts_with('/')) placeholders.add_file(normal_path(output.path));
  }

  LongHasher recipe;
  const auto add = [&](std::string_view what, std::string_view text) {
    recipe.add(what).add(placeholders.replace_in(text));
  };
  add("script", task.script);
  for (const auto& [name, value] : std::map(task.env.begin(), task.env.end())) add("env " + name, value);
  for (const std::string& module : task.modules) add("module", module);
  add("container", task.container);
  // Outside an image, the job finds out what is installed there.
  add("conda", task.container.empty() && contains(task.conda, "/") ? "/" : task.conda);
  for (const protocol::OutputSpec& output : task.outputs) add("output", normal_path(output.path));
  add("result", task.result_path);
  spec.recipe = recipe.add(to_hex(details)).digest().text();

  for (protocol::CacheInput& input : spec.inputs) {
    if (const std::string& name = placeholders.name_of_file(input.path); name != input.path)
      input.alias = name;
  }
  spec.hidden_paths = placeholders.replaced_files();
}

std::string without_places(std::string_view text, const Places& places) {
  return Placeholders(places).replace_in(text);
}

std::string folder_of_recipe(const std::string& store, const std::string& recipe) {
  return fmt::format("{}/{}/{}/{}", store, top_folder, recipe.substr(0, 2), recipe);
}

}  // namespace stint::cache
