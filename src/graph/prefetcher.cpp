#include "prefetcher.hpp"

#include "evaluator.hpp"
#include "input_finder.hpp"
#include "output_index.hpp"
#include "project_paths.hpp"
#include "source_stamps.hpp"
#include "trace.hpp"

namespace stint::graph {
namespace {

constexpr std::size_t most_tasks_ahead = 1024;
constexpr std::size_t most_questions = 4096;

}  // namespace

Prefetcher::Prefetcher(RecentFiles& files, History& history, const ProjectPaths& project, const Tasks& tasks,
                       Trace& trace, const OutputIndex& output_index, const SourceStamps& sources,
                       Evaluator& evaluator)
    : files_(files),
      history_(history),
      project_(project),
      tasks_(tasks),
      trace_(trace),
      output_index_(output_index),
      sources_(sources),
      evaluator_(evaluator) {}

void Prefetcher::look_ahead(const std::deque<TaskIndex>& queue) {
  if (tasks_ahead_ == 0 && files_.is_slow()) {
    std::vector<RecentFiles::Question> questions;
    while (tasks_ahead_ < std::min(queue.size(), most_tasks_ahead) && questions.size() < most_questions)
      add_questions(queue[tasks_ahead_++], questions);
    files_.prefetch(questions);
  }
  if (tasks_ahead_ > 0) --tasks_ahead_;
}

void Prefetcher::add_questions(TaskIndex task, std::vector<RecentFiles::Question>& questions) {
  // Paths that come from a `glob` or the like are left out, since finding them twice would cost more than it
  // saves.
  const auto paths_from = [&](auto key) {
    const auto paths = if_known(trace_, [&] {
      trace_.looks_ahead = true;
      return (evaluator_.*key)(task);
    });
    trace_.looks_ahead = false;
    return paths.value_or(std::vector<DeclaredPath>());
  };
  const auto add_source = [&](const std::string& key, StampAs role) {
    if (!sources_.knows(key) && !output_index_.owner_of(key))
      questions.push_back({project_.absolute(key), role});
  };

  const auto completion = history_.completion(tasks_[task].id);
  for (const DeclaredPath& output : paths_from(&Evaluator::outputs_of))
    questions.push_back(
        {project_.absolute(project_.key_of(output.path)), StampAs::output, completion.has_value()});
  if (completion && completion->fingerprint.used) {
    for (const Input& input : *completion->fingerprint.used) {
      if (is_source(input.kind)) add_source(input.name, stamp_role(input.kind));
    }
  } else {
    for (const DeclaredPath& input : paths_from(&Evaluator::inputs_of))
      add_source(project_.key_of(input.path), StampAs::input);
  }
}

}  // namespace stint::graph
