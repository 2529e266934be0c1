stint_part(graph
  SOURCES check.cpp disk.cpp examine.cpp expand.cpp file_functions.cpp fingerprint.cpp forecast.cpp graph.cpp
          glob.cpp ids.cpp key_fields.cpp matching.cpp needs.cpp not_a_task.cpp outputs.cpp paths.cpp
          read_function.cpp references.cpp
          resources.cpp results.cpp scope.cpp sharing.cpp tasks.cpp temp.cpp trace.cpp users.cpp work.cpp
  USES workflow protocol)
