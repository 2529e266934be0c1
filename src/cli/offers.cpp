#include <fmt/core.h>

#include "project.hpp"
#include "stint/base/text.hpp"
#include "stint/expr/units.hpp"
#include "stint/local/executor.hpp"
#include "stint/sizing/offers.hpp"
#include "terminal.hpp"

namespace stint::cli {
namespace {

using expr::Value;

std::optional<double> amount_of(const Invocation& invocation, std::string_view flag, Value::Kind kind) {
  if (!invocation.has(flag)) return std::nullopt;
  const auto value = expr::read_literal(Value::cell(invocation.value(flag)), kind);
  if (value && value->amount() >= 0 && value->amount() < (kind == Value::Kind::size ? 1e18 : 1e9))
    return value->amount();
  throw Error(fmt::format("`{}` takes {}, but got `{}`", flag, expr::describe(kind),
                          printable(invocation.value(flag))));
}

sizing::Need need_of(const Invocation& invocation, const workflow::Settings& settings) {
  const auto count = [&](std::string_view flag) {
    const auto amount = amount_of(invocation, flag, Value::Kind::number);
    return amount ? std::optional(static_cast<int>(round_up(*amount))) : std::nullopt;
  };
  const auto given = [&](const char* key) {
    return settings.step_defaults.contains(key) ? settings.step_defaults.at(key) : "";
  };
  sizing::Need need{{.cpus = count("--cpus"),
                     .nodes = count("--nodes"),
                     .gpu_type = invocation.value("--gpu-type"),
                     .partition = invocation.value("--partition"),
                     .account = given("account"),
                     .qos = given("qos"),
                     .constraint = invocation.value("--constraint")}};
  if (const auto bytes = amount_of(invocation, "--mem", Value::Kind::size))
    need.request.mem = Mebibytes::at_least(*bytes);
  if (const auto bytes = amount_of(invocation, "--gpu-mem", Value::Kind::size))
    need.gpu_mem = Mebibytes::at_least(*bytes);
  if (const auto seconds = amount_of(invocation, "--time", Value::Kind::duration))
    need.request.time = minutes_at_least(Duration(*seconds));
  need.request.gpus = count("--gpus").value_or(need.gpu_mem || !need.request.gpu_type.empty() ? 1 : 0);
  return need;
}

int offers(const Invocation& invocation) {
  const Project project(invocation);
  const workflow::Settings settings = project.settings();
  const sizing::Need need = need_of(invocation, settings);
  const auto limit = static_cast<std::size_t>(
      std::max(1.0, amount_of(invocation, "--limit", Value::Kind::number).value_or(20)));
  const bool is_slurm = choose_executor(settings) == workflow::ExecutorKind::slurm;
  runner::SlurmClient slurm(settings, project.layout());
  const auto here = local::make_executor(project.layout(), "");
  const Cluster& cluster = runner::read_cluster(is_slurm ? slurm.executor() : *here);
  if (cluster.nodes.empty())
    throw Error("Slurm does not list this cluster's nodes",
                "`sinfo` says why; the site may have set PrivateData");
  const sizing::Market market(cluster, is_slurm ? settings.partitions : std::vector<std::string>(),
                              settings.gpu_memory);

  std::vector<std::vector<std::string>> rows{{"PARTITION", "MEM", "CPUS", "GPUS", "NODES", "TIME LIMIT"}};
  expr::List items;
  for (const sizing::Offer& offer : market.offers(need, limit)) {
    rows.push_back(
        {offer.partition, format_size(offer.mem.bytes()), std::to_string(offer.cpus),
         offer.gpus == 0 ? "-" : std::string(trim(fmt::format("{} {}", offer.gpus, offer.gpu_type))),
         std::to_string(offer.nodes), offer.max_time ? format_duration(*offer.max_time) : "none"});
    items.push_back(object({{"partition", Value::text(offer.partition)},
                            {"mem_mib", number(offer.mem.count())},
                            {"cpus", number(offer.cpus)},
                            {"gpus", number(offer.gpus)},
                            {"gpu_type", text_or_null(offer.gpu_type)},
                            {"nodes", number(offer.nodes)},
                            {"max_time_min", offer.max_time ? number(offer.max_time->count()) : Value()}}));
  }
  const bool fits = !items.empty();
  if (invocation.has("--json")) print_json(object({{"offers", Value::list(std::move(items))}}));
  if (fits && !invocation.has("--json")) print(tabulate(rows, {1, 2, 4}));
  if (!fits) print_error(Error(market.why_nothing_fits(need)).render() + "\n");
  return fits ? exit_done : exit_failed;
}

}  // namespace

Command offers_command() {
  return {"offers",
          "List where a request fits, the tightest fit first",
          offers,
          {},
          {{"--mem", "", "SIZE", "Memory for each node"},
           {"--cpus", "", "N", "CPUs"},
           {"--gpus", "", "N", "GPUs for each node"},
           {"--gpu-type", "", "NAME", "The type of GPU"},
           {"--gpu-mem", "", "SIZE", "The least memory of each GPU"},
           {"--time", "", "TIME", "Run time"},
           {"--nodes", "", "N", "Nodes"},
           {"--constraint", "", "FEATURES", "Features, as for sbatch"},
           {"--limit", "", "N", "Most offers to list (default 20)"},
           json_option()},
          {"slurm", "defaults"}};
}

}  // namespace stint::cli
