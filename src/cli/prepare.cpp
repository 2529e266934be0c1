#include <fmt/core.h>

#include "project.hpp"
#include "stint/base/text.hpp"
#include "stint/graph/preview.hpp"
#include "stint/runner/installer.hpp"
#include "terminal.hpp"

namespace stint::cli {
namespace {

using News = graph::Installer::News;

graph::SoftwareNeeds needs_of(const Project& project, const workflow::Workflow& workflow,
                              store::Store* snapshot) {
  graph::Disk disk(graph::Disk::Access::read_only);
  graph::History no_history;
  graph::Graph graph(workflow, disk,
                     snapshot != nullptr ? static_cast<graph::History&>(*snapshot) : no_history,
                     project.graph_options(snapshot));
  graph.advance();
  graph.refuse_mistakes();
  return graph::Preview(graph).software_needs();
}

/// Tells each piece of news. Returns the exit status.
int install(const std::string& project, const workflow::Settings& settings,
            const std::vector<graph::Recipe>& recipes, const std::function<void(const News&)>& tell) {
  runner::Sleeper sleeper;
  const auto installer = runner::make_installer(project, settings);
  for (const graph::Recipe& recipe : recipes) installer->start(recipe);
  int status = exit_done;
  for (std::size_t left = recipes.size(); left > 0;) {
    sleeper.sleep(Duration(0.05));
    if (sleeper.stop_signal() != 0) return exit_signal_base + sleeper.stop_signal();
    for (const News& news : installer->take_news()) {
      if (news.kind != News::Kind::progress) --left;
      if (news.kind == News::Kind::failed) status = exit_failed;
      tell(news);
    }
  }
  return status;
}

int prepare(const Invocation& invocation) {
  const Project project(invocation);
  const auto snapshot = project.snapshot();
  const auto workflow = project.load(snapshot.get());
  const graph::SoftwareNeeds needs = needs_of(project, *workflow, snapshot.get());
  const bool is_quiet = invocation.has("--quiet");
  if (!needs.recipes.empty()) make_folders(project.folder());
  const int status = install(workflow->folder, workflow->settings, needs.recipes, [&](const News& news) {
    if (news.kind == News::Kind::failed) {
      print_error(graph::diagnose(news).render() + "\n");
    } else if (!is_quiet) {
      print(news.text + "\n");
    }
  });
  if (is_quiet) return status;
  for (const graph::StepIndex step : needs.steps_not_known) {
    print(fmt::format(
        "the software of step `{}` depends on tasks that have not run, so the run will see to it\n",
        workflow->steps[step].name));
  }
  if (needs.recipes.empty() && needs.steps_not_known.empty())
    print("Nothing to prepare: no task has an image to pull, or a conda environment to build from a file.\n");
  return status;
}

}  // namespace

int pull_for_task(const std::vector<std::string>& words) {
  if (words.size() < 2 || !words[1].starts_with('/')) throw Error("`__pull` is for stint's own jobs");
  const graph::Recipe image{
      .source = words[0], .target = words[1], .modules = {words.begin() + 2, words.end()}};
  return install(absolute_path("."), {}, {image}, [](const News& news) {
    if (news.kind != News::Kind::failed) return print_error(fmt::format("stint: {}\n", news.text));
    print_error(graph::diagnose(news).render() + "\n");
    print(news.text);
  });
}

Command prepare_command() {
  return {"prepare",
          "Pull the images and build the conda environments, and run nothing",
          prepare,
          {"[TASK...]", "Prepare only for these tasks or prefixes, and what they need", 0, -1},
          with_parameter_options({}),
          every_setting_section()};
}

}  // namespace stint::cli
