"""Runs the tasks of plan.json in TaskVine's workers. Arguments: the number of pilots, and the CPUs of each."""

import json
import shlex
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import ndcctools.taskvine as vine  # type: ignore[import]

MIB_PER_CPU = 1000

pilots, cpus = map(int, sys.argv[1:])
plan = {task["id"]: task for task in json.loads(Path("plan.json").read_text())}
waits = {name: len(task["parents"]) for name, task in plan.items()}
children = defaultdict(list)
for name, task in plan.items():
    for parent in task["parents"]:
        children[parent].append(name)

manager = vine.Manager(port=0)
worker = f"vine_worker --cores {cpus} --memory {cpus * MIB_PER_CPU} --disk 4000 127.0.0.1 {manager.port}"
sbatch = ["sbatch", "--parsable", f"--array=1-{pilots}", f"-c{cpus}", f"--mem={cpus * MIB_PER_CPU}", "--wrap", worker]
job = subprocess.run(sbatch, check=True, capture_output=True, text=True).stdout.strip()


def submit(name: str) -> None:
    own = plan[name]
    command = f"cd {shlex.quote(str(Path.cwd()))} && {own['script']}"
    manager.submit(vine.Task(command, tag=name, cores=own["cpus"], memory=own["mib"], disk=1))


try:
    for name in [name for name, count in waits.items() if count == 0]:
        submit(name)
    while not manager.empty():
        if not (done := manager.wait(5)):
            continue
        if not done.successful():
            raise SystemExit(f"task {done.tag} failed: {done.result}")
        for child in children[done.tag]:
            waits[child] -= 1
            if waits[child] == 0:
                submit(child)
finally:
    subprocess.run(["scancel", job], check=True)
