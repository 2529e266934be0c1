#include "recipes.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cctype>

#include "project_paths.hpp"
#include "stint/base/text.hpp"
#include "stint/data/read.hpp"

namespace stint::graph {
namespace {

constexpr std::size_t largest_environment_file = std::size_t{16} << 20U;
constexpr std::size_t longest_name = 40;

/// Empty if there is no home to put it in.
std::string image_folder(const workflow::Workflow& workflow, const Options& options) {
  if (!workflow.settings.image_dir.empty())
    return normal_path(join_path(workflow.folder, workflow.settings.image_dir));
  const std::string cache = options.environment("XDG_CACHE_HOME").value_or("");
  if (cache.starts_with('/')) return normal_path(cache + "/stint/images");
  const std::string home = options.environment("HOME").value_or("");
  return home.starts_with('/') ? normal_path(home + "/.cache/stint/images") : "";
}

/// An environment file's dependencies, or the lines of one of pip's files without their comments.
std::vector<std::string> entries_in(const std::string& path, std::string_view bytes, bool is_pips) {
  const expr::Value whole =
      data::parse(bytes, display_path(path), {.format = is_pips ? data::Format::lines : data::Format::yaml});
  const expr::Value* listed =
      whole.is(expr::Value::Kind::table) ? whole.as_table().find("dependencies") : &whole;
  std::vector<std::string> entries = listed == nullptr ? std::vector<std::string>() : expr::texts_in(*listed);
  for (std::string& entry : entries) entry = std::string(trim(entry.substr(0, entry.find(" #"))));
  return entries;
}

/// The FILE of pip's `-r FILE` or `-c FILE`. Empty for any other entry.
std::string_view file_included_by(std::string_view entry) {
  for (const std::string_view option : {"--requirement", "--constraint", "-r", "-c"}) {
    if (!entry.starts_with(option)) continue;
    std::string_view file = trim(entry.substr(option.size()));
    if (file.starts_with('=')) file.remove_prefix(1);
    return file.starts_with("file:") ? file.substr(5) : file;
  }
  return {};
}

bool may_be_relative_path(std::string_view entry) {
  return entry.starts_with('.') || entry.starts_with("-e") || entry.starts_with("--editable") ||
         contains(entry, " .") || contains(entry, "file:") ||
         (!contains(entry, ":") && !entry.starts_with('#') &&
          (contains(entry, "/") || entry.ends_with(".whl") || entry.ends_with(".tar.gz")));
}

}  // namespace

bool is_image_address(std::string_view container) {
  return contains(container, "://") && is_identifier(container.substr(0, container.find("://"))) &&
         !container.starts_with("instance://");
}

bool is_environment_file(std::string_view conda) {
  return contains(conda, ".") && is_one_of(to_lower(conda.substr(conda.rfind('.'))), {".yaml", ".yml"});
}

Recipes::Recipes(const workflow::Workflow& workflow, const Options& options, Files& files,
                 const ProjectPaths& project)
    : files_(files), project_(project), folder_(image_folder(workflow, options)) {}

std::string Recipes::target(std::string_view name, Hasher contents, Span span) const {
  if (folder_.empty())
    throw expr::ExprError(span, "there is no folder to keep this in, since HOME is not set",
                          "set `image_dir` in [run]");
  std::string plain(name.substr(0, longest_name));
  std::replace_if(
      plain.begin(), plain.end(), [](unsigned char c) { return std::isalnum(c) == 0 && c != '.'; }, '-');
  plain.erase(0, plain.find_first_not_of(".-"));
  // One home may serve clusters with different processors.
  utsname host{};
  ::uname(&host);
  return fmt::format("{}/{}{}{}", folder_, plain, plain.empty() ? "" : "-",
                     to_hex(contents.add(host.machine).digest()));
}

const Recipe& Recipes::of_image(const std::string& address, Span span) {
  if (const auto known = images_.find(address); known != images_.end()) return known->second;
  // A query, or what stands before an `@`, may be a secret.
  const std::string_view path = std::string_view(address).substr(0, address.find_first_of("?#"));
  const std::string_view name =
      std::ranges::count(path, '/') == 2 && contains(path, "@") ? "" : name_of(path);
  std::string file = target(name, Hasher().add(address), span) + ".sif";
  return images_[address] = {Recipe::Kind::image, address, std::move(file)};
}

bool Recipes::add_file(const std::string& path, Environment& environment, Hasher& contents) {
  auto& files = environment.recipe.files;
  if (std::any_of(files.begin(), files.end(), [&](const auto& file) { return file.first == path; }))
    return true;
  const auto stamp = files_.stamp(path);
  auto text = stamp && !stamp->is_folder ? files_.read(path, largest_environment_file) : std::nullopt;
  if (!text) return false;
  files.emplace_back(path, digest_of(*text));
  environment.stamps.push_back(stamp);
  contents.add(*text);
  for (const std::string& entry : entries_in(path, *text, files.size() > 1)) {
    if (const std::string_view included = file_included_by(entry); !included.empty()) {
      add_file(normal_path(join_path(parent_of(path), included)), environment, contents);
    } else if (may_be_relative_path(entry)) {
      contents.add(parent_of(path));  // The same words mean another package in another folder.
    }
  }
  return true;
}

const Recipe* Recipes::of_environment(const std::string& file, Span span) {
  Environment& known = environments_[file];
  bool is_current = !known.stamps.empty();
  for (std::size_t i = 0; i < known.stamps.size(); ++i)
    is_current &= files_.stamp(known.recipe.files[i].first) == known.stamps[i];
  if (is_current) return &known.recipe;

  Environment found{{Recipe::Kind::environment, normal_path(project_.absolute(file))}};
  Hasher contents;
  try {
    if (!add_file(found.recipe.source, found, contents)) return nullptr;
  } catch (const DiagnosticError&) {
    throw;
  } catch (const Error& error) {
    throw expr::ExprError(span, error.what(), error.hint());
  }
  const std::string_view name = name_of(file);
  found.recipe.target = target(name.substr(0, name.rfind('.')), contents, span);
  known = std::move(found);
  return &known.recipe;
}

}  // namespace stint::graph
