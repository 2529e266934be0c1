#include <fmt/core.h>

#include <algorithm>

#include "rereading.hpp"
#include "stages.hpp"
#include "stint/base/files.hpp"
#include "stint/base/text.hpp"
#include "stint/data/read.hpp"

namespace stint::workflow {
namespace {

constexpr std::size_t most_steps = 10'000;

/// The [defaults] that a part's steps see, the strongest first, after a place for the step's own table.
std::vector<KeyTable> defaults_of(const Part& part, const SettingFiles& files, Findings& findings) {
  std::vector<const Document*> documents;
  for (const Part* inner = &part; inner->user != nullptr; inner = inner->user)
    documents.push_back(inner->document);
  documents.insert(documents.end(), files.files.begin(), files.files.end());
  std::vector<KeyTable> tables(1);
  for (const Document* file : documents) {
    if (const auto* defaults = findings.table(*file, file->root, "defaults"))
      tables.push_back({file, defaults, part.user != nullptr && file != part.document});
  }
  return tables;
}

void check_keys(const Part& part, Findings& findings) {
  if (part.document == nullptr) return;
  if (part.user != nullptr) {
    refuse_unknown_tables(*part.document, Table::Files::workflow, findings);
    check_tables(*part.document, Table::Files::any, findings);
  }
  check_tables(*part.document, Table::Files::workflow, findings);
}

void read_steps(Workflow& workflow, const Parts& parts, const SettingFiles& files, Findings& findings) {
  std::vector<std::pair<const Part*, const data::TomlNode*>> found;
  for_each_step_table(parts.front(), findings, [&](const Part& part, const data::TomlNode& step) {
    found.emplace_back(&part, &step);
  });
  if (found.empty()) {
    findings.stop_on_errors();
    return findings.error(parts.front().document->place({}), "this workflow has no steps",
                          "add `[steps.hello]` and `run = \"echo hello\"`");
  }
  if (found.size() > most_steps) {
    const auto [part, step] = found[most_steps];
    return findings.error(part->document->place(step->key_span),
                          fmt::format("a workflow may have at most {} steps", most_steps),
                          "use `foreach` for steps that are alike");
  }
  for (const auto& [part, step] : found) {
    std::vector<KeyTable> tables = defaults_of(*part, files, findings);
    tables.front() = {part->document, step};
    workflow.steps.push_back(read_step(tables, workflow.settings, findings));
    workflow.steps.back().name.insert(0, part->prefix);
  }
}

/// Puts `params_file` before the command line's overrides.
std::vector<Override> with_params_file(Workflow& workflow, const SettingFiles& files,
                                       std::vector<Override> overrides, Findings& findings) {
  if (workflow.settings.params_file.empty()) return overrides;
  const std::string path = normal_path(join_path(workflow.folder, workflow.settings.params_file));
  try {
    auto bytes = reread_file(path, data::largest_file);
    if (!bytes) {
      throw Error(fmt::format("the parameter file `{}` does not exist", printable(display_path(path))),
                  "its path starts from the project's folder, which `--workdir` names");
    }
    overrides.insert(overrides.begin(), {display_path(path), std::move(*bytes)});
    workflow.files.push_back(path);
  } catch (const Error& error) {
    for (const Document* file : files.files) {
      const data::TomlNode* run = file->root.find("run");
      const data::TomlNode* key = run == nullptr ? nullptr : run->find("params_file");
      if (key == nullptr) continue;
      findings.error(file->place(key->span), error.what(), error.hint());
      break;
    }
  }
  return overrides;
}

void check_pools(const Workflow& workflow, const Document& document, const SettingFiles& files,
                 Findings& findings) {
  std::vector<std::string> pools;
  for (const auto& limit : workflow.settings.limits) {
    if (!is_built_in_limit(limit.first)) pools.push_back(limit.first);
  }
  const std::vector<std::string> built_in = table_named("limits").key_names();
  std::vector<std::string> expected = built_in;
  for (const Step& step : workflow.steps) {
    for (const Let& use : step.uses) {
      expected.push_back(use.name);
      if (std::find(pools.begin(), pools.end(), use.name) != pools.end()) continue;
      findings.error(use.name_span, fmt::format("there is no pool `{}`", printable(use.name)),
                     is_built_in_limit(use.name) ? "this limit counts each task's request by itself"
                     : nearest(use.name, pools).empty()
                         ? fmt::format("add `{} = N` to [limits]", printable(use.name))
                         : suggest(use.name, pools, ""));
    }
  }
  for (const Document* file : files.files) {
    const data::TomlNode* limits = findings.table(*file, file->root, "limits");
    if (limits == nullptr) continue;
    for (const data::TomlNode& limit : limits->children) {
      if (std::find(expected.begin(), expected.end(), limit.key) != expected.end()) continue;
      const Span place = file->place(limit.key_span);
      const std::string message = fmt::format("no step uses the pool `{}`", printable(limit.key));
      // A configuration file's pools may be for other workflows, so there we warn only of a misspelt limit.
      if (file == &document) {
        findings.error(
            place, message,
            suggest(limit.key, expected, "draw on it with `uses`, or remove it; the limits in use are"));
      } else if (!nearest(limit.key, built_in).empty()) {
        findings.warn(place, message, suggest(limit.key, built_in, ""));
      }
    }
  }
}

void check_steps_without_script(const Workflow& workflow, Findings& findings) {
  for (const Step& step : workflow.steps) {
    if (step.run || (step.outputs.entries.empty() && !step.result)) continue;
    findings.error(step.name_span, fmt::format("step `{}` has outputs, but no `run` to make them", step.name),
                   "add `run`, or name a file that exists in `let`");
  }
}

}  // namespace

std::size_t amount_position(std::string_view key) {
  const std::vector<AmountKey>& keys = amount_keys();
  return static_cast<std::size_t>(
      std::find_if(keys.begin(), keys.end(), [&](const AmountKey& one) { return one.name == key; }) -
      keys.begin());
}

const expr::Template& Step::choice(std::string_view key) const {
  std::size_t position = 0;
  while (choice_keys().at(position).name != key) ++position;
  return choices[position];
}

std::optional<StepIndex> Workflow::find_step(std::string_view name) const {
  const auto found =
      std::find_if(steps.begin(), steps.end(), [&](const Step& step) { return step.name == name; });
  return found == steps.end() ? std::nullopt : std::optional(static_cast<StepIndex>(found - steps.begin()));
}

std::vector<std::string> Workflow::step_names() const {
  std::vector<std::string> names;
  for (const Step& step : steps) names.push_back(step.name);
  return names;
}

std::unique_ptr<const Workflow> load(const LoadOptions& options) {
  auto workflow = std::make_unique<Workflow>();
  const std::string path = absolute_path(options.path);
  workflow->folder = options.folder.empty() ? parent_of(path) : options.folder;
  Findings findings(workflow->sources);
  const Document* document =
      options.text ? &workflow->sources.add(options.path, *options.text) : workflow->sources.add_file(path);
  if (document == nullptr) {
    throw Error(fmt::format("there is no workflow file `{}`", display_path(path)),
                "name one with `-f FILE`, or start one with `stint init`; `stint each` needs none");
  }
  refuse_unknown_tables(*document, Table::Files::workflow, findings);
  const SettingFiles files =
      options.text && !options.params
          ? SettingFiles{{document}}
          : find_setting_files(workflow->sources, document, options.config_file, findings);
  workflow->settings = resolve_settings(options.flags, files, findings);
  check_variables(findings);

  const Parts parts = read_parts(workflow->sources, *document, path, findings);
  for (const Part& part : parts) check_keys(part, findings);
  // Without a part's file, each use of its steps would be one more error.
  if (std::any_of(parts.begin(), parts.end(), [](const Part& part) { return part.document == nullptr; }))
    findings.stop_on_errors();
  add_pools_of_parts(parts, workflow->settings.limits, findings);
  SettingFiles with_parts = files;
  for (const Part& part : parts) {
    if (std::find(workflow->files.begin(), workflow->files.end(), part.path) == workflow->files.end())
      workflow->files.push_back(part.path);
    if (part.user != nullptr) with_parts.files.push_back(part.document);
  }

  const data::TomlNode* params = findings.table(*document, document->root, "params");
  const expr::Table declared =
      params == nullptr ? options.params.value_or(expr::Table()) : params->to_value().as_table();
  // A configuration's `params_file` is not meant for a list of commands, whose parameters are its items.
  const std::vector<Override> overrides =
      options.params ? options.overrides : with_params_file(*workflow, files, options.overrides, findings);
  workflow->params = apply_overrides(declared, overrides);
  read_steps(*workflow, parts, files, findings);
  read_workers(*workflow, with_parts, findings);

  bind_names(*workflow, parts, findings);
  refuse_foreign_syntax(*workflow, findings);
  check_pools(*workflow, *document, files, findings);
  const bool has_no_cycle = link_steps(*workflow, findings);
  if (has_no_cycle) check_units(*workflow, findings);
  // An expression that could not be parsed may be the one that uses a parameter.
  findings.stop_on_errors();
  if (!options.may_have_unused_overrides) check_overrides(*workflow, declared, overrides, findings);
  check_steps_without_script(*workflow, findings);
  findings.stop_on_errors();
  workflow->warnings = findings.warnings();
  return workflow;
}

Settings load_settings(const LoadOptions& options) {
  Sources sources;
  Findings findings(sources);
  const Document* document = sources.add_file(absolute_path(options.path));
  Settings settings = resolve_settings(
      options.flags, find_setting_files(sources, document, options.config_file, findings), findings);
  findings.stop_on_errors();
  return settings;
}

}  // namespace stint::workflow
