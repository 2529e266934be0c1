#include "worker_reader.hpp"

#include <fmt/core.h>

#include "rows.hpp"
#include "stages.hpp"
#include "stint/base/text.hpp"
#include "stint/expr/units.hpp"

namespace stint::workflow {
namespace {

constexpr std::string_view off = "off";

}  // namespace

double plain_amount(const Item& item, expr::Value::Kind kind) {
  const bool is_size = kind == expr::Value::Kind::size;
  const auto value =
      item.is_table() || item.is_array() ? std::nullopt : expr::read_literal(item.node->scalar, kind);
  if (!value || !(value->amount() > 0 && value->amount() < (is_size ? 1e18 : 1e10)))
    item.refuse(is_size ? "a size" : "a duration",
                is_size ? "write it as in `\"64G\"`" : "write it as in `\"6h\"`");
  return value->amount();
}

std::string plain_text(const Item& item) {
  if (contains(item.text(), "{{"))
    item.refuse("plain text", "a worker serves many tasks, so it takes no template");
  return std::string(trim(item.text()));
}

void read_workers_name(const Item& item, Step& step) {
  step.workers = item.text() == off ? "" : item.text();
  step.workers_span = item.document == nullptr ? step.name_span : item.place();
}

std::string WorkerTable::why_too_large(const Request& task) const {
  const auto words = [](const Request& needed, const Request& held) {
    return fmt::format("it needs {}, and a worker has {}", describe(needed), describe(held));
  };
  if (request.cpus && task.total_cpus() > request.cpus)
    return words({.cpus = task.total_cpus()}, {.cpus = request.cpus});
  if (request.mem && task.mem > request.mem) return words({.mem = task.mem}, {.mem = request.mem});
  if (request.gpus > 0 && task.gpus > request.gpus) return words({.gpus = task.gpus}, {.gpus = request.gpus});
  // Some of a worker's time is gone before it gets its first task.
  if (request.time && task.time >= request.time)
    return words({.time = task.time}, {.time = request.time}) + " in all";
  return {};
}

void read_workers(Workflow& workflow, const SettingFiles& files, Findings& findings) {
  std::map<std::string, std::vector<KeyTable>> tables{{std::string(WorkerTable::automatic), {}}};
  for (const Document* file : files.files) {
    const data::TomlNode* workers = findings.table(*file, file->root, "workers");
    if (workers == nullptr) continue;
    for (const data::TomlNode& table : workers->children) {
      if (table.kind != data::TomlNode::Kind::table) continue;
      const Item own{file, &table, table.key};
      reporting(findings, [&] { own.require_name("a table of workers"); });
      if (table.key == off)
        findings.error(own.key_place(), "workers cannot be called `off`",
                       "`workers = \"off\"` is a job for each task");
      tables[table.key].push_back({file, &table});
    }
  }
  std::vector<std::string> names{std::string(off)};
  for (const auto& [name, places] : tables) {
    read_rows(worker_rows(), {places, {}, findings}, workflow.workers[name]);
    names.push_back(name);
  }
  for (const Step& step : workflow.steps) {
    if (step.workers.empty() || tables.contains(step.workers)) continue;
    findings.error(step.workers_span,
                   fmt::format("there are no workers called `{}`", printable(step.workers)),
                   suggest(step.workers, names, "add a [workers.NAME] table, or choose among"));
    break;  // All the other steps may have it from the same place.
  }
}

}  // namespace stint::workflow
