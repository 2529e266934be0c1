#include "surroundings.hpp"

#include <algorithm>

#include "stint/base/text.hpp"
#include "stint/graph/ids.hpp"

namespace stint::graph {
namespace {

constexpr std::size_t largest_list_of_environments = std::size_t{1} << 20U;

}  // namespace

std::string Surroundings::portable(std::string_view text) const {
  if (options_.first_folder.empty() || !is_within(text, project_)) return std::string(text);
  return options_.first_folder + std::string(text.substr(project_.size()));
}

std::string Surroundings::portable_throughout(std::string_view text) const {
  std::string result;
  for (std::size_t at = 0; (at = text.find(project_)) != std::string_view::npos;) {
    result += text.substr(0, at);
    result += is_within(text.substr(at), project_) ? portable(project_) : project_;
    text.remove_prefix(at + project_.size());
  }
  return result += text;
}

Digest Surroundings::digest_of_variable(const std::string& name) const {
  const auto value = options_.environment(name);
  return value ? digest_of(portable(*value)) : 0;
}

std::vector<std::string> Surroundings::places_of_environment(const std::string& name) const {
  const auto variable = [&](const char* which) { return options_.environment(which).value_or(""); };
  const std::string home = variable("HOME");
  std::vector<std::string> places;
  const std::string search_path = variable("CONDA_ENVS_PATH");
  for (const std::string_view folder : split(search_path, ':')) places.push_back(join_path(folder, name));
  for (const std::string& root :
       {std::string(parent_of(parent_of(variable("CONDA_EXE")))), variable("MAMBA_ROOT_PREFIX"),
        home + "/.conda", home + "/micromamba", home + "/.local/share/mamba"})
    places.push_back(name == "base" ? root : join_path(root, "envs/" + name));
  // conda and mamba list here every environment that they make.
  const std::string listed =
      files_.read(home + "/.conda/environments.txt", largest_list_of_environments).value_or("");
  for (const std::string_view prefix : split(listed, '\n')) {
    if (name_of(prefix) == name) places.emplace_back(prefix);
  }
  std::erase_if(places, [](const std::string& place) { return !place.starts_with('/'); });
  return places;
}

std::string Surroundings::conda_prefix(const std::string& name_or_path) {
  const auto [known, is_new] = prefixes_.try_emplace(name_or_path);
  if (!is_new) return known->second;
  for (const std::string& place :
       contains(name_or_path, "/") ? std::vector{name_or_path} : places_of_environment(name_or_path)) {
    if (files_.exists(join_path(project_, place) + "/conda-meta"))
      return known->second = path_key(project_, place);
  }
  prefixes_.erase(known);  // A task may make it later.
  return {};
}

Digest Surroundings::digest_of_packages(const std::string& prefix) {
  if (const auto known = packages_.find(prefix); known != packages_.end()) return known->second;
  const std::string folder = join_path(project_, prefix);
  Digest sum = 0;
  const auto add = [&](const std::string& records, std::string_view ending) {
    for (const std::string& name : files_.list(records)) sum += name.ends_with(ending) ? digest_of(name) : 0;
  };
  add(folder + "/conda-meta", ".json");
  // What pip installs is listed only here.
  for (const std::string& library : files_.list(folder + "/lib")) {
    if (library.starts_with("python")) add(folder + "/lib/" + library + "/site-packages", ".dist-info");
  }
  return packages_[prefix] = sum;
}

}  // namespace stint::graph
