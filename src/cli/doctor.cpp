#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "probe.hpp"
#include "stint/base/text.hpp"
#include "stint/sizing/offers.hpp"
#include "terminal.hpp"

namespace stint::cli {
namespace {

using expr::Value;
using slurm::Finding;

struct Look {
  std::string_view name;
  Style style;
};

Look look_of(Finding::Level level) {
  constexpr std::array<Look, 3> looks{
      {{"ok", Style::good}, {"warning", Style::warning}, {"problem", Style::bad}}};
  return looks.at(static_cast<std::size_t>(level));
}

/// Prints findings as they come, since the job may have a long wait.
class Checkup {
 public:
  explicit Checkup(const Invocation& invocation)
      : is_json_(invocation.has("--json")), is_quiet_(invocation.has("--quiet")) {}

  void add(const std::vector<Finding>& findings) {
    for (const Finding& finding : findings) {
      findings_.push_back(finding);
      if (!is_json_ && (!is_quiet_ || finding.level != Finding::Level::ok)) show(finding);
    }
  }

  void say(std::string_view line) const {
    if (!is_json_ && !is_quiet_) print(fmt::format("{}\n", line));
  }

  std::size_t count(Finding::Level level) const {
    return static_cast<std::size_t>(std::count_if(
        findings_.begin(), findings_.end(), [&](const Finding& finding) { return finding.level == level; }));
  }

  int conclude(bool is_job_pending) const {
    const bool is_broken = count(Finding::Level::problem) > 0;
    const bool is_unknown = is_job_pending && !is_broken;
    if (is_json_)
      print_json(
          object({{"works", is_unknown ? Value() : Value::boolean(!is_broken)}, {"findings", as_json()}}));
    say(is_unknown
            ? "\nWhether stint works here is not known until a job has run."
            : fmt::format("\n{}, {}.",
                          is_broken ? count_of(count(Finding::Level::problem), "problem") : "No problems",
                          count_of(count(Finding::Level::warning), "warning")));
    return is_broken ? exit_failed : is_unknown ? exit_work_remains : exit_done;
  }

 private:
  static void show(const Finding& finding) {
    const Look look = look_of(finding.level);
    const std::string margin(20, ' ');
    print(fmt::format("{} {:<11} {}\n", paint(look.style, fmt::format("{:<7}", look.name)), finding.topic,
                      trim(indent(finding.text, margin))));
    if (!finding.advice.empty()) print(margin + paint(Style::dim, "hint: " + finding.advice) + "\n");
  }

  Value as_json() const {
    expr::List items;
    for (const Finding& finding : findings_) {
      items.push_back(object({{"level", Value::text(std::string(look_of(finding.level).name))},
                              {"topic", Value::text(finding.topic)},
                              {"message", Value::text(finding.text)},
                              {"hint", text_or_null(finding.advice)}}));
    }
    return Value::list(std::move(items));
  }

  bool is_json_;
  bool is_quiet_;
  std::vector<Finding> findings_;
};

Duration patience_of(const Invocation& invocation) {
  if (!invocation.has("--wait")) return std::chrono::minutes(10);
  const auto patience = parse_duration(invocation.value("--wait"));
  if (patience && *patience > Duration(0)) return *patience;
  throw Error(fmt::format("`--wait` needs a duration, not `{}`", printable(invocation.value("--wait"))),
              "write it as in `90s` or `30min`");
}

workflow::Settings settings_of(const Project& project, Checkup& checkup) {
  try {
    return project.settings();
  } catch (const DiagnosticError&) {
    workflow::Settings others = project.settings_despite_mistakes();
    checkup.add(
        {{Finding::Level::warning, "workflow", "its settings cannot be read, so this check goes without them",
          fmt::format("`{}` says why", project.command_line("check"))}});
    return others;
  }
}

/// Whether the site has nodes for each `[workers.NAME]` that the workflow can use.
std::vector<Finding> check_worker_tables(const Project& project, const Cluster& cluster) {
  std::unique_ptr<const workflow::Workflow> workflow;
  try {
    workflow = project.load_unchecked({});
  } catch (const Error&) {
    return {};  // The doctor needs no workflow.
  }
  const sizing::Market market(cluster, {}, {});
  std::vector<Finding> findings;
  for (const auto& [name, table] : workflow->workers) {
    if (cluster.nodes.empty() || table.request == Request()) continue;
    sizing::Need need{table.request};
    // Without one, the steps choose the partition.
    if (need.request.partition == "auto") need.request.partition.clear();
    const auto offer = market.best_hope(need);
    findings.push_back(
        offer ? Finding{Finding::Level::ok, "workers",
                        fmt::format("`{}` fits partition `{}`", name, printable(offer->partition))}
              : Finding{Finding::Level::warning, "workers",
                        fmt::format("`{}` fits nowhere: {}", name, market.why_nothing_fits(need)),
                        fmt::format("ask for less in [workers.{}]; `stint offers` lists the nodes", name)});
  }
  return findings;
}

int doctor(const Invocation& invocation) {
  using workflow::ExecutorKind;
  const Duration patience = patience_of(invocation);
  const Project project(invocation);
  Checkup checkup(invocation);
  const workflow::Settings settings = settings_of(project, checkup);
  const bool is_slurm =
      settings.executor == ExecutorKind::slurm || choose_executor(settings) == ExecutorKind::slurm;
  if (is_slurm) {
    const int calls = settings.site.calls_per_minute.value_or(0);
    if (calls > 0) {
      checkup.add(
          {{Finding::Level::ok, "budget",
            fmt::format("the site allows your workflows {} a minute in all, and this check keeps to that",
                        count_of(static_cast<std::size_t>(calls), "Slurm call")),
            "a step's tasks share one call if they ask for the same; `reuse` saves the calls of a chain"}});
    }
    const slurm::SiteCheck site =
        slurm::check_site({.command_timeout = settings.command_timeout, .calls_per_minute = calls},
                          *slurm::make_commands(), *slurm::users_poll_folder());
    checkup.add(site.findings);
    checkup.add(check_worker_tables(project, site.cluster));
  } else {
    checkup.add({{settings.executor == ExecutorKind::local ? Finding::Level::ok : Finding::Level::warning,
                  "executor", fmt::format("tasks run on this machine ({})", why_not_slurm(settings)),
                  "to use a cluster, run stint on one of its login nodes"}});
  }
  if (checkup.count(Finding::Level::problem) > 0) return checkup.conclude(false);
  if (is_slurm)
    checkup.say(
        paint(Style::dim, fmt::format("Waiting up to {} for one small job...", format_duration(patience))));
  const ProbeResult probed = probe_site(project, settings, is_slurm, patience);
  checkup.add(probed.findings);
  return probed.stop_signal != 0 ? exit_signal_base + probed.stop_signal : checkup.conclude(probed.gave_up);
}

}  // namespace

Command doctor_command() {
  return {"doctor",
          "Check with one small job whether this site will work; exits 1 if not",
          doctor,
          {},
          {{"--wait", "", "DURATION", "How long to wait for the job (default 10min)"}, json_option()},
          every_setting_section()};
}

}  // namespace stint::cli
