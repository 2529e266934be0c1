#include "report.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "failures.hpp"
#include "standing.hpp"
#include "stint/base/text.hpp"
#include "stint/data/read.hpp"
#include "stint/graph/ids.hpp"
#include "stint/report/junit.hpp"
#include "stint/report/page.hpp"
#include "terminal.hpp"

// The commands that write a workflow or its run in some other program's format.
namespace stint::cli {
namespace {

/// Written in place, since the path may be a link, a pipe or a device.
void write_to(const std::string& path, const Project& project, std::string_view bytes) {
  const std::string absolute = absolute_path(path);
  if (absolute == project.workflow_path())
    throw Error(fmt::format("`{}` is the workflow file", printable(path)), "name another file to write");
  make_folders(std::string(parent_of(absolute)));
  write_all(open_file(path, O_WRONLY | O_CREAT | O_TRUNC), bytes, path);
}

std::string title_of(const Project& project) {
  if (project.is_list()) return project.title();
  const std::string& name = project.layout().name();
  return join_path(name_of(project.folder()), name_of(project.workflow_path())) +
         (name.empty() ? "" : " (" + name + ")");
}

std::vector<report::Failure> failures_of(store::Archive& archive, const protocol::Layout& layout) {
  std::vector<report::Failure> failures;
  for (const FailureGroup& group : group_failures(archive, layout)) {
    const controller::Attempt* attempt = fatal_attempt(group.first);
    const bool has_log = attempt != nullptr && stamp_of(attempt->log_path(layout));
    failures.push_back({group.first, group.others, group.count, group.log,
                        has_log ? display_path(attempt->log_path(layout)) : ""});
  }
  return failures;
}

/// With the parameters that the run had. Null if it cannot be read.
std::unique_ptr<const workflow::Workflow> workflow_as_run(const Project& project, store::Store& snapshot) {
  try {
    return project.load_unchecked(snapshot.run().overrides);
  } catch (const Error&) {
    print_error(
        fmt::format("stint: warning: the report has no graph and no parameters, since the workflow cannot be "
                    "read; `{}` says why\n",
                    project.command_line("check")));
    return nullptr;
  }
}

expr::Value result_of(store::Store& snapshot, const workflow::Workflow* workflow, const std::string& task) {
  const auto bytes = snapshot.result(task);
  const auto step = workflow == nullptr ? std::nullopt : workflow->find_step(graph::step_of(task));
  // The end of a `result` path picks the format.
  const bool has_path = step && workflow->steps[*step].result;
  try {
    return bytes ? data::parse(*bytes, has_path ? workflow->steps[*step].result->literals.back() : "")
                 : expr::Value();
  } catch (const Error&) {
    return {};
  }
}

int write_report(const Invocation& invocation) {
  const Project project = Project::of_a_run(invocation);
  const auto snapshot = project.require_latest();
  store::Archive archive(*snapshot);
  const RunState state =
      state_of(snapshot->run(), archive.steps(), live_controller(project.layout()).has_value());
  const auto workflow = workflow_as_run(project, *snapshot);
  const std::string page = report::to_html(
      {.title = title_of(project),
       .run = snapshot->run(),
       .state = std::string(name_of(state)),
       .written_at = wall_now(),
       .diagram = workflow ? report::diagram_of(*workflow) : report::Diagram(),
       .failures = failures_of(archive, project.layout()),
       .parameters = workflow && !project.is_list() ? workflow->params : expr::Value(),
       .result_of = [&](const std::string& task) { return result_of(*snapshot, workflow.get(), task); }},
      archive);
  const std::string path = invocation.has("--output") ? invocation.value("--output") : "stint-report.html";
  if (path == "-") {
    print_verbatim(page);
    return exit_done;
  }
  write_to(path, project, page);
  if (!invocation.has("--quiet"))
    print(fmt::format("Wrote {} ({}).\n", printable(path), format_size(static_cast<double>(page.size()))));
  return exit_done;
}

int print_graph(const Invocation& invocation) {
  const std::string format = invocation.has("--format") ? invocation.value("--format") : "dot";
  if (format != "dot" && format != "mermaid") {
    throw Error(fmt::format("there is no graph format `{}`", printable(format)),
                suggest(format, {"dot", "mermaid"}, "there are"));
  }
  const report::Diagram diagram = report::diagram_of(*Project(invocation).load(nullptr));
  print_verbatim(format == "dot" ? report::to_dot(diagram) : report::to_mermaid(diagram));
  return exit_done;
}

}  // namespace

void write_junit(const std::string& path, const Project& project, store::Store& store) {
  constexpr std::size_t log_lines = 40;
  constexpr std::size_t most_logs_read = 1000;
  std::size_t logs_read = 0;
  const auto log_end = [&](const store::TaskRecord& task) {
    const controller::Attempt* attempt = fatal_attempt(task);
    if (attempt == nullptr || logs_read++ >= most_logs_read) return std::string();
    return end_of_log(project.layout(), *attempt, log_lines);
  };
  store::Archive archive(store);
  write_to(path, project, report::to_junit(title_of(project), archive, log_end));
}

Command report_command() {
  return {
      "report",
      "Write the run's graph, timeline, usage and failures as one HTML file",
      write_report,
      {},
      {{"--output", "-o", "FILE", "Where to write it (default stint-report.html); - is standard output"}}};
}

Command graph_command() {
  return {"graph",
          "Print the graph of the steps, for Graphviz or Mermaid",
          print_graph,
          {},
          {{"--format", "", "FORMAT", "dot (the default) or mermaid", {"dot", "mermaid"}}}};
}

}  // namespace stint::cli
