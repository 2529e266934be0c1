#include "parts.hpp"

namespace stint::graph {

Parts::Parts(const workflow::Workflow& model, Files& disk, History& past, Options given)
    : workflow(model),
      options(std::move(given)),
      files(disk),
      history(past),
      project(model.folder, options.layout),
      tasks(model,
            [this](TaskIndex task, const expr::Node& value) { return users.computed_key(task, value); }),
      needs(model),
      order(model),
      selection(options, history, tasks),
      cache(model.lets.size()),
      output_checker(model.folder, files, history),
      makers(workflow, history, project, tasks, trace, order, output_index),
      sources(model.folder, files, history,
              [this](const std::string& key, Stamp& stamp) { makers.drop_outputs(key, stamp); }),
      sizes(files, project, sources),
      texts(files, project, output_index),
      surroundings(options, model.folder, files),
      users(workflow, tasks, needs, cache),
      purged(workflow, history, project, tasks, selection, problems),
      space(workflow, tasks, problems,
            [this](TaskIndex task) {
              if (!tasks.step_of(task).priority) return 0.0;
              return if_known(trace, [&] { return resources.priority(task); }).value_or(0);
            }),
      temps(
          workflow, files, history, project, tasks, trace, problems, reasons, output_index, output_checker,
          users, purged, space, [this](TaskIndex task) { return evaluator.outputs_of(task); },
          options.siblings.get()),
      key_fields(workflow, tasks, trace),
      matcher(workflow, tasks, trace, key_fields),
      results(files, history, project, tasks, [this](TaskIndex task) { return evaluator.result_path(task); }),
      temp_view(files, history, project, tasks, order, output_index, purged, temps),
      glob_filter(workflow, history, project, tasks, trace, order, output_index, output_checker, makers),
      glob(workflow, files, project, tasks, trace, order, problems, output_index, temp_view, glob_filter,
           [this](StepIndex step, const expr::Template& text) { return evaluator.pattern_of(step, text); }),
      read(files, project, temp_view),
      file_functions(files, project, makers, temp_view, glob, read, sizes, trace, cache.memo()),
      evaluator(workflow, project, tasks, trace, needs, cache, temps, matcher, results, file_functions),
      software(workflow, options, files, project, tasks, trace, problems, output_index, evaluator),
      expander(workflow, tasks, selection, evaluator),
      claims(project, tasks, trace, order, output_index, temps, evaluator),
      input_checker(files, history, project, tasks, trace, selection, output_checker, sources, purged),
      inputs(workflow, options, files, history, project, tasks, output_index, output_checker, makers, sources,
             surroundings, software, texts),
      outliner(workflow, options, tasks, trace, needs, surroundings, evaluator),
      schema_1(files, history, project, tasks, output_index, sources, temps),
      staleness(workflow, options, files, history, project, tasks, trace, selection, output_index,
                output_checker, makers, sources, surroundings, inputs, schema_1, purged),
      shared(options, files, history, project, tasks, trace, selection, problems, reasons, output_checker,
             evaluator, staleness),
      replacer(options, files, history, project, tasks, trace, selection, problems, reasons, output_index,
               output_checker, makers, evaluator),
      acceptor(files, history, project, tasks, trace, output_checker, evaluator, outliner, staleness),
      resources(workflow, options, tasks, trace, evaluator),
      work(workflow, files, project, tasks, trace, output_checker, sources, evaluator, input_checker, inputs,
           outliner, replacer, software),
      outcomes(workflow, tasks, trace, problems, reasons, temps, results, cache),
      decider(history, tasks, trace, selection, reasons, purged, temps, evaluator, claims, input_checker,
              inputs, outliner, staleness, shared, replacer, acceptor, software),
      prefetcher(files, history, project, tasks, trace, output_index, sources, evaluator),
      examiner(tasks, selection, space, temps, evaluator, expander, claims, outcomes, decider, prefetcher),
      checker(workflow, options, history, tasks, trace, selection, problems, key_fields, evaluator, expander,
              claims, resources, work, software) {
  expander.add_roots();
}

}  // namespace stint::graph
