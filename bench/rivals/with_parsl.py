"""Runs the tasks of plan.json in Parsl's pilot jobs. Arguments: the number of pilots, and the CPUs of each."""

import json
import sys
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path

import parsl  # type: ignore[import]


def script(text: str, inputs: Sequence[object] = ()) -> str:
    return text


pilots, cpus = map(int, sys.argv[1:])
provider = parsl.providers.SlurmProvider(cores_per_node=cpus, exclusive=False, init_blocks=pilots, max_blocks=pilots)
provider.walltime = "01:00:00"
executor = parsl.executors.HighThroughputExecutor(address="127.0.0.1", max_workers_per_node=cpus, provider=provider)
executor.cores_per_worker = 0.01  # The test cluster declares more CPUs than its host has.
shell = parsl.bash_app(script)
with parsl.load(parsl.Config(executors=[executor], usage_tracking=0, strategy="none", initialize_logging=False)):
    futures: dict[str, Future[int]] = {}
    for task in json.loads(Path("plan.json").read_text()):
        futures[task["id"]] = shell(task["script"], inputs=[futures[parent] for parent in task["parents"]])
    for future in futures.values():
        future.result()
