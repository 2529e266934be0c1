#include "programs.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "stint/base/text.hpp"
#include "stint/shell/mentions.hpp"

namespace stint::cache {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t longest_source = std::size_t{1} << 20U;
constexpr int deepest_package = 8;
/// A folder with more names is taken for data.
constexpr std::size_t most_names_in_package = 2000;

std::string real_path(const std::string& path) {
  std::error_code failure;
  const fs::path real = fs::canonical(path, failure);
  return failure ? path : real.native();
}

}  // namespace

std::set<std::string> words_in(std::string_view text, std::string_view also) {
  const auto is_in_word = [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || contains(also, {&c, 1});
  };
  std::set<std::string> words;
  for (const auto* begin = text.begin();
       (begin = std::find_if(begin, text.end(), is_in_word)) != text.end();) {
    const auto* end = std::find_if_not(begin, text.end(), is_in_word);
    words.emplace(begin, end);
    begin = end;
  }
  return words;
}

Programs::Programs(const Places& places, std::string_view search_path) : places_(places) {
  if (search_path.empty()) return;
  for (const std::string_view folder : split(search_path, ':'))
    search_path_.push_back(normal_path(join_path(places.project, folder)));
}

const std::vector<std::string>& Programs::names_in(const std::string& folder, bool is_whole) {
  const auto [known, is_new] = listings_.try_emplace(fmt::format("{}{}", is_whole, folder));
  std::vector<std::string>& names = known->second;
  if (!is_new) return names;
  std::error_code closed;
  for (fs::directory_iterator entry(folder, closed); entry != fs::directory_iterator();
       entry.increment(closed)) {
    names.push_back(entry->path().filename());
    if (is_whole || names.size() <= most_names_in_package) continue;
    names.clear();
    break;
  }
  if (closed && closed != std::errc::no_such_file_or_directory && closed != std::errc::not_a_directory &&
      closed != std::errc::permission_denied)
    throw SystemError("list", folder, closed.value());
  std::sort(names.begin(), names.end());
  return names;
}

std::string Programs::resolve(const std::string& command) {
  for (const std::string& folder : search_path_) {
    if (!std::ranges::binary_search(names_in(folder, true), command)) continue;
    std::string path = join_path(folder, command);
    if (const auto stamp = try_stamp_of(path);
        stamp && !stamp->is_folder && ::access(path.c_str(), X_OK) == 0)
      return path;
  }
  return {};
}

bool Programs::add_environment(const std::string& prefix) {
  const auto [known, is_new] = environments_.try_emplace(prefix);
  if (!is_new || (!stamp_of(prefix + "/conda-meta") && !stamp_of(prefix + "/pyvenv.cfg")))
    return known->second;
  std::string packages;
  const auto add = [&](const std::string& records, std::string_view ending) {
    for (const std::string& name : names_in(records, true)) {
      if (name.ends_with(ending)) (packages += name) += '/';
    }
  };
  add(prefix + "/conda-meta", ".json");
  for (const std::string& library : names_in(prefix + "/lib", true)) {
    if (library.starts_with("python")) add(fmt::format("{}/lib/{}/site-packages", prefix, library), "-info");
  }
  facts_.insert("packages " + packages);
  return known->second = true;
}

void Programs::add_command(const std::string& command, const std::string& path) {
  const std::string name = "command " + command;
  if (files_.contains(name)) return;
  // A virtual environment's `python` is a link to one that knows nothing of its packages.
  const std::string real = real_path(path);
  const bool is_packaged = add_environment(std::string(parent_of(parent_of(path))));
  if (is_packaged || add_environment(std::string(parent_of(parent_of(real)))) ||
      is_system_file(real, places_.project)) {
    files_[name] = path;
    if (const std::string start = read_range(path, 0, 256); !is_packaged && start.starts_with("#!"))
      add_interpreter(start);
    return;
  }
  // The launchers of two versions of a tool are often the same, and find the rest by where they lie.
  if (!is_within(real, real_path(places_.project)) && read_range(path, 0, 2) == "#!") {
    const std::string_view folder = parent_of(real);
    facts_.insert(fmt::format("{} in {}/{}", name, name_of(parent_of(folder)), name_of(folder)));
  }
  add_file(name, path);
}

void Programs::add_interpreter(std::string_view first_line) {
  for (const std::string& word : words_in(first_line.substr(0, first_line.find('\n')), "/.-+")) {
    const std::string path = word.starts_with('/') ? word : resolve(word);
    if (const auto stamp = try_stamp_of(path); stamp && !stamp->is_folder)
      add_command("#!" + std::string(name_of(word)), path);
  }
}

void Programs::add_file(const std::string& name, const std::string& path) {
  if (files_.emplace(name, path).second) add_named(name, path);
}

void Programs::add_named(const std::string& name, const std::string& path) {
  const bool is_executable = ::access(path.c_str(), X_OK) == 0;
  // As for `source venv/bin/activate`.
  if (name_of(parent_of(path)) == "bin") add_environment(std::string(parent_of(parent_of(path))));
  if (!shell::is_source_code(path) && !(is_executable && read_range(path, 0, 2) == "#!")) return;
  const std::string real = real_path(path);
  if (is_system_file(real, places_.project) || !paths_read_.insert(real).second) return;
  const std::string text = read_range(path, 0, longest_source);
  const std::string_view first_line = std::string_view(text).substr(0, text.find('\n'));
  const bool has_interpreter = first_line.starts_with("#!");
  if (has_interpreter) add_interpreter(first_line);
  add_text(text, path.ends_with("sh") || (has_interpreter && contains(first_line, "sh")));

  const Words mentioned = words_in(text, "-");
  add_sources(name + " beside", std::string(parent_of(real)), mentioned, deepest_package);
  add_sources("project", places_.project, mentioned, deepest_package);
}

void Programs::add_text(const std::string& text, bool is_shell) {
  words_.merge(words_in(text));
  const std::set<std::string> commands = is_shell ? shell::commands_in(text) : std::set<std::string>();
  for (const std::string& word : words_in(text, ".-+")) {
    const std::string path = resolve(word);
    // Hosts differ in what is installed, and `view` in `samtools view` is not the editor.
    if (!path.empty() && (commands.contains(word) || !is_system_file(path, places_.project)))
      add_command(word, path);
  }
}

void Programs::add_sources(const std::string& name, const std::string& folder, const Words& words,
                           int levels) {
  const bool is_top = levels == deepest_package;
  for (const std::string& entry : names_in(folder, is_top)) {
    const bool is_source = shell::is_source_code(entry);
    const std::string stem = is_source ? entry.substr(0, entry.rfind('.')) : entry;
    if (!words.contains(stem) && (is_top || stem != "__init__")) continue;
    const std::string path = join_path(folder, entry);
    const auto stamp = try_stamp_of(path);
    if (stamp && !stamp->is_folder && is_source) add_file(fmt::format("{}/{}", name, entry), path);
    if (stamp && stamp->is_folder && levels > 0)
      add_sources(fmt::format("{}/{}", name, entry), path, words, levels - 1);
  }
}

void Programs::follow_search_path(std::string_view script) {
  for (std::size_t at = script.find("PATH="); at != std::string_view::npos;
       at = script.find("PATH=", at + 1)) {
    if (at > 0 && !contains(" \t\n;(&|", script.substr(at - 1, 1))) continue;
    const std::size_t begin = script.find('=', at) + 1;
    std::string value(script.substr(begin, script.find_first_of(" \t\n;", begin) - begin));
    std::erase_if(value, [](char c) { return contains("\"'{}", {&c, 1}); });
    std::vector<std::string> folders;
    for (std::string_view folder : split(value, ':')) {
      if (folder == "$PATH") {
        folders.insert(folders.end(), search_path_.begin(), search_path_.end());
        continue;
      }
      for (const std::string_view here : {"$PWD/", "$(pwd)/"})
        folder.remove_prefix(folder.starts_with(here) ? here.size() : 0);
      if (folder.find_first_of("$`~") != std::string_view::npos)
        throw Error(
            fmt::format("its script puts `{}` on PATH; set PATH in `env` instead", printable(folder)));
      folders.push_back(normal_path(join_path(places_.project, folder)));
    }
    // The change may hold for just one command.
    folders.insert(folders.end(), search_path_.begin(), search_path_.end());
    search_path_ = std::move(folders);
  }
}

void Programs::add_script(const std::string& text) {
  const std::set<std::string> commands = shell::commands_in(text);
  for (const char* loader : {"module", "ml", "spack", "conda", "mamba", "micromamba"}) {
    if (commands.contains(loader))
      throw Error(fmt::format("its script calls `{}`; use the step's `modules` or `conda` instead", loader));
  }
  if (contains(text, "docker://"))
    throw Error("its script names an image by its address; use the step's `container` instead");
  follow_search_path(text);
  add_text(text, true);
  // Code within it may import from the project. Other words are too often the names of steps' programs.
  if (contains(text, "import ")) add_sources("project", places_.project, words_in(text), deepest_package);
}

}  // namespace stint::cache
