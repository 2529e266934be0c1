stint_part(job
  SOURCES cgroup.cpp install.cpp launcher.cpp leftovers.cpp log.cpp member.cpp process.cpp process_tree.cpp run.cpp
          scratch.cpp script.cpp shift.cpp signals.cpp task_files.cpp
  USES protocol)
