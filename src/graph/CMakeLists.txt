stint_part(graph
  SOURCES check.cpp disk.cpp examine.cpp expand.cpp file_functions.cpp fingerprint.cpp forecast.cpp glob.cpp
          glob_filter.cpp graph.cpp ids.cpp input_finder.cpp key_fields.cpp matching.cpp needs.cpp
          not_a_task.cpp output_checker.cpp output_index.cpp outputs.cpp paths.cpp read_function.cpp
          references.cpp replacing.cpp resources.cpp results.cpp schema_1_inputs.cpp scope.cpp
          sharing.cpp source_stamps.cpp staleness.cpp surroundings.cpp tasks.cpp temp_files.cpp
          trace.cpp users.cpp work.cpp
  USES workflow protocol)
