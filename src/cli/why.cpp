#include <fmt/core.h>

#include <deque>
#include <filesystem>
#include <map>
#include <set>
#include <utility>

#include "project.hpp"
#include "run_description.hpp"
#include "standing.hpp"
#include "stint/base/text.hpp"
#include "stint/data/read.hpp"
#include "stint/graph/ids.hpp"
#include "stint/graph/made_file.hpp"
#include "stint/graph/siblings.hpp"
#include "stint/store/provenance.hpp"
#include "terminal.hpp"

namespace stint::cli {
namespace {

using expr::Value;
using graph::FileState;
using graph::Input;

constexpr std::size_t tasks_shown = 12;
constexpr std::size_t inputs_shown = 10;
constexpr std::size_t longest_line = 300;
constexpr std::size_t longest_script = 4000;

/// A task on the way to the file.
struct Maker {
  struct File {
    std::string path;
    std::string task;  ///< Empty if none made it.
  };

  std::string task;
  std::optional<store::Production> production;
  std::vector<File> inputs;
  std::vector<std::string> variables;    ///< Inherited ones. Their values are not kept.
  std::optional<std::string> other_run;  ///< The name of the run that made it, if that is not this one.

  const graph::AsRun* as_run() const {
    return production && production->as_run ? &*production->as_run : nullptr;
  }

  std::vector<std::string> not_recorded() const {
    std::vector<std::string> what;
    if (as_run() == nullptr) what = {"script", "params", "container", "commit"};
    if (!production || !production->used) what.emplace_back("inputs");
    if (!production) what.insert(what.end(), {"host", "started_at"});
    return what;
  }
};

/// Goes from a file's maker to those of its inputs, nearest first.
class Lineage {
 public:
  Lineage(const Project& project, store::Store& store, const std::string& key, const graph::MadeFile& file)
      : project_(project) {
    runs_[project.layout().name()] = &store;
    add(project.layout().name(), key, file, {});
  }

  std::size_t waiting() const { return queue_.size(); }

  Maker next() {
    const auto [run, task, attempt] = queue_.front();
    queue_.pop_front();
    store::Store& store = *runs_.at(run);
    store::Provenance provenance(store);
    Maker maker{task, provenance.of_attempt(attempt)};
    if (run != project_.layout().name()) maker.other_run = run;
    if (!maker.production || !maker.production->used) return maker;
    for (const Input& input : *maker.production->used) {
      if (graph::is_source(input.kind)) {
        maker.inputs.push_back({input.name});
      } else if (input.kind == Input::Kind::made) {
        const auto output = graph::output_around(store, input.name);
        maker.inputs.push_back(
            {input.name, output ? add(run, output->key, output->record, attempt, input.marks) : ""});
      } else if (input.kind == Input::Kind::made_within) {
        for (const auto& inner : store.made_within(input.name, graph::most_tasks)) {
          const graph::MadeFile file = *store.made(inner.first);
          if (provenance.maker_of(file, attempt) != 0 || (file.attempt == 0 && !run.empty()))
            maker.inputs.push_back({inner.first, add(run, inner.first, file, attempt)});
        }
      } else if (input.kind != Input::Kind::environment && input.marks != 0) {
        maker.variables.push_back(input.name);
      }
    }
    return maker;
  }

 private:
  struct Origin {
    std::string run;  ///< Its name.
    std::string task;
    std::int64_t attempt = 0;
    auto operator<=>(const Origin&) const = default;
  };

  /// `version` is that of its maker, as the reader saw it.
  std::string add(const std::string& run, const std::string& key, const graph::MadeFile& file,
                  std::optional<std::int64_t> reader, std::optional<Digest> version = {}) {
    store::Store& store = *runs_.at(run);
    Origin origin{run, file.task, store::Provenance(store).maker_of(file, reader)};
    if (const auto success = file.attempt == 0 ? store.completion(file.task) : std::nullopt)
      origin = in_other_run(key, file.task, version.value_or(success->version)).value_or(origin);
    if (seen_.insert(origin).second) queue_.push_back(origin);
    return file.task;
  }

  /// For an output that runs share.
  std::optional<Origin> in_other_run(const std::string& key, const std::string& task, Digest version) {
    if (!std::exchange(has_opened_others_, true)) open_other_runs();
    for (const auto& [name, store] : runs_) {
      const auto file = store->made(key);
      const auto success = store->completion(task);
      if (file && file->attempt != 0 && success && success->version == version)
        return Origin{name, task, file->attempt};
    }
    return std::nullopt;
  }

  void open_other_runs() {
    std::vector<std::string> names = project_.run_names();
    names.emplace_back();
    for (const std::string& name : names) {
      auto store =
          runs_.contains(name) ? nullptr : store::Store::open_snapshot(project_.layout().named(name));
      if (store) runs_[name] = opened_.emplace_back(std::move(store)).get();
    }
  }

  const Project& project_;
  std::map<std::string, store::Store*> runs_;
  std::vector<std::unique_ptr<store::Store>> opened_;
  bool has_opened_others_ = false;
  std::deque<Origin> queue_;
  std::set<Origin> seen_;
};

Value list_of(const std::vector<std::string>& texts) {
  expr::List items;
  for (const std::string& text : texts) items.push_back(Value::text(text));
  return Value::list(std::move(items));
}

/// Most attempts have the same one, and it may be long.
class Descriptions {
 public:
  const RunDescription& of(const graph::AsRun& as_run) {
    const auto [known, is_new] = known_.try_emplace(as_run.run);
    if (is_new) known->second = read_description(as_run);
    return known->second;
  }

 private:
  std::map<std::string, RunDescription> known_;
};

Value maker_json(const Maker& maker, Descriptions& descriptions) {
  const graph::AsRun* recorded = maker.as_run();
  const graph::AsRun as_run = recorded != nullptr ? *recorded : graph::AsRun();
  const RunDescription& run = descriptions.of(as_run);
  const store::Production production = maker.production.value_or(store::Production());
  const protocol::Measurement& measured = production.attempt.measurement;
  expr::List inputs;
  for (const Maker::File& file : maker.inputs)
    inputs.push_back(object({{"path", Value::text(file.path)}, {"task", text_or_null(file.task)}}));
  expr::Table env;
  for (const auto& [name, value] : as_run.env) env.set(name, Value::text(value));
  return object({{"id", Value::text(maker.task)},
                 {"script", recorded != nullptr ? Value::text(join(as_run.script, "")) : Value()},
                 {"params", run.params},
                 {"inputs", production.used ? Value::list(std::move(inputs)) : Value()},
                 {"env", recorded != nullptr ? Value::table(std::move(env)) : Value()},
                 {"modules", recorded != nullptr ? list_of(as_run.modules) : Value()},
                 {"conda", text_or_null(as_run.conda)},
                 {"container", text_or_null(as_run.container)},
                 {"commit", text_or_null(run.commit)},
                 {"has_changes", run.commit.empty() ? Value() : Value::boolean(run.has_changes)},
                 {"run", maker.production ? number(production.run) : Value()},
                 {"host", text_or_null(production.attempt.host)},
                 {"job_id", text_or_null(production.attempt.job_id)},
                 {"started_at", measured.started_at > 0 ? number(measured.started_at) : Value()},
                 {"wall_s", maker.production ? number(measured.wall.count()) : Value()},
                 {"restored", Value::boolean(production.attempt.is_restored)},
                 {"not_recorded", list_of(maker.not_recorded())}});
}

class Printer {
 public:
  explicit Printer(bool is_verbose) : is_verbose_(is_verbose) {}

  std::string describe(const Maker& maker) {
    text_ = paint(Style::bold, maker.task) + "\n";
    if (maker.other_run) add("Shared by", graph::describe_run(*maker.other_run));
    if (maker.production) add_attempt(*maker.production);
    if (maker.as_run() != nullptr) add_surroundings(*maker.as_run());
    add("Variables", join(maker.variables, ", "));
    for (std::size_t i = 0; i < maker.inputs.size() && (is_verbose_ || i < inputs_shown); ++i) {
      const Maker::File& file = maker.inputs[i];
      add(i == 0 ? "Inputs" : "",
          file.task.empty() ? file.path : fmt::format("{}, from {}", file.path, file.task));
    }
    if (!is_verbose_ && maker.inputs.size() > inputs_shown)
      add("", fmt::format("and {} more", maker.inputs.size() - inputs_shown));
    add("Not recorded", join(maker.not_recorded(), ", "));
    if (maker.as_run() == nullptr) return text_;
    std::string script = join(maker.as_run()->script, "");
    if (!is_verbose_ && script.size() > longest_script)
      script = script.substr(0, longest_script) + "...; -v shows the rest";
    return text_ + "  Script\n" + indent(script, "    ");
  }

 private:
  void add(std::string_view label, const std::string& value) {
    if (!value.empty())
      text_ +=
          fmt::format("  {:<13}{}\n", label, printable(value, is_verbose_ ? value.size() * 4 : longest_line));
  }

  void add_attempt(const store::Production& production) {
    const controller::Attempt& attempt = production.attempt;
    add(attempt.is_restored ? "Restored" : "Ran",
        fmt::format(
            "{}{}{}{}, in run {}", format_date(attempt.measurement.started_at),
            attempt.is_restored ? " from the cache" : " for " + format_duration(attempt.measurement.wall),
            attempt.host.empty() ? "" : " on " + attempt.host,
            attempt.job_id.empty() ? "" : ", as job " + attempt.job_id, production.run));
  }

  void add_surroundings(const graph::AsRun& as_run) {
    const RunDescription& run = descriptions_.of(as_run);
    add("Commit", run.commit + (run.has_changes && !run.commit.empty() ? ", with uncommitted changes" : ""));
    std::vector<std::string> params;
    for (const auto& [name, value] :
         run.params.is(Value::Kind::table) ? run.params.as_table() : expr::Table())
      params.push_back(name + "=" + data::to_json(value));
    // They are mostly the same all the way.
    if (const std::string line = join(params, " "); line != std::exchange(last_params_, line))
      add("Parameters", line);
    add("Container", as_run.container);
    add("Conda", as_run.conda);
    add("Modules", join(as_run.modules, " "));
    for (const auto& [name, value] : as_run.env) add("Env", name + "=" + value);
  }

  bool is_verbose_;
  Descriptions descriptions_;
  std::string last_params_;
  std::string text_;
};

struct Verdict {
  std::string_view name;
  std::string words;
};

Verdict verdict_on(const Project& project, store::Store& store, const graph::OutputAround& output,
                   const std::string& key) {
  const graph::MadeFile& record = output.record;
  graph::Disk disk(graph::Disk::Access::read_only);
  switch (graph::state_of(project.folder(), disk, store, output, key)) {
    case FileState::gone:
      return {"gone", fmt::format("is gone; it was {} output of `{}`",
                                  record.deleted == graph::MadeFile::Deleted::as_temp ? "a temp" : "an",
                                  record.task)};
    case FileState::added:
      return {"changed",
              fmt::format("was put in the folder that `{}` made, by a later task or by hand", record.task)};
    case FileState::changed:
      return {"changed", fmt::format("has been changed since `{}` made it", record.task)};
    case FileState::as_made: break;
  }
  if (record.origin == graph::MadeFile::Origin::unfinished)
    return {"unfinished", fmt::format("is from an attempt of `{}` that did not succeed", record.task)};
  if (const std::string changer = store::Provenance(store).changer_of(key); !changer.empty())
    return {"changed",
            fmt::format("was made by `{}`, and then changed while `{}` used it", record.task, changer)};
  if (record.origin == graph::MadeFile::Origin::user && record.attempt == 0)
    return {"accepted",
            fmt::format("was accepted as the output of `{}`, and is as it was then", record.task)};
  return {"as_made", fmt::format("is as `{}` made it", record.task)};
}

/// The path may lead through links that the workflow does not use, or the other way round.
std::string key_of(const Project& project, store::Store& store, const std::string& typed) {
  const std::string plain = graph::path_key(project.folder(), absolute_path(typed));
  if (graph::output_around(store, plain)) return plain;
  std::error_code ignored;
  const std::string real =
      graph::path_key(std::filesystem::weakly_canonical(project.folder(), ignored).native(),
                      std::filesystem::weakly_canonical(absolute_path(typed), ignored).native());
  return graph::output_around(store, real) ? real : plain;
}

int why(const Invocation& invocation) {
  const Project project = Project::of_a_run(invocation);
  const auto store = project.require_latest();
  const std::string& typed = invocation.arguments.front();
  const std::string key = key_of(project, *store, typed);
  const auto output = graph::output_around(*store, key);
  if (!output) {
    const auto inside = store->made_within(key, 1);
    throw Error(
        fmt::format("no task has made `{}`", printable(typed)),
        !inside.empty() ? fmt::format("it holds outputs, such as `{}`", printable(inside.front().first))
        : !store::Archive(*store).task_ids(graph::normal_selector(typed), 1).empty()
            ? fmt::format("for a task, use `{} {}`", project.command_line("explain"), shell_quote(typed))
            : "stint knows the files that steps declare in `outputs`");
  }
  const Verdict verdict = verdict_on(project, *store, *output, key);

  Lineage lineage(project, *store, output->key, output->record);
  if (invocation.has("--json")) {
    Descriptions descriptions;
    expr::List tasks;
    while (lineage.waiting() > 0) tasks.push_back(maker_json(lineage.next(), descriptions));
    print_json(object({{"file", Value::text(key)},
                       {"state", Value::text(std::string(verdict.name))},
                       {"tasks", Value::list(std::move(tasks))}}));
  } else {
    const bool is_verbose = invocation.has("--verbose");
    print(fmt::format("`{}` {}.\n", printable(typed), verdict.words));
    Printer printer(is_verbose);
    for (std::size_t shown = 0; lineage.waiting() > 0 && (is_verbose || shown < tasks_shown); ++shown)
      print("\n" + printer.describe(lineage.next()));
    if (lineage.waiting() > 0)
      print(fmt::format("\nAt least {} more lead to it; -v shows them all.\n", lineage.waiting()));
  }
  return is_one_of(verdict.name, {"as_made", "accepted"}) ? exit_done : exit_failed;
}

}  // namespace

Command why_command() {
  return {"why",
          "Show which task made a file, how, and from what",
          why,
          {"FILE", "An output, or a file in one", 1, 1},
          {json_option()}};
}

}  // namespace stint::cli
