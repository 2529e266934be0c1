#include "parameters.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <unordered_map>

#include "project.hpp"
#include "stint/base/text.hpp"
#include "stint/data/read.hpp"
#include "stint/graph/ids.hpp"
#include "stint/graph/preview.hpp"
#include "stint/workflow/overrides.hpp"

namespace stint::cli {
namespace {

using graph::Forecast;
using workflow::Override;

std::vector<Override> given_on(const Invocation& invocation, const std::string& folder) {
  std::vector<Override> given;
  for (const std::string& file : invocation.values("--params")) {
    const std::string path = file == "-" ? "/dev/stdin" : absolute_path(file);
    auto bytes = read_file(path, data::largest_file);
    if (!bytes) throw Error(fmt::format("the parameter file `{}` does not exist", printable(file)));
    const bool lasts = !is_system_file(path, folder) && std::filesystem::is_regular_file(path);
    given.push_back({file, std::move(*bytes), lasts ? graph::path_key(folder, path) : ""});
  }
  for (const std::string& setting : invocation.values("--set")) given.push_back({"", setting});
  return given;
}

/// If the file is gone, its stored content is used.
std::vector<Override> read_afresh(std::vector<Override> overrides, const std::string& folder) {
  for (Override& given : overrides) {
    if (given.path.empty()) continue;
    if (auto bytes = read_file(join_path(folder, given.path), data::largest_file))
      given.text = std::move(*bytes);
  }
  return overrides;
}

struct Prospect {
  Forecast forecast = Forecast::skipped;
  Digest values = 0;
};

/// Calls `visit` for each task that has a script, with what a run would do.
void foresee(const Project& project, const workflow::Workflow& workflow, store::Store& store,
             const std::function<void(graph::Graph&, graph::Preview&, graph::TaskIndex, Forecast)>& visit) {
  graph::Disk disk(graph::Disk::Access::read_only);
  graph::Graph graph(workflow, disk, store, project.graph_options(&store));
  graph.advance();
  graph::Preview preview(graph);
  for (const graph::StepIndex step : workflow.order) {
    for (const graph::TaskIndex task : graph.members(step)) {
      const Forecast forecast = preview.forecast(task).forecast;
      if (workflow.steps[step].run && !preview.is_open_loop(task)) visit(graph, preview, task, forecast);
    }
  }
}

}  // namespace

Parameters::Parameters(const Invocation& invocation, std::string folder, const store::Run& last)
    : invocation_(invocation), folder_(std::move(folder)), overrides_(given_on(invocation, folder_)) {
  follow(last);
}

void Parameters::follow(const store::Run& last) {
  if (invocation_.has("--reset-params")) return;
  if (!invocation_.has("--set") && !invocation_.has("--params")) {
    are_kept_ = (!last.has_succeeded || invocation_.has("--continue")) && !last.overrides.empty();
    overrides_ = are_kept_ ? read_afresh(last.overrides, folder_) : std::vector<Override>();
  }
  const std::vector<Override> dropped = workflow::dropped_overrides(last.overrides, overrides_);
  remark_ = dropped.empty() ? "" : "going without what the last run had: " + describe(dropped);
  left_out_ = workflow::dropped_overrides(last.left_out, overrides_);
  left_out_.insert(left_out_.end(), dropped.begin(), dropped.end());
}

void Parameters::refuse_lost_results(const Project& project, const workflow::Workflow& workflow,
                                     store::Store& store) const {
  if (left_out_.empty()) return;
  std::unordered_map<std::string, Prospect> with_them;
  try {
    std::vector<Override> all = left_out_;
    all.insert(all.end(), overrides_.begin(), overrides_.end());
    foresee(project, *project.load_unchecked(std::move(all)), store,
            [&](graph::Graph& graph, graph::Preview& preview, graph::TaskIndex task, Forecast forecast) {
              with_them[graph.id(task)] = {forecast,
                                           forecast == Forecast::up_to_date ? 0 : preview.known_values(task)};
            });
  } catch (const Error&) {
    return;  // The old parameters no longer fit the workflow, so the user meant to drop them.
  }
  foresee(
      project, workflow, store,
      [&](graph::Graph& graph, graph::Preview& preview, graph::TaskIndex task, Forecast forecast) {
        if (forecast != Forecast::will_run && forecast != Forecast::may_run && forecast != Forecast::accepted)
          return;
        if (graph.state(task) == TaskState::done || !preview.has_earlier_result(task)) return;
        const auto other = with_them.find(graph.id(task));
        const bool is_affected =
            other == with_them.end() ||
            (other->second.forecast == Forecast::skipped && forecast != Forecast::may_run) ||
            (other->second.forecast == Forecast::up_to_date
                 ? forecast == Forecast::will_run
                 : other->second.values != preview.known_values(task));
        if (!is_affected) return;
        throw Error(fmt::format("this run would {} the finished result of `{}`, {} it goes without what an "
                                "earlier run had: {}",
                                forecast == Forecast::accepted ? "accept" : "replace", graph.id(task),
                                forecast == Forecast::accepted ? "though" : "since", describe(left_out_)),
                    "give that again, or add `--reset-params` to go on without it");
      });
}

std::string describe(const std::vector<Override>& overrides) {
  std::vector<std::string> words;
  for (const Override& given : overrides) {
    words.push_back(given.file.empty() ? "--set " + printable(shell_quote(given.text), 80)
                                       : "--params " + shell_quote(given.file));
  }
  return join(words, " ");
}

}  // namespace stint::cli
