#include "stint/cache/key.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "programs.hpp"
#include "stint/base/text.hpp"
#include "stint/protocol/environment.hpp"

namespace stint::cache {
namespace {

using protocol::CacheInput;

/// Each costs a listing, and a script with more has them from a list of ids.
constexpr std::size_t most_stems = 64;

/// They change what programs do, though no script names them.
bool is_ambient(std::string_view name) {
  return name.starts_with("R_LIBS") ||
         is_one_of(name, {"LANG", "LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_NUMERIC", "LC_TIME", "TZ",
                          "LOADEDMODULES", "LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONPATH", "PYTHONHASHSEED",
                          "PERL5LIB", "CLASSPATH", "JULIA_PROJECT"});
}

/// Not with glob(3), which would link the lookup of user names into the static program.
std::vector<std::string> matches_of(const std::string& project, const std::string& pattern) {
  std::vector<std::string> paths{pattern.starts_with('/') ? "/" : project};
  for (const std::string_view piece : split(pattern, '/')) {
    if (piece.empty()) continue;
    const std::string part(piece);
    std::vector<std::string> found;
    for (const std::string& folder : paths) {
      if (part.find_first_of("*?[\\") == std::string::npos) {
        found.push_back(join_path(folder, part));
        continue;
      }
      std::error_code error;
      for (std::filesystem::directory_iterator entry(folder, error), end; entry != end;
           entry.increment(error)) {
        if (::fnmatch(part.c_str(), entry->path().filename().c_str(), FNM_PERIOD) == 0)
          found.push_back(entry->path());
      }
    }
    paths = std::move(found);
  }
  std::erase_if(paths, [&](const std::string& path) {
    std::error_code error;
    const bool is_match = pattern.ends_with('/')
                              ? std::filesystem::is_directory(path, error)
                              : std::filesystem::exists(std::filesystem::symlink_status(path, error));
    return !is_match || is_one_of(name_of(path), {".", "..", ".git", ".stint"}) ||
           name_of(path).starts_with(".stint-");
  });
  std::ranges::sort(paths);
  std::ranges::transform(paths, paths.begin(), normal_path);
  return paths;
}

std::map<std::string, std::string> variables_in(const std::vector<std::string>& environment) {
  std::map<std::string, std::string> variables;
  for (const std::string& entry : environment) {
    if (const std::size_t sign = entry.find('='); sign != std::string::npos)
      variables[entry.substr(0, sign)] = entry.substr(sign + 1);
  }
  return variables;
}

}  // namespace

class Key::Builder {
 public:
  Builder(Key& key, const protocol::TaskSpec& task, const Places& places,
          const std::vector<std::string>& environment, Contents& contents)
      : key_(key),
        task_(task),
        places_(places),
        contents_(contents),
        variables_(variables_in(environment)),
        // An image has programs of its own, and counts as a whole.
        programs_(places, task.container.empty() || is_own_variable("PATH") ? variables_["PATH"] : "") {}

  LongDigest build() {
    if (!task_.container.empty() && !fresh_stamp_of(join_path(places_.project, task_.container)))
      throw Error("its image is not pulled yet");
    programs_.add_script(task_.script);
    for (const CacheInput& input : task_.cache->inputs) {
      if (input.kind == CacheInput::Kind::pattern) {
        add_matches(input.path);
      } else {
        add_input(input);
      }
    }
    add_variables();
    if (task_.container.empty() && !task_.conda.empty() &&
        !programs_.add_environment(variables_["CONDA_PREFIX"]))
      throw Error(fmt::format("the packages of `{}` cannot be listed", printable(task_.conda)));
    for (const auto& [name, path] : programs_.files()) add_content(name, path, key_.look_at(path));

    LongHasher all;
    all.add(task_.cache->recipe);
    for (const auto& [name, value] : parts_) all.add(name).add(value);
    for (const std::string& fact : programs_.facts()) all.add(fact);
    return all.digest();
  }

 private:
  bool is_own_variable(const std::string& name) const {
    return std::ranges::any_of(task_.env, [&](const auto& variable) { return variable.first == name; });
  }

  void add_content(const std::string& name, const std::string& path, const std::optional<Stamp>& stamp) {
    if (!stamp) return;
    LongHasher content;
    content.add(stamp->kind == Stamp::Kind::folder ? "folder" : "file");
    const std::vector<LongDigest> digests = contents_.of(path, *stamp);
    for (std::size_t i = 0; i < digests.size(); ++i)
      content.add(stamp->entries[i].name).add(digests[i].text());
    parts_[name] = content.digest().text();
    key_.seen_.push_back({path, stamp->marks()});
  }

  /// Whether it is just where things lie, as `.` or `/tmp` is.
  bool is_mere_place(const std::string& folder) const {
    return is_within(places_.project, folder) || is_system_file(folder, places_.project) ||
           is_one_of(folder, {"/tmp", "/var/tmp"}) || is_within(folder, places_.state) ||
           (!is_within(folder, places_.project) &&
            std::ranges::any_of(key_.left_out_,
                                [&](const std::string& own) { return is_within(own, folder); }));
  }

  /// Returns whether there is such a path.
  bool add_path(const std::string& name, const std::string& path, bool is_declared) {
    if (std::ranges::any_of(key_.left_out_, [&](const std::string& own) { return is_within(path, own); }))
      return true;
    const auto brief = is_declared ? fresh_stamp_of(path) : try_stamp_of(path);
    if (!brief) return false;
    if (brief->is_folder && !is_declared) {
      if (is_mere_place(path)) return true;
      // It may be a whole filesystem.
      if (!is_within(path, places_.project))
        throw Error(
            fmt::format("its script names the folder `{}`, which is not in its `inputs`", printable(path)));
    }
    const auto stamp = key_.look_at(path);
    if (stamp && stamp->kind == Stamp::Kind::other)
      throw Error(fmt::format("its input `{}` is a pipe or a device", printable(path)));
    add_content("input " + name, path, stamp);
    if (!brief->is_folder) programs_.add_named(name, path);
    return true;
  }

  void add_input(const CacheInput& input) {
    const std::string path = normal_path(join_path(places_.project, input.path));
    if (add_path(input.alias.empty() ? input.path : input.alias, path,
                 input.kind == CacheInput::Kind::declared))
      return;
    if (input.is_known) throw Error(fmt::format("`{}` is not on this host", printable(input.path)));
    // As `/local/hg38` stands for the files of an index. The controller finds those that it can see.
    const auto starts_with_it = [&](const std::string& own) { return own.starts_with(path); };
    if (input.path.starts_with('/') && ++stems_ <= most_stems &&
        std::ranges::none_of(key_.left_out_, starts_with_it))
      add_matches(input.path + ".*");
  }

  void add_matches(const std::string& pattern) {
    for (const std::string& path : matches_of(places_.project, pattern)) {
      // Such a word is more often a regular expression.
      if (!contains(pattern, "/") && try_stamp_of(path).value_or(FileStamp()).is_folder) continue;
      if (is_one_of(parent_of(path), {"/tmp", "/var/tmp"}) || is_system_file(path, places_.project)) continue;
      add_path(without_places(path, places_), path, false);
    }
  }

  void add_variables() {
    const std::set<std::string> own_words = words_in(task_.script);
    for (const auto& [name, value] : variables_) {
      // bash exports a function as `BASH_FUNC_name%%`.
      constexpr std::string_view start = "BASH_FUNC_";
      if (name.starts_with(start) &&
          own_words.contains(name.substr(start.size(), name.find_first_of("%(") - start.size()))) {
        parts_["variable " + name] = value;
        programs_.add_function(value);
      }
    }
    for (const auto& [name, value] : variables_) {
      const bool is_read =
          is_one_of(name, {"HOME", "USER", "LOGNAME"})
              ? own_words.contains(name)
              : name != "_" && programs_.words().contains(name) && !protocol::describes_session(name);
      // The step's own are in the recipe.
      if ((is_read || is_ambient(name)) && !is_own_variable(name))
        parts_["variable " + name] = without_places(value, places_);
    }
  }

  Key& key_;
  const protocol::TaskSpec& task_;
  const Places& places_;
  Contents& contents_;
  std::map<std::string, std::string> variables_;
  Programs programs_;
  std::map<std::string, std::string> parts_;
  std::size_t stems_ = 0;
};

Key::Key(const protocol::TaskSpec& task, const Places& places, const std::vector<std::string>& outputs,
         const std::vector<std::string>& environment, Contents& contents) {
  for (const std::string& output : outputs) left_out_.push_back(normal_path(output));
  left_out_.push_back(places.state);
  left_out_.push_back(task.cache->store);
  digest_ = Builder(*this, task, places, environment, contents).build();
}

std::optional<Stamp> Key::look_at(const std::string& path) const {
  std::optional<Stamp> stamp = take_marks(path, StampAs::input);
  if (!stamp || stamp->kind != Stamp::Kind::folder) return stamp;
  for (const std::string& own : left_out_) {
    if (own == path || !is_within(own, path)) continue;
    const std::string_view name = std::string_view(own).substr(path.size() + 1);
    std::erase_if(stamp->entries, [&](const Stamp::Entry& entry) { return is_within(entry.name, name); });
  }
  return stamp;
}

std::string Key::changed_file() const {
  for (const Seen& seen : seen_) {
    if (const auto stamp = look_at(seen.path); !stamp || stamp->marks() != seen.marks) return seen.path;
  }
  return {};
}

}  // namespace stint::cache
