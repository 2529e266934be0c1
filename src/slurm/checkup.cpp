#include "stint/slurm/checkup.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <thread>

#include "replies.hpp"
#include "site_reader.hpp"
#include "stint/base/host.hpp"
#include "words.hpp"

namespace stint::slurm {
namespace {

using Level = Finding::Level;

constexpr std::pair oldest_tested{22, 5};

class Config {
 public:
  explicit Config(std::string_view output) : lines_(split(output, '\n')) {}

  std::string operator[](std::string_view key) const {
    for (const std::string_view line : lines_) {
      if (trim(before(line, '=')) == key) return printable(to_lower(trim(after(line, '='))));
    }
    return {};
  }

 private:
  std::vector<std::string_view> lines_;
};

Finding check_version(const std::string& version) {
  const std::pair release{parse_digits(before(version, '.')).value_or(0),
                          parse_digits(before(after(version, '.'), '.')).value_or(0)};
  if (release >= oldest_tested) return {Level::ok, "slurm", "version " + version};
  return {Level::warning, "slurm",
          fmt::format("version {} is older than any that stint is tested with", version),
          "try a small workflow first, such as the one from `stint init`"};
}

Finding check_memory(const Config& config) {
  const char* const advice = "give each step a `mem`; a task that outgrows it is tried again with more";
  if (!contains(config["SelectTypeParameters"], "memory")) {
    return {Level::warning, "memory", "Slurm does not count memory when it places jobs",
            "where nodes are shared, give tasks that need much memory more `cpus` as well"};
  }
  const bool has_cgroups = contains(config["TaskPlugin"], "cgroup");
  if (has_cgroups && config["ConstrainRAMSpace"] == "yes")
    return {Level::ok, "memory", "Slurm is set to enforce it by cgroups", advice};
  const std::string sampler = config["JobAcctGatherType"];
  if (contains(config["JobAcctGatherParams"], "overmemorykill") && contains(sampler, "jobacct_gather/") &&
      !contains(sampler, "none"))
    return {Level::ok, "memory", "Slurm is set to enforce it by sampling, which can miss a short peak",
            advice};
  // A login node need not have the compute nodes' cgroup.conf.
  if (has_cgroups && config["ConstrainRAMSpace"].empty()) {
    return {Level::warning, "memory",
            "jobs run in cgroups, but Slurm does not say whether those limit memory",
            "ask the admins whether ConstrainRAMSpace is set"};
  }
  return {Level::warning, "memory",
          "Slurm is not set to enforce it, so a task that outgrows its `mem` can harm other jobs",
          "compare requests with use in `stint report`, or ask the admins about ConstrainRAMSpace"};
}

/// Makes calls one by one, within the site's budget.
class BlockingCaller {
 public:
  BlockingCaller(const Options& options, Commands& commands, SharedPollFolder& poll_folder)
      : context_(options, commands, poll_folder) {}

  CommandResult operator()(const std::vector<std::string>& argv) {
    context_.set_time(steady_now());
    for (std::optional call = context_.start(argv);; pause()) {
      if (auto result = context_.finish(call)) return std::move(*result);
    }
  }

  /// Nothing if it cannot be read.
  std::optional<Cluster> read_cluster() {
    SiteReader site(context_, "");
    for (context_.take_events(); context_.take_events().empty(); site.advance()) {
      if (const Cluster* cluster = site.want_cluster()) return *cluster;
      pause();
    }
    return std::nullopt;
  }

 private:
  void pause() {
    std::this_thread::sleep_for(Duration(0.01));
    context_.set_time(steady_now());
    context_.collect();
  }

  Context context_;
};

Finding check_accounting(BlockingCaller& ask) {
  const auto failure =
      listing_failure(ask({"sacct", "--noheader", "--allocations", "--starttime=now", "--format=JobID"}));
  if (!failure) return {Level::ok, "accounting", "sacct answers"};
  return {Level::warning, "accounting", "sacct fails: " + *failure,
          "tell the admins; until it works, stint may not learn why a job was killed"};
}

/// The limits of the user's default account, and of its default QOS.
std::vector<JobLimit> own_limits(const Cluster& cluster) {
  std::vector<JobLimit> limits;
  for (const Association& association : cluster.associations) {
    if (association.account != cluster.default_account || !association.partition.empty()) continue;
    limits = association.limits;
    for (const Qos& qos : cluster.qos) {
      if (qos.name == association.default_qos)
        limits.insert(limits.end(), qos.limits.begin(), qos.limits.end());
    }
  }
  return limits;
}

std::optional<Finding> check_own_limits(const Cluster& cluster) {
  std::vector<std::string> lines;
  for (const JobLimit& limit : own_limits(cluster)) {
    if (limit.amount == JobLimit::Amount::jobs && limit.most == 0) {
      return Finding{Level::warning, "limits", "your default account may run no jobs: " + limit.words,
                     "set another `account` or `qos` under [defaults], or ask the admins to lift the limit"};
    }
    lines.push_back(limit.words);
  }
  if (lines.empty()) return std::nullopt;
  return Finding{Level::ok, "limits", join(lines, "\n"),
                 "growth and packs keep to these; for more, set another `account` or `qos`"};
}

std::optional<Finding> check_gain_from_workers(const Cluster& cluster) {
  constexpr std::int64_t few_jobs = 500;
  std::vector<std::string> lines;
  for (const Partition& partition : cluster.partitions) {
    if (partition.is_default && partition.is_exclusive)
      lines.push_back(fmt::format("partition `{}` gives each job whole nodes", printable(partition.name)));
  }
  for (const JobLimit& limit : own_limits(cluster)) {
    if (limit.amount == JobLimit::Amount::jobs && limit.most > 0 && limit.most < few_jobs)
      lines.push_back("you may have few jobs at once: " + limit.words);
  }
  if (lines.empty()) return std::nullopt;
  return Finding{Level::ok, "workers", join(lines, "\n"),
                 "run with `--workers auto`, so that tasks share a few jobs"};
}

std::vector<Finding> check_config(std::string_view output) {
  const auto facts = parse_config(output);
  if (!facts) {
    return {{Level::warning, "slurm", "`scontrol show config` does not show the configuration",
             "ask the admins whether memory is enforced; stint assumes Slurm's default limits"}};
  }
  const Config config(output);
  std::vector<Finding> findings{
      check_version(config["SLURM_VERSION"]),
      {Level::ok, "limits",
       fmt::format("{} jobs in an array, and {} in the whole queue", facts->largest_array,
                   config["MaxJobCount"]),
       "stint splits larger loops; to take less of the queue, set `jobs` under [limits]"},
      check_memory(config)};
  if (contains_any(config["PrivateData"], {"nodes", "partitions"})) {
    findings.push_back({Level::warning, "nodes",
                        "the site keeps its nodes or partitions private, so stint cannot tell what fits",
                        "name each step's `partition`, and bound its growth with `max_mem` and `max_time`"});
  }
  if (const auto& allowance = facts->allowance) {
    findings.push_back(
        {Level::ok, "budget",
         fmt::format("Slurm limits each user's calls, so your workflows together make at most {} in {}",
                     allowance->calls, format_duration(allowance->window))});
  }
  if (!facts->has_accounting) {
    findings.push_back(
        {Level::warning, "accounting",
         fmt::format("off, so Slurm forgets why a job ended (MinJobAge is {})", config["MinJobAge"]),
         "keep the controller running, as with `stint run --detach`, so that it sees jobs end"});
  }
  return findings;
}

}  // namespace

SiteCheck check_site(const Options& options, Commands& commands, SharedPollFolder& poll_folder) {
  for (const char* program : {"sbatch", "squeue", "scancel"}) {
    if (find_program(program)) continue;
    return {{{Level::problem, "slurm", fmt::format("there is no {} on PATH", program),
              "run stint on a login node, or load the site's Slurm module"}}};
  }
  BlockingCaller ask(options, commands, poll_folder);
  const std::string user = std::to_string(::getuid());
  if (const auto failure = squeue_failure(ask({"squeue", "--noheader", "--user=" + user, "--format=%i"}))) {
    return {{{Level::problem, "slurm", "squeue fails: " + *failure,
              "try `squeue` yourself, and tell the admins if it goes on failing"}}};
  }
  const std::string config = ask({"scontrol", "show", "config"}).out;
  std::vector<Finding> findings = check_config(config);
  const SiteFacts facts = parse_config(config).value_or(SiteFacts());
  if (facts.has_accounting) findings.push_back(check_accounting(ask));
  Cluster cluster = ask.read_cluster().value_or(Cluster());
  if (const auto limits = check_own_limits(cluster)) findings.push_back(*limits);
  if (const auto workers = check_gain_from_workers(cluster)) findings.push_back(*workers);
  return {std::move(findings), std::move(cluster)};
}

}  // namespace stint::slurm
