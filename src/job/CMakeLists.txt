stint_part(job
  SOURCES cgroup.cpp install.cpp launcher.cpp leftovers.cpp link_targets.cpp log.cpp member.cpp memory_gauge.cpp
          mounts.cpp output_files.cpp permissions.cpp process.cpp process_tree.cpp recipients.cpp run.cpp scratch.cpp
          script.cpp setup.cpp shift.cpp signals.cpp task_files.cpp variables.cpp watched_files.cpp witness.cpp
  USES protocol)
