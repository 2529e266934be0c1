stint_part(runner
  SOURCES forgotten_jobs.cpp installation.cpp installer.cpp loop.cpp named_runs.cpp onlooker.cpp registry.cpp
          run.cpp session.cpp sleeper.cpp state_access.cpp
  USES store slurm local)
