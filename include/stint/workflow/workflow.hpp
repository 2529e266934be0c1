#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stint/base/request.hpp"
#include "stint/expr/syntax.hpp"
#include "stint/shell/script.hpp"
#include "stint/workflow/settings.hpp"

// A workflow file, parsed and checked, with every name tied to what it stands for.
namespace stint::workflow {

using StepIndex = std::uint32_t;

/// What expr::Binding::kind holds. Its index is a position in the list named here.
enum class Meaning : std::uint32_t {
  unbound,
  params,
  task,
  inputs,
  outputs,
  cluster,
  variable,    ///< Step::loops
  step_let,    ///< Step::lets
  global_let,  ///< Workflow::lets
  reference,   ///< Workflow::references
};

inline Meaning meaning_of(const expr::Node& name) { return static_cast<Meaning>(name.binding.kind); }

struct Let {
  std::string name;
  Span name_span;
  expr::Node expression;
};

/// A loop variable of some step, or a field within it.
struct VariablePath {
  std::uint32_t variable = 0;
  std::vector<std::string> fields;

  auto operator<=>(const VariablePath&) const = default;
};

/// One place where a step is named.
struct Reference {
  StepIndex target = 0;
  const expr::Node* node = nullptr;
  /// What is compared, on the target's side: a selector's keys, or else the shared loop variables.
  std::vector<VariablePath> keys;
  /// For each key, the naming step's side, where that is just a loop variable or a field of one.
  std::vector<std::optional<VariablePath>> own;
  /// Its selector uses a comprehension's variable, so only evaluating tells which tasks it means.
  bool is_dynamic = false;

  bool is_selector() const { return node->kind == expr::Node::Kind::select; }
};

/// A step's dependence on a Reference, directly or through `let`s.
struct Dependency {
  std::uint32_t reference = 0;
  bool is_global = false;      ///< It stands in [let], where no loop variable is seen.
  bool in_loop = false;        ///< `foreach` needs it.
  bool in_task = false;        ///< Some other key needs it.
  bool in_let = false;         ///< A `let` of the step needs it.
  bool is_passed_on = false;   ///< A later step may reach it through a `let` or loop variable of this one.
  bool spreads_skips = false;  ///< Its value is used, and not on the left of `??`.
  bool in_after = false;
  bool causes_rerun = false;  ///< `run`, `inputs`, `env` or `after` needs it.
};

/// `inputs` or `outputs`.
struct Paths {
  struct Entry {
    std::string name;  ///< Empty unless the key is a table.
    Span name_span;
    std::vector<expr::Template> templates;
    bool is_list = false;
    bool is_temp = false;
  };
  std::vector<Entry> entries;
};

/// What a step's resource keys come to for one task.
struct Resources {
  Request request;
  std::optional<Mebibytes> gpu_mem;
  double gpu_fraction = 0;  ///< If `gpus` is less than one. The request then has one.
  std::optional<Mebibytes> max_mem;
  std::optional<std::chrono::minutes> max_time;
};

/// A step key that takes a size, a duration or a count.
struct AmountKey {
  std::string_view name;
  expr::Value::Kind kind;
  /// Rounds up an amount in bytes, seconds or units, and puts it in the key's field.
  std::function<void(Resources&, double)> store;
  std::string_view help;
};
/// In the order in which they are worked out.
const std::vector<AmountKey>& amount_keys();
/// Its place in `amount_keys`, or their number if it is not one.
std::size_t amount_position(std::string_view key);

/// A step key that takes one piece of text for the scheduler.
struct ChoiceKey {
  std::string_view name;
  std::string Request::*field;
  std::string_view help;
  std::string_view variable;  ///< The scheduler's own, if it has one. The key then has a flag too.
};
const std::vector<ChoiceKey>& choice_keys();

struct Step {
  static constexpr int automatic_pack = 0;

  std::string name;  ///< In a part, it starts with the part's, as in `tumour.sort`.
  Span name_span;

  std::optional<expr::Template> run;
  std::optional<shell::Script> script;  ///< `run`, lexed.
  std::vector<expr::Loop> loops;
  std::vector<Let> lets;
  std::optional<expr::Node> when;
  std::vector<Let> requirements;  ///< Each is named by its sentence.
  std::vector<expr::Node> after;
  Paths inputs;
  Paths outputs;
  std::optional<expr::Template> result;
  std::vector<std::pair<std::string, expr::Template>> env;
  std::vector<expr::Template> modules;
  expr::Template conda;
  expr::Template container;

  std::vector<std::optional<expr::Node>> amounts = decltype(amounts)(amount_keys().size());
  std::vector<expr::Template> choices = decltype(choices)(choice_keys().size());
  std::vector<expr::Template> sbatch_args;
  std::optional<expr::Node> max_parallel;
  std::optional<expr::Node> priority;
  std::vector<Let> uses;

  int retries = 0;
  int max_failures = 0;
  int resume = 0;
  int pack = 1;
  bool reuse = false;
  bool share_gpu = false;
  bool local = false;
  bool cache = false;
  std::string workers;  ///< The name of its WorkerTable. Empty for a job for each task.
  Span workers_span;

  std::vector<Dependency> dependencies;
  bool has_temp = false;
  std::vector<std::string> here_files;  ///< The workflow files from which a `here()` in it may start.

  const std::optional<expr::Node>& amount(std::string_view key) const {
    return amounts.at(amount_position(key));
  }
  const expr::Template& choice(std::string_view key) const;
  /// The fields that later steps see without reading a result.
  std::vector<std::string> own_fields() const;
};

/// `[workers.NAME]`.
struct WorkerTable {
  static constexpr std::string_view automatic = "auto";

  Request request;  ///< For each allocation. What is unset is chosen from the work and the site's nodes.
  Span sbatch_args_span;
  std::optional<int> most;
  Duration idle{0};

  /// Why one worker could never hold a task with this request. Empty if it could.
  std::string why_too_large(const Request& task) const;
};

/// `--set` or `--params`, as given, so that an unfinished run can resume with it.
struct Override {
  std::string file;  ///< Empty for `--set`.
  std::string text;  ///< `KEY=VALUE`, or the file's bytes.
  /// Where the file can be read again, from the workflow's folder. Empty if it cannot, as for a pipe.
  std::string path;

  bool operator==(const Override&) const = default;
};

/// It holds pointers into itself, so it cannot be copied or moved.
struct Workflow {
  Workflow() = default;
  Workflow(const Workflow&) = delete;
  Workflow& operator=(const Workflow&) = delete;

  std::string folder;              ///< Absolute. Relative paths start from it.
  std::vector<std::string> files;  ///< Its own, those of its parts, and its `params_file`.
  Sources sources;
  Settings settings;
  expr::Value params;
  std::vector<Let> lets;          ///< Of all parts, with their parameters and the conditions of [require].
  std::vector<Let> requirements;  ///< Those that need no task.
  std::vector<Step> steps;
  std::vector<StepIndex> order;                             ///< Each step after those that it names.
  std::map<std::string, WorkerTable, std::less<>> workers;  ///< `auto` is always there.
  std::vector<Reference> references;
  std::vector<Diagnostic> warnings;

  std::optional<StepIndex> find_step(std::string_view name) const;
  std::vector<std::string> step_names() const;
};

struct LoadOptions {
  std::string path;
  std::string folder;               ///< Absolute. Empty for the file's own.
  std::optional<std::string> text;  ///< Stands in for the file's bytes, and for every configuration file.
  /// For a `text` that a command has made: its [params]. The configuration files are then read after all.
  std::optional<expr::Table> params;
  std::string config_file;
  Flags flags;
  std::vector<Override> overrides;
  bool may_have_unused_overrides = false;
};

/// Throws DiagnosticError, with every mistake that can be seen without evaluating anything.
std::unique_ptr<const Workflow> load(const LoadOptions& options);
/// The settings alone. The workflow file need not exist.
Settings load_settings(const LoadOptions& options);
/// The names of a file's steps and of its parts' steps. The files need only be TOML.
std::vector<std::string> step_names_in(const std::string& path);

/// The error for naming a step whose loop goes over the same values as one of `step`, under another name.
expr::ExprError unmatched_loops(const Reference& reference, const Step& step, const expr::Loop& ours,
                                const Step& upstream, const expr::Loop& theirs);

/// Whether the expression only names a value, or chooses between named values. Such an expression is read as
/// a literal is, so a plain number counts as MiB or minutes.
bool is_bare(const expr::Node& expression, const Workflow& workflow, const Step& step);

}  // namespace stint::workflow
