#include "indirect_inputs.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "makers.hpp"
#include "project_paths.hpp"
#include "step_order.hpp"
#include "stint/base/text.hpp"
#include "stint/graph/ids.hpp"
#include "stint/graph/made_file.hpp"
#include "stint/shell/mentions.hpp"

namespace stint::graph {
namespace {

using protocol::CacheInput;

/// The controller reads these texts, so a gather of many small files must not cost it much.
constexpr std::int64_t longest_text = std::int64_t{1} << 20U;
constexpr std::size_t most_texts = 64;
constexpr std::size_t most_with_one_stem = 32;

bool is_path_character(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || byte >= 0x80 || contains("/._-+", {&c, 1});
}

/// Empty if it has none.
std::string_view extension_of(std::string_view key) {
  const std::string_view name = name_of(key);
  const std::size_t dot = name.rfind('.');
  return dot == std::string_view::npos || dot == 0 ? std::string_view() : name.substr(dot);
}

/// Empty unless it is a small file that can be read.
std::string small_text(Files& files, const std::string& path) {
  try {
    const auto stamp = files.stamp(path);
    if (!stamp || stamp->is_folder || stamp->size == 0 || stamp->size > longest_text) return {};
    return files.read(path, longest_text).value_or("");
  } catch (const Error&) {
    return {};
  }
}

bool may_be_list(std::string_view key) {
  return is_one_of(extension_of(key), {"", ".txt", ".list", ".lst", ".fofn"});
}

bool starts_with_path(Files& files, const ProjectPaths& project, std::string_view text) {
  const std::string_view line = trim(text.substr(0, text.find('\n')));
  if (line.empty() || contains(line, {"\0", 1})) return false;
  try {
    const auto stamp = files.stamp(project.absolute(project.key_of(line)));
    return stamp && !stamp->is_folder;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

bool is_list_of_files(Files& files, const ProjectPaths& project, const std::string& key) {
  return may_be_list(key) && starts_with_path(files, project, small_text(files, project.absolute(key)));
}

IndirectInputs::Origin IndirectInputs::origin_of(const std::string& key) {
  const OutputOwner owner = output_index_.owner_of(key);
  std::optional<StepIndex> step;
  if (owner) {
    step = tasks_[owner.task].step;
  } else if (const auto made = output_around(history_, key)) {
    // Its maker may stand in a loop that has not expanded.
    step = workflow_.find_step(step_of(made->record.task));
  }
  if (!step) return Origin::outside;
  const StepIndex own = tasks_[task_].step;
  if (*step == own || order_.is_before(own, *step)) return Origin::own_or_later;
  // A `temp` output is not kept for this task.
  return order_.is_before(*step, own) && !owner.is_temp ? Origin::earlier_step : Origin::unrelated_step;
}

std::optional<FileStamp> IndirectInputs::look(const std::string& key) {
  try {
    const std::string path = project_.absolute(key);
    return files_.exists(path) ? files_.stamp(path) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void IndirectInputs::add(const std::string& key, std::string alias) {
  if (is_system_file(key, project_.root()) || is_within(key, project_.state_key()) || key.ends_with(".log"))
    return;
  if (const auto stamp = look(key); stamp && !stamp->is_folder && seen_.insert(key).second)
    found_.push_back({.path = key, .alias = std::move(alias)});
}

void IndirectInputs::add_named_in(std::string_view text) {
  std::set<std::string_view> words;
  for (const auto* begin = text.begin();
       (begin = std::find_if(begin, text.end(), is_path_character)) != text.end();) {
    const auto* end = std::find_if_not(begin, text.end(), is_path_character);
    std::string_view word(begin, end);
    // As in `-Iref/a.fa`.
    if (word.starts_with('-')) word.remove_prefix(std::min<std::size_t>(2, word.size()));
    if (word.find_first_of("./") != std::string_view::npos && !looks_like_number(word)) words.insert(word);
    begin = end;
  }
  for (const std::string_view word : words) {
    const std::string key = project_.key_of(word);
    if (!seen_.contains(key) && look(key) && origin_of(key) != Origin::own_or_later) add(key, {});
  }
}

void IndirectInputs::add_named_in_file(const std::string& key) {
  const bool is_list = may_be_list(key);
  const bool is_code =
      (shell::is_source_code(key) && !key.ends_with(".jar")) ||
      is_one_of(extension_of(key), {".yaml", ".yml", ".json", ".toml", ".ini", ".cfg", ".conf"});
  if ((!is_list && !is_code) || ++texts_read_ > most_texts) return;
  const std::string text = small_text(files_, project_.absolute(key));
  if (is_code || text.starts_with("#!") || starts_with_path(files_, project_, text)) add_named_in(text);
}

std::vector<std::string> IndirectInputs::starting_with(std::string_view stem, std::string_view ending) {
  std::string pattern;
  for (const char c : stem) (pattern += contains("*?[\\", {&c, 1}) ? "\\" : "") += c;
  try {
    return files_.glob(project_.root(), pattern.append(ending));
  } catch (const Error&) {
    return {};  // Its folder may be closed to listing.
  }
}

void IndirectInputs::add_relatives(const CacheInput& input, bool is_there) {
  // `a.bam` goes with `a.bai` and `a.bam.bai`. The word `a` may also stand for `a_1.fq`.
  const std::string_view path = input.path;
  const std::string_view extension = is_there ? extension_of(path) : "";
  std::vector<std::string> matches =
      starting_with(path.substr(0, path.size() - extension.size()), is_there ? ".*" : "[._]*");
  // The others of a series, such as `chunk.001`, are for other tasks.
  if (!extension.empty() && (looks_like_number(extension) || matches.size() > most_with_one_stem))
    matches = starting_with(path, ".*");
  for (const std::string& match : matches) {
    const std::string key = project_.key_of(match);
    if (seen_.contains(key)) continue;
    if (const Origin origin = origin_of(key); origin == Origin::outside || origin == Origin::earlier_step)
      add(key, input.alias.empty() ? "" : input.alias + '/' + std::string(name_of(key)));
  }
}

std::vector<CacheInput> IndirectInputs::find(const std::string& script, const std::vector<CacheInput>& direct,
                                             std::set<std::string> written) {
  seen_ = std::move(written);
  for (const CacheInput& input : direct) seen_.insert(input.path);
  add_named_in(script);
  for (const CacheInput& input : direct) {
    if (input.kind == CacheInput::Kind::pattern || is_system_file(input.path, project_.root())) continue;
    const auto stamp = look(input.path);
    if (stamp ? stamp->is_folder : looks_like_number(input.path)) continue;
    if (stamp) add_named_in_file(input.path);
    const bool stands_alone = shell::is_source_code(input.path) || input.path.ends_with(".sif") ||
                              is_one_of(parent_of(input.path), {"/tmp", "/var/tmp"});
    if (!stands_alone) add_relatives(input, stamp.has_value());
  }
  return std::move(found_);
}

}  // namespace stint::graph
