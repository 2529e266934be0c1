stint_part(job
  SOURCES attempt.cpp cached_attempt.cpp cgroup.cpp descendants.cpp gpu_watch.cpp install.cpp launcher.cpp leftovers.cpp
          link_targets.cpp log.cpp memory_gauge.cpp memory_watch.cpp mounts.cpp nvidia_smi.cpp
          output_files.cpp permissions.cpp process.cpp process_tree.cpp recipients.cpp scratch.cpp
          script.cpp script_groups.cpp setup.cpp signals.cpp slot.cpp slot_process.cpp task_files.cpp task_queue.cpp
          variables.cpp watched_files.cpp witness.cpp worker.cpp
  USES cache protocol sizing)
