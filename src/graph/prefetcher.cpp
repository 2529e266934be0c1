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
constexpr std::size_t most_outputs_noted = 250'000;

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

void Prefetcher::note_outputs(std::size_t place, std::vector<std::string> keys) {
  if (place < most_tasks_ahead || outputs_.size() >= most_outputs_noted) return;
  for (std::string& key : keys) outputs_.emplace_back(tasks_taken_ + place, std::move(key));
}

void Prefetcher::begin_next_batch() {
  files_.collect();
  const std::size_t first = tasks_taken_ + most_tasks_ahead;
  std::vector<std::string> keys;
  for (; !outputs_.empty() && outputs_.front().first < first + most_tasks_ahead; outputs_.pop_front()) {
    if (outputs_.front().first >= first) keys.push_back(std::move(outputs_.front().second));
  }
  if (!keys.empty() && !files_.is_slow()) files_.begin_prefetch(project_.root(), std::move(keys));
}

void Prefetcher::look_ahead(const std::deque<TaskIndex>& queue) {
  if (tasks_taken_ % most_tasks_ahead == 0) begin_next_batch();
  ++tasks_taken_;
  if (tasks_ahead_ == 0 && files_.is_slow()) {
    std::vector<RecentFiles::Question> questions;
    recorded_lists_.clear();
    shared_lists_.clear();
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
    return paths.value_or(typename decltype(paths)::value_type());
  };
  const auto add_source = [&](const std::string& key, StampAs role) {
    if (!sources_.knows(key) && !output_index_.owner_of(key))
      questions.push_back({project_.absolute(key), role});
  };

  const auto completion = history_.packed_completion(tasks_[task].id);
  for (const DeclaredPath& output : paths_from(&Evaluator::outputs_of))
    questions.push_back(
        {project_.absolute(project_.key_of(output.path)), StampAs::output, completion.has_value()});
  if (completion && completion->fingerprint.used) {
    for (const Input& input : *completion->fingerprint.used) {
      if (is_source(input.kind)) add_source(input.name, stamp_role(input.kind));
      if (input.kind != Input::Kind::list || !recorded_lists_.insert(input.marks).second) continue;
      for (const Input& item : history_.inputs_in(input)) add_source(item.name, stamp_role(item.kind));
    }
  } else {
    for (const auto& list : paths_from(&Evaluator::inputs_of)) {
      if (list->is_shared && !shared_lists_.insert(list).second) continue;
      for (const DeclaredPath& input : list->paths) add_source(project_.key_of(input.path), StampAs::input);
    }
  }
}

}  // namespace stint::graph
