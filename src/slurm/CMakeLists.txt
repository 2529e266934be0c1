stint_part(slurm
  SOURCES accounting.cpp arguments.cpp call_budget.cpp canceller.cpp checkup.cpp commands.cpp context.cpp
          environment.cpp executor.cpp job_rows.cpp limits_text.cpp poll_folder_in_memory.cpp
          poll_folder_on_disk.cpp poller.cpp ranges.cpp replies.cpp shared_reply.cpp shared_squeue.cpp
          site_reader.cpp site_text.cpp submitter.cpp
  USES protocol sizing
  LIBRARIES Boost::filesystem Threads::Threads)
