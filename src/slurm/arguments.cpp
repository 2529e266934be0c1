#include "arguments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "job_rows.hpp"
#include "words.hpp"

namespace stint::slurm {
namespace {

struct ReservedOption {
  std::string_view name;
  char letter;
  std::string_view why;
};

constexpr std::string_view no_job_id = "stint needs the job's id from sbatch";
constexpr std::string_view own_logs = "stint keeps each job's log itself; see `stint logs`";
constexpr std::string_view own_environment = "tasks inherit the environment; add to it with `env`";
constexpr std::array<ReservedOption, 17> reserved_options = {{
    {"job-name", 'J', "stint finds its jobs by their names"},
    {"array", 'a', "stint makes arrays itself; use `foreach`"},
    {"output", 'o', own_logs},
    {"error", 'e', own_logs},
    {"open-mode", 0, own_logs},
    {"requeue", 0, "stint retries tasks itself; use `retries`"},
    {"wait", 'W', "sbatch must return at once"},
    {"wrap", 0, "the script is the step's `run`"},
    {"chdir", 'D', "tasks run in the workflow's folder"},
    {"export", 0, own_environment},
    {"export-file", 0, own_environment},
    {"test-only", 0, "it submits nothing; use `stint plan`"},
    {"parsable", 0, "stint passes it already"},
    {"quiet", 'Q', no_job_id},
    {"help", 'h', no_job_id},
    {"usage", 0, no_job_id},
    {"version", 'V', no_job_id},
}};

/// Given without `=`, each of these would take the batch script as its value.
constexpr std::string_view options_with_values =
    "account acctg-freq batch bb bbf begin cluster-constraint clusters comment constraint container "
    "container-type "
    "core-spec cores-per-socket cpu-freq cpus-per-gpu cpus-per-task deadline delay-boot dependency "
    "distribution exclude extra extra-node-info gid gpu-bind gpu-freq gpus gpus-per-node gpus-per-socket "
    "gpus-per-task gres gres-flags hint input licenses mail-type mail-user mcs-label mem mem-bind mem-update "
    "mem-per-cpu mem-per-gpu mincpus network nodefile nodelist nodes ntasks ntasks-per-core ntasks-per-gpu "
    "ntasks-per-node ntasks-per-socket partition power prefer priority profile qos reservation resources "
    "segment "
    "signal sockets-per-node switches thread-spec threads-per-core time time-min tmp tres-bind "
    "tres-per-task uid wait-all-nodes wckey";
constexpr std::string_view letters_with_values = "AbBcCdFGiLmMnNpqStwx";
constexpr std::string_view one_word_advice = "write an option and its value as one word, as in `--qos=high`";

std::string refusal(const ReservedOption& option) {
  return fmt::format("`--{}` cannot be used: {}", option.name, option.why);
}

std::optional<std::string> refuse_long_option(std::string_view option) {
  const std::string_view name = before(option, '=');
  if (name.empty() || contains(name, " ")) return std::string(one_word_advice);
  // sbatch takes any unambiguous start of a name, and itself refuses an ambiguous one.
  for (const ReservedOption& reserved : reserved_options) {
    if (reserved.name.starts_with(name)) return refusal(reserved);
  }
  if (contains(option, "=")) return std::nullopt;
  for (const std::string_view known : split(options_with_values, ' ')) {
    if (known.starts_with(name)) return fmt::format("`--{}` needs a value: {}", name, one_word_advice);
  }
  return std::nullopt;
}

std::optional<std::string> refuse_short_options(std::string_view letters) {
  for (std::size_t i = 0; i < letters.size(); ++i) {
    for (const ReservedOption& reserved : reserved_options) {
      if (reserved.letter != 0 && reserved.letter == letters[i]) return refusal(reserved);
    }
    if (letters[i] == 'k') break;  // Its value is optional.
    if (!contains(letters_with_values, letters.substr(i, 1))) continue;
    if (i + 1 == letters.size() || letters[i + 1] == ' ') {
      return fmt::format("`-{}` needs a value: {}", letters[i], one_word_advice);
    }
    break;
  }
  return std::nullopt;
}

std::string log_pattern(const protocol::Submission& submission, const protocol::Layout& layout) {
  const char special = allows_array_logs(layout) ? '%' : '\\';
  std::string pattern;
  for (const char c : layout.logs(submission.token)) pattern.append(c == special ? 2 : 1, c);
  return pattern + (submission.jobs > 1 ? "/%a.log" : "/0.log");
}

/// A tenth of the limit, within what a checkpoint needs and what is worth giving up.
std::int64_t warning_seconds(const Request& request) {
  const std::chrono::seconds limit = request.time.value_or(std::chrono::minutes(20));
  return std::clamp<std::int64_t>(limit.count() / 10, 10, 300);
}

/// The value that the last of these options has. `letter` is zero if there is no short form.
std::optional<std::string_view> value_of(const Request& request, std::string_view name, char letter = 0) {
  std::optional<std::string_view> value;
  for (const std::string_view argument : request.sbatch_args) {
    if (argument.size() > 2 && argument[0] == '-' && argument[1] == letter) value = argument.substr(2);
    // sbatch also takes `--cluster` for `--clusters`.
    if (before(argument, '=') == name || (letter == 'M' && before(argument, '=') == "--cluster"))
      value = after(argument, '=');
  }
  return value;
}

/// One of sbatch's three ways to ask for memory, which exclude each other.
struct MemoryForm {
  std::string_view option;
  std::int64_t shares = 1;         ///< On one node.
  std::optional<Mebibytes> given;  ///< For each share, by `sbatch_args`.
};

MemoryForm memory_form(const Request& request, bool use_mem_per_cpu) {
  const MemoryForm per_node{"--mem"};
  const MemoryForm per_cpu{"--mem-per-cpu", std::max(1, request.cpus_per_node())};
  for (MemoryForm form : {per_node, per_cpu, MemoryForm{"--mem-per-gpu", std::max(1, request.gpus)}}) {
    const std::string size(value_of(request, form.option).value_or(""));
    // Zero, for all of a node's memory, is no amount that could grow.
    const double bytes = parse_size(is_digits(size) ? size + "M" : size).value_or(0);
    if (!(bytes > 0 && bytes < 1e15)) continue;
    form.given = Mebibytes::at_least(bytes);
    return form;
  }
  return use_mem_per_cpu ? per_cpu : per_node;
}

}  // namespace

Request as_understood(Request request) {
  if (const MemoryForm form = memory_form(request, false); form.given)
    request.mem = Mebibytes(form.given->count() * form.shares);
  request.partition = std::string(value_of(request, "--partition", 'p').value_or(request.partition));
  request.account = std::string(value_of(request, "--account", 'A').value_or(request.account));
  request.qos = std::string(value_of(request, "--qos", 'q').value_or(request.qos));
  request.constraint = std::string(value_of(request, "--constraint", 'C').value_or(request.constraint));
  return request;
}

std::vector<std::string> resource_arguments(const Request& request, bool use_mem_per_cpu) {
  std::vector<std::string> arguments;
  const auto add_text = [&](std::string_view key, std::string_view value) {
    std::string name(key);
    std::ranges::replace(name, '_', '-');
    if (!value.empty()) arguments.push_back(fmt::format("--{}={}", name, value));
  };
  const auto add_count = [&](std::string_view name, std::optional<int> count) {
    if (count) add_text(name, std::to_string(*count));
  };
  const MemoryForm form = memory_form(request, use_mem_per_cpu);
  if (request.mem)
    arguments.push_back(fmt::format("{}={}M", form.option, divide_up(request.mem->count(), form.shares)));
  add_count("cpus-per-task", request.cpus);
  std::vector<std::string> gres;
  if (request.gpus > 0) {
    gres.push_back(
        fmt::format("gpu:{}{}{}", request.gpu_type, request.gpu_type.empty() ? "" : ":", request.gpus));
  }
  if (!request.gres.empty()) gres.push_back(request.gres);
  add_text("gres", join(gres, ","));
  if (request.time) add_text("time", std::to_string(request.time->count()));
  for (const auto& field : layout_fields) add_count(field.name, request.*field.member);
  Request place = request;
  for (const std::string& other : request.other_partitions) place.partition += "," + other;
  for (const auto& field : place_fields) add_text(field.name, place.*field.member);
  for (const std::string& argument : request.sbatch_args) {
    const bool is_replaced = request.mem && form.given && before(argument, '=') == form.option;
    if (!argument.empty() && !is_replaced) arguments.push_back(argument);
  }
  return arguments;
}

std::optional<std::string> refuse_sbatch_argument(std::string_view argument) {
  if (argument.empty()) return std::nullopt;  // A template that gives nothing is not passed.
  if (argument.starts_with("--")) return refuse_long_option(argument.substr(2));
  if (argument.size() > 1 && argument.front() == '-') return refuse_short_options(argument.substr(1));
  return fmt::format("`{}` is not an option: {}", printable(argument, 60), one_word_advice);
}

std::vector<std::string> sbatch_command(const protocol::Submission& submission, const Options& options) {
  std::vector<std::string> argv = {
      "sbatch",
      "--parsable",
      "--job-name=" + job_name(submission.step, submission.token, options.layout.name()),
      "--output=" + log_pattern(submission, options.layout),
      "--open-mode=append",
      "--no-requeue",
      "--export=ALL"};
  if (!options.folder.empty()) argv.push_back("--chdir=" + options.folder);
  if (submission.jobs > 1) {
    argv.push_back(fmt::format("--array=0-{}", submission.jobs - 1));
    if (submission.throttle > 0 && submission.throttle < submission.jobs) {
      argv.back() += fmt::format("%{}", submission.throttle);
    }
  }
  if (submission.warn_before_timeout) {
    argv.push_back(fmt::format("--signal=B:USR1@{}", warning_seconds(submission.request)));
  }
  const auto resources = resource_arguments(submission.request, options.use_mem_per_cpu);
  argv.insert(argv.end(), resources.begin(), resources.end());
  argv.insert(argv.end(),
              {options.batch_script, options.binary, options.layout.root(), submission.token.text()});
  if (submission.is_on_each_node) argv.emplace_back("each-node");
  return argv;
}

bool allows_array_logs(const protocol::Layout& layout) { return !contains(layout.root(), "\\"); }

std::string requested_cluster(const Request& request) {
  const std::string_view cluster = value_of(request, "--clusters", 'M').value_or("");
  return contains(cluster, ",") || cluster == "all" ? std::string() : std::string(cluster);
}

}  // namespace stint::slurm
