stint_part(slurm
  SOURCES accounting.cpp arguments.cpp call_budget.cpp canceller.cpp checkup.cpp commands.cpp context.cpp
          environment.cpp executor.cpp folder_board.cpp job_rows.cpp limits_text.cpp memory_board.cpp poller.cpp ranges.cpp
          replies.cpp shared_text.cpp site.cpp site_text.cpp submitter.cpp turns.cpp
  USES protocol
  LIBRARIES Boost::filesystem Threads::Threads)
