#include "workers.hpp"

#include <fmt/core.h>

#include <cmath>

#include "stint/base/text.hpp"
#include "terminal.hpp"

namespace stint::cli {
namespace {

double share_of(double used, double held) { return std::min(1.0, used / held); }

}  // namespace

std::string describe(const std::vector<store::WorkerRecord>& workers, double now) {
  if (workers.empty()) return {};
  double held = 0;
  double used = 0;
  std::size_t started = 0;
  for (const store::WorkerRecord& worker : workers) {
    held += worker.cpu_seconds_held(now);
    used += worker.cpu_seconds_used;
    started += worker.started_at > 0 ? 1 : 0;
  }
  if (held == 0) return fmt::format("Workers: {} asked for, and none has started.\n", workers.size());
  const std::string cost =
      held >= 3600 ? fmt::format("{:.1f} CPU-hours", held / 3600) : fmt::format("{:.0f} CPU-seconds", held);
  return fmt::format("Workers: {} started, {} held, {:.0f}% of that used by tasks.\n", started, cost,
                     100 * share_of(used, held));
}

std::string list_live(const std::vector<store::WorkerRecord>& workers, double now) {
  constexpr std::size_t most_rows = 8;
  std::vector<std::vector<std::string>> rows;
  std::size_t live = 0;
  for (const store::WorkerRecord& worker : workers) {
    if (worker.ended_at > 0 || ++live > most_rows) continue;
    const protocol::Resources& size = worker.capacity;
    const double held = worker.cpu_seconds_held(now);
    rows.push_back({"  " + worker.name, worker.job_id, std::string(worker.state()), printable(worker.host),
                    describe(Request{.mem = size.mem, .cpus = size.cpus, .gpus = size.gpus}),
                    held > 0 ? fmt::format("{:.0f}% used", 100 * share_of(worker.cpu_seconds_used, held))
                             : printable(worker.pending_reason, 60)});
  }
  return tabulate(rows, {}) + (live > most_rows ? fmt::format("  and {} more\n", live - most_rows) : "");
}

expr::Value as_json(const std::vector<store::WorkerRecord>& workers, double now) {
  using expr::Value;
  const auto time = [](double seconds) {
    return seconds > 0 ? number(std::round(seconds * 1000) / 1000) : Value();
  };
  expr::List items;
  for (const store::WorkerRecord& worker : workers) {
    const double held = worker.cpu_seconds_held(now);
    items.push_back(
        object({{"name", Value::text(worker.name)},
                {"job_id", text_or_null(worker.job_id)},
                {"host", text_or_null(worker.host)},
                {"state", Value::text(std::string(worker.state()))},
                {"cpus", number(worker.capacity.cpus)},
                {"mem_mib", number(worker.capacity.mem.count())},
                {"gpus", number(worker.capacity.gpus)},
                {"started_at", time(worker.started_at)},
                {"ended_at", time(worker.ended_at)},
                {"used", held > 0 ? number(std::round(1000 * share_of(worker.cpu_seconds_used, held)) / 1000)
                                  : Value()}}));
  }
  return Value::list(std::move(items));
}

}  // namespace stint::cli
