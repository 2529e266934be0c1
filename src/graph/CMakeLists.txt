stint_part(graph
  SOURCES acceptor.cpp as_run.cpp cache_planner.cpp checker.cpp disk.cpp errors.cpp evaluator.cpp examiner.cpp expander.cpp
          file_functions.cpp file_sizes.cpp finished_task.cpp folder_listings.cpp forecaster.cpp glob.cpp
          glob_filter.cpp glob_function.cpp graph.cpp history.cpp ids.cpp indirect_inputs.cpp input_checker.cpp
          input_finder.cpp key_fields.cpp made_file.cpp makers.cpp matcher.cpp matching.cpp needs.cpp not_a_task.cpp
          outcomes.cpp outliner.cpp output_checker.cpp output_claims.cpp output_index.cpp overlap.cpp parts.cpp paths.cpp
          prefetcher.cpp preview.cpp purged_files.cpp read_function.cpp recent_files.cpp recipes.cpp references.cpp replacer.cpp requirements.cpp
          resources.cpp results.cpp run_decider.cpp run_reason.cpp schema_1_inputs.cpp scope.cpp selection.cpp
          shared_outputs.cpp sharing.cpp software.cpp source_stamps.cpp staleness.cpp surroundings.cpp tasks.cpp temp_files.cpp temp_space.cpp temp_view.cpp
          trace.cpp users.cpp value_cache.cpp value_texts.cpp work_builder.cpp
  USES workflow protocol cache
  LIBRARIES Threads::Threads)
