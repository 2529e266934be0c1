#include "stint/slurm/checkup.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <thread>

#include "replies.hpp"
#include "site_text.hpp"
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

class Asker {
 public:
  Asker(Commands& commands, Duration timeout) : commands_(commands), timeout_(timeout) {}

  CommandResult operator()(const std::vector<std::string>& argv) const {
    const CommandId id = commands_.start(argv);
    for (const Instant deadline = steady_now() + timeout_; steady_now() < deadline;) {
      if (const auto results = commands_.collect(); !results.empty()) return results.front();
      std::this_thread::sleep_for(Duration(0.01));
    }
    commands_.kill(id);
    return {.status = 1, .err = "no answer in " + format_duration(timeout_)};
  }

 private:
  Commands& commands_;
  Duration timeout_;
};

Finding check_accounting(const Asker& ask) {
  const auto failure =
      listing_failure(ask({"sacct", "--noheader", "--allocations", "--starttime=now", "--format=JobID"}));
  if (!failure) return {Level::ok, "accounting", "sacct answers"};
  return {Level::warning, "accounting", "sacct fails: " + *failure,
          "tell the admins; until it works, stint may not learn why a job was killed"};
}

std::optional<Finding> check_own_limit(const Asker& ask, const std::string& user) {
  if (user.empty()) return std::nullopt;
  const CommandResult result = ask(
      {"sacctmgr", "--noheader", "--parsable2", "show", "association", "user=" + user, "format=MaxSubmit"});
  std::optional<int> tightest;
  for (const std::string_view line : split(result.out, '\n')) {
    if (const auto limit = parse_digits(trim(line))) tightest = std::min(*limit, tightest.value_or(*limit));
  }
  if (!tightest) return std::nullopt;
  return Finding{Level::ok, "limits",
                 fmt::format("one of your accounts may have {} jobs in the queue", *tightest),
                 "to leave room for other work, set a lower `jobs` under [limits]"};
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
  if (!facts->has_accounting) {
    findings.push_back(
        {Level::warning, "accounting",
         fmt::format("off, so Slurm forgets why a job ended (MinJobAge is {})", config["MinJobAge"]),
         "keep the controller running, as with `stint run --detach`, so that it sees jobs end"});
  }
  return findings;
}

}  // namespace

std::vector<Finding> check_site(Commands& commands, Duration timeout) {
  for (const char* program : {"sbatch", "squeue", "scancel"}) {
    if (find_program(program)) continue;
    return {{Level::problem, "slurm", fmt::format("there is no {} on PATH", program),
             "run stint on a login node, or load the site's Slurm module"}};
  }
  const Asker ask(commands, timeout);
  const std::string user = std::to_string(::getuid());
  if (const auto failure = listing_failure(ask({"squeue", "--noheader", "--user=" + user, "--format=%i"}))) {
    return {{Level::problem, "slurm", "squeue fails: " + *failure,
             "try `squeue` yourself, and tell the admins if it goes on failing"}};
  }
  const std::string config = ask({"scontrol", "show", "config"}).out;
  std::vector<Finding> findings = check_config(config);
  if (parse_config(config).value_or(SiteFacts()).has_accounting) {
    findings.push_back(check_accounting(ask));
    if (const auto limit = check_own_limit(ask, parse_user_name(ask({"id"}).out))) findings.push_back(*limit);
  }
  return findings;
}

}  // namespace stint::slurm
