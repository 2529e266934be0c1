stint_part(runner SOURCES cancel.cpp forgotten_jobs.cpp run.cpp session.cpp sleeper.cpp state_access.cpp USES store slurm local)
