"""An array for the fan, and one job after another for the chain."""

import subprocess
import sys

import submitit  # type: ignore[import]


def shell(script: str) -> None:
    subprocess.run(["bash", "-c", script], check=True)


executor = submitit.SlurmExecutor(folder="submitit")
executor.update_parameters(time=10, array_parallelism=200)
if sys.argv[1] == "fan":
    for job in executor.map_array(shell, [f"echo {i} > out/{i}" for i in range(200)]):
        job.result()
    executor.submit(shell, "cat out/* > all").result()
else:
    for i in range(10):
        executor.submit(shell, f"echo {i} >> all").result()
