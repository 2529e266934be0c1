stint_part(job
  SOURCES cgroup.cpp install.cpp launcher.cpp leftovers.cpp log.cpp member.cpp mounts.cpp process.cpp
          process_tree.cpp run.cpp scratch.cpp script.cpp setup.cpp shift.cpp signals.cpp task_files.cpp variables.cpp
  USES protocol)
