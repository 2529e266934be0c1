stint_part(graph
  SOURCES check.cpp disk.cpp examine.cpp expand.cpp file_functions.cpp fingerprint.cpp graph.cpp ids.cpp
          matching.cpp outputs.cpp resources.cpp results.cpp scope.cpp tasks.cpp temp.cpp work.cpp
  USES workflow protocol)
