// Every table and key of stint.toml and the configuration files. A new key is one row here. Afterwards,
// `cmake --build build --target manual` writes it into docs/.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "rows.hpp"
#include "setting_reader.hpp"
#include "step_reader.hpp"
#include "stint/base/text.hpp"
#include "worker_reader.hpp"

namespace stint::workflow {
namespace {

using expr::Value;
using StepReader = Reader<ReadItem<Step>>;
using SettingReader = Reader<ReadSetting>;

namespace type {

ValueType or_list(const ValueType& one) {
  return {one.words + " or list",
          fmt::format(R"({{"anyOf": [{0}, {{"type": "array", "items": {0}}}]}})", one.schema)};
}
ValueType either(std::string words, const ValueType& a, const ValueType& b) {
  return {std::move(words), fmt::format(R"({{"anyOf": [{}, {}]}})", a.schema, b.schema)};
}
ValueType table_of(const ValueType& one) {
  return {.words = fmt::format("table of {}s", one.words),
          .schema = fmt::format(R"({{"type": "object", "additionalProperties": {}}})", one.schema),
          .is_merged = true};
}
ValueType one_of(const std::vector<std::string>& choices) {
  return {.words = fmt::format("`{}`", join(choices, "`, `")),
          .schema = fmt::format(R"({{"enum": ["{}"]}})", join(choices, R"(", ")")),
          .choices = choices};
}
ValueType scalar(std::string words) {
  return {std::move(words), R"({"type": ["string", "number", "boolean"]})"};
}
ValueType count(int least, std::string words = "number") {
  return {std::move(words), fmt::format(R"({{"type": ["integer", "string"], "minimum": {}}})", least)};
}
ValueType quantity(std::string words, std::string_view unit = "") {
  return {std::move(words), R"({"type": ["number", "string"], "minimum": 0})", unit};
}
ValueType text(std::string words = "text") { return {std::move(words), R"({"type": "string"})"}; }
ValueType any(std::string words) { return {std::move(words), "{}"}; }
ValueType boolean() { return {"boolean", R"({"type": "boolean"})"}; }

}  // namespace type

// Readers for a field of a step.

StepReader expression(std::optional<expr::Node> Step::*field) {
  return {type::scalar("expression"), [=](const Item& item, Step& step) { step.*field = item.expression(); }};
}
StepReader number_expression(std::optional<expr::Node> Step::*field) {
  return {type::scalar("expression"),
          [=](const Item& item, Step& step) { step.*field = item.amount(Value::Kind::number); }};
}
template <class Field>
StepReader one_template(Field Step::*field) {
  return {type::scalar("template"), [=](const Item& item, Step& step) { step.*field = item.as_template(); }};
}
StepReader templates(std::vector<expr::Template> Step::*field) {
  return {type::or_list(type::scalar("template")),
          [=](const Item& item, Step& step) { step.*field = item.templates(); }};
}
StepReader paths(Paths Step::*field) {
  const ValueType some = type::or_list(type::scalar("template"));
  return {type::either("template, list or table", some, type::table_of(some)),
          [=](const Item& item, Step& step) { step.*field = read_paths(item); }};
}
StepReader count(int Step::*field) {
  return {type::count(0), [=](const Item& item, Step& step) { step.*field = item.whole_number(0); }};
}
StepReader boolean(bool Step::*field) {
  return {type::boolean(), [=](const Item& item, Step& step) { step.*field = item.boolean(); }};
}

// Readers for a setting.

SettingReader duration(Duration Settings::*field, bool may_be_zero = false) {
  return {type::quantity("time", "s"),
          [=](const Value& value, Settings& to) { return read_duration(value, to.*field, may_be_zero); }};
}
SettingReader boolean(bool Settings::*field) {
  return {type::boolean(), [=](const Value& value, Settings& to) { return read_switch(value, to.*field); }};
}
SettingReader text(std::string Settings::*field) {
  return {type::text(), [=](const Value& value, Settings& to) { return read_text(value, to.*field); }};
}
SettingReader limit(std::string_view name, ValueType type) {
  return {std::move(type),
          [=](const Value& value, Settings& to) { return read_limit(value, name, to.limits); }};
}
SettingReader budget(std::optional<int> SiteBudget::*field) {
  return {type::count(1),
          [=](const Value& value, Settings& to) { return read_budget(value, to.site.*field); }};
}

Rows<Step> work_rows() {
  Rows<Step> rows{
      {"run",
       {type::text("template"), read_script},
       "The [shell script](workflow.md#how-a-task-runs). A step without one only computes its `let`s, and "
       "submits nothing."},
      {"foreach",
       {type::or_list(type::text("clause")), read_loops},
       "`NAME in LIST`, with an optional `by LABEL`. There is one task for each combination of the "
       "[loops](workflow.md#loops)."},
      {"let",
       {type::table_of(type::any("expression")),
        [](const Item& entry, Step& step) { step.lets.push_back(read_let(entry)); }},
       "Named values, worked out when used. Later steps see them as fields."},
      {"when", expression(&Step::when), "If it is false, the task is skipped."},
      {"require",
       {type::table_of(type::scalar("expression")),
        [](const Item& entry, Step& step) { step.requirements.push_back(read_named_expression(entry)); }},
       "[Conditions](workflow.md#requirements), each named by a sentence. If one is false, the task fails."},
      {"after",
       {type::or_list(type::text("step, selector")), read_after},
       "Tasks to wait for without using their values."},
      {"inputs", paths(&Step::inputs),
       "Files or folders that the task reads. A missing one fails the task, and a changed one reruns it."},
      {"outputs", paths(&Step::outputs),
       "Files or folders that the task makes. Their parent folders are created, and a missing one fails the "
       "task."},
      {"temp",
       {type::either("output names, or `true` for all", type::boolean(), type::or_list(type::text())),
        read_temp},
       "Outputs to delete once every task that uses them is done."},
      {"cache", boolean(&Step::cache),
       "Promises that the step makes nothing but its outputs and result, from nothing but its script, "
       "environment "
       "and inputs. A rerun that gives the same bytes then reruns nothing else, and results can be "
       "[shared](cache.md)."},
      {"result", one_template(&Step::result),
       "A result file that the program writes anyway. It counts as an output. By default stint chooses a "
       "file, which `task.result` names."},
  };
  for (Key& key : rows) key.stays_in_file = true;
  return rows;
}

Rows<Step> software_rows() {
  return {
      {"env",
       {type::table_of(type::scalar("template")), read_variable},
       "Environment variables. They are set before `modules` and `conda`, which may change them."},
      {"modules", templates(&Step::modules), "Modules to load with Lmod or Environment Modules."},
      {"container", one_template(&Step::container),
       "An Apptainer image to [run the script in](workflow.md#modules-containers-and-conda): a file, or an "
       "address such as `docker://...`, "
       "which is [pulled once](software.md)."},
      {"conda", one_template(&Step::conda),
       "A conda environment's name, or with a `/`, its folder. A `.yaml` or `.yml` file is [built "
       "once](software.md)."},
  };
}

/// The field's type says whether the key takes a size, a duration or a count, and so how it is rounded.
template <class Owner, class Field>
AmountKey amount(std::string_view name, Field Owner::*field, std::string_view help) {
  constexpr bool is_size = std::is_same_v<Field, std::optional<Mebibytes>>;
  constexpr bool is_time = std::is_same_v<Field, std::optional<std::chrono::minutes>>;
  const auto store = [=](Resources& resources, double given) {
    Field& stored = std::get<Owner&>(std::tie(resources, resources.request)).*field;
    if constexpr (is_size) {
      stored = Mebibytes::at_least(given);
    } else if constexpr (is_time) {
      stored = minutes_at_least(Duration(given));
    } else {
      stored = static_cast<int>(round_up(given));
    }
  };
  return {name,
          is_size   ? Value::Kind::size
          : is_time ? Value::Kind::duration
                    : Value::Kind::number,
          store, help};
}

void store_gpus(Resources& resources, double given) {
  resources.request.gpus = given > 0 ? std::max(1, static_cast<int>(round_up(given))) : 0;
  resources.gpu_fraction = given < 1 ? given : 0;
}

}  // namespace

const std::vector<AmountKey>& amount_keys() {
  static const std::vector<AmountKey> keys{
      amount("cpus", &Request::cpus, "CPUs for the task, or for each of its `ntasks`."),
      {"gpus", Value::Kind::number, store_gpus,
       "GPUs on each node. A fraction, such as `0.25`, is a [share](gpus.md#sharing-a-gpu) of one."},
      amount("nodes", &Request::nodes, "Nodes for the task."),
      amount("ntasks", &Request::ntasks, "Slurm tasks, such as MPI ranks."),
      amount("ntasks_per_node", &Request::ntasks_per_node, "Slurm tasks on each node."),
      amount(
          "mem", &Request::mem,
          "Memory on each node: a size such as `4G`, a number of MiB, or an [expression](sizing.md) such as "
          "`learn(8G, prepare.rows)`."),
      amount("time", &Request::time,
             "The time limit: a duration such as `2h` or `1:30:00`, or a number of minutes."),
      amount("gpu_mem", &Resources::gpu_mem,
             "The memory that the task needs on each GPU, which may be [learned](gpus.md#gpu-memory). stint "
             "picks the type of GPU."),
      amount("max_mem", &Resources::max_mem,
             "The most that `mem` may [grow](sizing.md#growth-after-a-kill) to after an out-of-memory kill."),
      amount("max_time", &Resources::max_time, "The most that `time` may grow to after a time-out."),
  };
  return keys;
}

const std::vector<ChoiceKey>& choice_keys() {
  static const std::vector<ChoiceKey> keys{
      {"gres", &Request::gres, "Generic resources, as for sbatch. A GPU counts as `gpus` and `gpu_type`."},
      {"gpu_type", &Request::gpu_type, "The type of GPU, as Slurm names it."},
      {"account", &Request::account, "The account to charge.", "SBATCH_ACCOUNT"},
      {"partition", &Request::partition,
       "The partition to run in. With `\"auto\"`, stint [chooses one](sizing.md#partitions).",
       "SBATCH_PARTITION"},
      {"qos", &Request::qos, "The quality of service.", "SBATCH_QOS"},
      {"constraint", &Request::constraint, "Features that the nodes must have, as for sbatch."},
  };
  return keys;
}

namespace {

Rows<Step> request_rows() {
  Rows<Step> rows;
  for (std::size_t i = 0; i < amount_keys().size(); ++i) {
    const AmountKey& key = amount_keys()[i];
    const auto read = [i, &key](const Item& item, Step& step) { step.amounts[i] = item.amount(key.kind); };
    rows.push_back({key.name, {type::scalar("expression"), read}, key.help});
  }
  for (std::size_t i = 0; i < choice_keys().size(); ++i) {
    const ChoiceKey& key = choice_keys()[i];
    const auto read = [i](const Item& item, Step& step) { step.choices[i] = item.as_template(); };
    const KeyOptions options{.flag = "NAME", .other_variable = key.variable};
    rows.push_back({key.name,
                    {type::scalar("template"), read},
                    key.help,
                    key.variable.empty() ? KeyOptions() : options});
  }
  return rows;
}

Rows<Step> policy_rows() {
  return {
      {"sbatch_args", templates(&Step::sbatch_args),
       "More arguments for sbatch, one in each string, as in `\"--exclude=n7\"`. Options that stint needs "
       "itself, such as `--array`, `--output` and `--job-name`, are refused."},
      {"max_parallel", number_expression(&Step::max_parallel),
       "The most tasks of this step that run at once. The expression sees no loop variable."},
      {"uses",
       {type::table_of(type::scalar("expression")), read_use},
       "What each task draws from the [pools](settings.md#limits-on-a-run) in `[limits]`, as in "
       "`{ licence = 1 }`."},
      {"retries", count(&Step::retries), "More attempts after the script fails.", {.fallback = "0"}},
      {"max_failures",
       count(&Step::max_failures),
       "Up to this many failed tasks count as skipped for later steps, and the run exits 0. The next run "
       "tries "
       "them again. The run still fails if the step's expressions fail for every task.",
       {.fallback = "0"}},
      {"resume",
       count(&Step::resume),
       "More attempts, with outputs kept, after a time-out or exit status 75. It is for programs that "
       "[checkpoint](sizing.md#checkpoints).",
       {.fallback = "0"}},
      {"priority", number_expression(&Step::priority),
       "Where tasks must wait for room, those with a higher number [start first](workers.md#order). The "
       "default is 0."},
      {"workers",
       {type::text("name"), read_workers_name},
       "Runs many tasks side by side in a few jobs: `auto`, the name of a `[workers.NAME]` table, or `off` "
       "for a job for each task. See [workers](workers.md).",
       {.fallback = "off", .flag = "NAME"}},
      {"pack",
       {type::count(1, "number or `\"auto\"`"), read_pack},
       "How many [short tasks](sizing.md#short-tasks) share one job, one after the other."},
      {"share_gpu", boolean(&Step::share_gpu),
       "Lets a worker put several tasks [on one GPU](gpus.md#sharing-a-gpu) while their `gpu_mem` fits."},
      {"reuse", boolean(&Step::reuse), "Lets the task run in a job whose earlier task has just ended."},
      {"local", boolean(&Step::local), "Runs the task beside the controller, with no job."},
  };
}

SettingRows slurm_rows() {
  return {
      {"queue_check_interval",
       duration(&Settings::queue_check_interval),
       "The time between polls of squeue. Jobs report their own end, so this delays only the news of a job "
       "that died.",
       {.fallback = "30s", .flag = "TIME", .other_variable = "SLURM_QUEUE_CHECK_INTERVAL"}},
      {"min_queue_check_interval",
       duration(&Settings::min_queue_check_interval, true),
       "The least `queue_check_interval` that anyone may use. Only the site's file sets it.",
       {.fallback = "1s", .is_for_site = true}},
      {"submit_rate",
       {type::quantity("number"), read_submit_rate},
       "The most sbatch calls a second, after a burst of 20.",
       {.fallback = "2", .flag = "N"}},
      {"command_timeout",
       duration(&Settings::command_timeout),
       "The longest wait for one Slurm command.",
       {.fallback = "150s", .flag = "TIME"}},
      {"file_wait",
       duration(&Settings::file_wait, true),
       "The longest wait for a file that shows up late on a shared filesystem.",
       {.fallback = "90s", .flag = "TIME"}},
      {"use_mem_per_cpu",
       boolean(&Settings::use_mem_per_cpu),
       "Request the same total memory with `--mem-per-cpu`, for sites that refuse `--mem`.",
       {.fallback = "false", .flag = ""}},
      {"partitions",
       {type::or_list(type::text("`a,b`")), read_partitions},
       "The candidates for `partition = \"auto\"`. By default, they are all that you may use and that are "
       "not preemptible.",
       {.flag = "A,B"}},
      {"gpu_memory",
       {type::table_of(type::quantity("size")), read_gpu_memory},
       "The memory of each type of GPU, for `gpu_mem`, as in `{ a100 = \"40G\" }`. It has no flag or "
       "variable."},
  };
}

SettingRows run_rows() {
  return {
      {"executor",
       {type::one_of({"slurm", "local", "allocation", "auto"}), read_executor},
       "Where tasks run: `slurm`, `local`, `allocation` for the job that stint itself runs in, or `auto` for "
       "Slurm where sbatch is on `PATH`. If Slurm is down, "
       "stint waits for it.",
       {.fallback = "auto", .flag = "NAME"}},
      {"fail_fast",
       boolean(&Settings::fail_fast),
       "After a failure, submit no more and let running jobs end.",
       {.fallback = "false", .flag = ""}},
      {"cache_dir",
       {type::text("folder"), read_cache_dir},
       "A store for the results of `cache` steps, which [projects can share](cache.md). A relative path "
       "starts from the "
       "workflow's folder.",
       {.flag = "DIR"}},
      {"missing",
       {type::one_of({"remake", "keep"}), read_missing},
       "What becomes of a finished task whose files are gone. With `keep`, a [purged output or an archived "
       "input](lifecycle.md#purge) matters only when a task that must run needs it.",
       {.fallback = "remake", .flag = "RULE"}},
      {"temp_space",
       {type::text("size"), read_temp_space},
       "The most that `temp` outputs may take on disk at once. See [staying within a "
       "quota](lifecycle.md#stay-within-a-quota).",
       {.flag = "SIZE"}},
      {"on_exit",
       text(&Settings::on_exit),
       "A command to run at the end, with the summary on its standard input. It runs in the project's "
       "folder, with the exit status in `$STINT_EXIT_STATUS`.",
       {.flag = "COMMAND"}},
      {"image_dir",
       {type::text("path"), [](const Value& value, Settings& to) { return read_path(value, to.image_dir); }},
       "Where [pulled images and built conda environments](software.md#the-folder) are kept. Compute nodes "
       "must see it. A relative path starts from the project's folder. The default is `stint/images` in "
       "`$XDG_CACHE_HOME` or `~/.cache`.",
       {.flag = "DIR"}},
      {"params_file",
       {type::text("path"),
        [](const Value& value, Settings& to) { return read_path(value, to.params_file); }},
       "A [file of parameters](parts.md#one-pipeline-for-many-projects) that every run reads, as with "
       "`--params`. It has "
       "no flag or variable."},
  };
}

SettingRows limit_rows() {
  return {
      {"jobs",
       limit("jobs", type::count(1)),
       "The most Slurm jobs in flight. Each array element counts.",
       {.fallback = "1000", .flag = "N"}},
      {"cpus", limit("cpus", type::count(1)), "The most CPUs requested at once.", {.flag = "N"}},
      {"mem",
       limit("mem", type::quantity("size", "M")),
       "The most memory requested at once.",
       {.flag = "SIZE"}},
      {"gpus", limit("gpus", type::count(0)), "The most GPUs requested at once.", {.flag = "N"}},
  };
}

SettingRows site_rows() {
  return {
      {"calls_per_minute", budget(&SiteBudget::calls_per_minute),
       "The most Slurm commands of all of a user's workflows together, in any 60 seconds. Only `stint "
       "cancel` "
       "goes past it."},
      {"max_jobs", budget(&SiteBudget::max_jobs),
       "The most queued and running jobs of each workflow. Each array element counts."},
      {"local_cpus", budget(&SiteBudget::local_cpus),
       "The most CPUs that each workflow's local tasks may ask for together."},
  };
}

template <class SomeRows>
std::vector<Key> keys_of(const SomeRows& rows) {
  return {rows.begin(), rows.end()};
}

}  // namespace

const std::vector<Table>& tables() {
  using Files = Table::Files;
  static const std::vector<Table> all{
      {"steps", "A step. Steps may stand in any order, and a name has letters, digits and `_`.",
       Files::workflow, keys_of(step_rows()), "step"},
      {.name = "params",
       .help = "Plain data, which expressions read as `params.NAME`. "
               "[`--set` and `--params`](commands.md#parameters) can replace it.",
       .files = Files::workflow,
       .other_keys = type::any("value")},
      {.name = "let",
       .help = "Named expressions, which every step can use.",
       .files = Files::workflow,
       .other_keys = type::any("expression")},
      {.name = "require",
       .help = "[Conditions](workflow.md#requirements) that must hold before anything runs, each named by a "
               "sentence.",
       .files = Files::workflow,
       .other_keys = type::scalar("expression")},
      {"use", "Another workflow file, as a [part](parts.md) of this one.", Files::workflow,
       keys_of(use_rows()), "part"},
      {"workers", "The jobs in which the steps with `workers = \"NAME\"` [run side by side](workers.md).",
       Files::any, keys_of(worker_rows()), "table of workers"},
      {"slurm", "[Settings](settings.md#slurm) for how stint deals with Slurm.", Files::any,
       keys_of(setting_rows("slurm"))},
      {"run", "[Settings](settings.md#run) for how a run behaves.", Files::any, keys_of(setting_rows("run"))},
      {"defaults",
       "Step keys for every step that lacks them. `env`, `let`, `require` and `uses` are merged entry by "
       "entry.",
       Files::any, keys_of(step_rows())},
      {.name = "limits",
       .help = "[Caps](settings.md#limits-on-a-run) on what the whole run has in flight. Any other name is a "
               "pool for `uses`.",
       .files = Files::any,
       .keys = keys_of(setting_rows("limits")),
       .other_keys = type::count(0)},
      {"site", "A [budget](admins.md#a-budget-that-users-cannot-loosen) that only the site's file sets.",
       Files::site, keys_of(setting_rows("site"))},
  };
  return all;
}

const Rows<Step>& step_rows() {
  static const Rows<Step> all = [] {
    Rows<Step> rows;
    for (const Rows<Step>& part : {work_rows(), software_rows(), request_rows(), policy_rows()})
      rows.insert(rows.end(), part.begin(), part.end());
    return rows;
  }();
  return all;
}

const Rows<WorkerTable>& worker_rows() {
  using WorkerReader = Reader<ReadItem<WorkerTable>>;
  const auto count = [](auto field) -> WorkerReader {
    return {type::count(1),
            [=](const Item& item, WorkerTable& to) { to.request.*field = item.whole_number(1); }};
  };
  const auto text = [](std::string Request::*field) -> WorkerReader {
    return {type::text(), [=](const Item& item, WorkerTable& to) { to.request.*field = plain_text(item); }};
  };
  const auto read_mem = [](const Item& item, WorkerTable& to) {
    to.request.mem = Mebibytes::at_least(plain_amount(item, Value::Kind::size));
  };
  const auto read_time = [](const Item& item, WorkerTable& to) {
    to.request.time = minutes_at_least(Duration(plain_amount(item, Value::Kind::duration)));
  };
  const auto read_arguments = [](const Item& item, WorkerTable& to) {
    for (const Item& one : item.each()) to.request.sbatch_args.push_back(plain_text(one));
    to.sbatch_args_span = item.place();
  };
  const auto read_most = [](const Item& item, WorkerTable& to) { to.most = item.whole_number(1); };
  const auto read_idle = [](const Item& item, WorkerTable& to) {
    // As for the other waits, a plain number is seconds.
    const auto plain =
        item.is_table() || item.is_array() ? std::nullopt : parse_number(text_of(item.node->scalar));
    to.idle = Duration(plain > 0 ? *plain : plain_amount(item, Value::Kind::duration));
  };
  static const Rows<WorkerTable> rows{
      {"cpus", count(&Request::cpus), "CPUs on each node."},
      {"mem", {type::quantity("size"), read_mem}, "Memory on each node."},
      {"gpus", count(&Request::gpus), "GPUs on each node."},
      {"gpu_type", text(&Request::gpu_type), "The type of GPU, as Slurm names it."},
      {"nodes", count(&Request::nodes), "Nodes in each job. Each gets a worker."},
      {"time", {type::quantity("time"), read_time}, "Each job's time limit. A plain number is minutes."},
      {"partition", text(&Request::partition), "The partition, in place of the steps' own."},
      {"account", text(&Request::account), "The account, in place of the steps' own."},
      {"qos", text(&Request::qos), "The quality of service, in place of the steps' own."},
      {"constraint", text(&Request::constraint),
       "Features that the nodes must have, in place of the steps' own."},
      {"sbatch_args",
       {type::or_list(type::text()), read_arguments},
       "More arguments for sbatch, as for a step."},
      {"max", {type::count(1), read_most}, "The most jobs of these workers, queued or running."},
      {"idle",
       {type::quantity("time"), read_idle},
       "How long a worker with no task waits for one. A plain number is seconds.",
       {.fallback = "60s"}},
  };
  return rows;
}

const Rows<UseTable>& use_rows() {
  const auto read_from = [](const Item& item, UseTable& to) {
    if (item.text().empty() || contains(item.text(), "{{") || contains(item.text(), {"\0", 1}))
      item.refuse("a plain path", "it starts from the folder of this file, and takes no template");
    to.from = item.text();
    to.from_span = item.place();
  };
  static const Rows<UseTable> rows{
      {"from",
       {type::text("path"), read_from},
       "The workflow file, or a folder with a `stint.toml`. The path starts from the file that says it."},
      {"params",
       {type::table_of(type::any("expression")),
        [](const Item& entry, UseTable& to) { to.params.push_back(read_named_expression(entry)); }},
       "Values for the part's `params`, in place of those in its own [params]. They may name steps."},
  };
  return rows;
}

const SettingRows& setting_rows(std::string_view table) {
  static const std::map<std::string_view, SettingRows> all{
      {"slurm", slurm_rows()}, {"run", run_rows()}, {"limits", limit_rows()}, {"site", site_rows()}};
  static const SettingRows none;
  const auto found = all.find(table);
  return found == all.end() ? none : found->second;
}

}  // namespace stint::workflow
