stint_part(runner SOURCES cancel.cpp run.cpp session.cpp sleeper.cpp USES store slurm local)
