"""Replays recorded task graphs in workers, and compares each run with the best that any schedule could do.

A graph is a CSV file with a row for each task: id, step, runtime_s, peak_rss_bytes, cpu_percent, and the ids of its
parents. It needs a Slurm cluster, such as the one that tests/cluster/slurm-sandbox starts.
"""

import argparse
import csv
import graphlib
import json
import os
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

SPEED = 60
QUEUE_SECONDS = 5


@dataclass
class Task:
    step: str
    seconds: float
    mib: int
    cpus: int
    parents: list[str]


def read_graph(path: Path) -> dict[str, Task]:
    """Each task asks for what the largest of its step used, with a fifth more memory."""
    with path.open() as file:
        rows = list(csv.DictReader(file))
    tasks = {}
    for row in rows:
        peers = [other for other in rows if other["step"] == row["step"]]
        mib = max(100, *(round(1.2 * int(peer["peak_rss_bytes"]) / 2**20) for peer in peers))
        cpus = max(1, *(round(float(peer["cpu_percent"]) / 100) for peer in peers))
        tasks[row["id"]] = Task(
            row["step"], round(float(row["runtime_s"]) / SPEED, 3), mib, cpus, row["parents"].split()
        )
    return tasks


def bound(tasks: dict[str, Task], cpus: int) -> float:
    ends: dict[str, float] = {}
    for name in graphlib.TopologicalSorter({name: task.parents for name, task in tasks.items()}).static_order():
        ends[name] = tasks[name].seconds + max((ends[parent] for parent in tasks[name].parents), default=0)
    return QUEUE_SECONDS + max(*ends.values(), sum(task.seconds * task.cpus for task in tasks.values()) / cpus)


def write_workflow(tasks: dict[str, Task], folder: Path) -> None:
    data: dict[str, list[dict[str, object]]] = {}
    text = "[let]\ndata = \"read('data.json')\"\n[defaults]\ntime = 5\n"
    for step in dict.fromkeys(task.step for task in tasks.values()):
        own = {name: task for name, task in tasks.items() if task.step == step}
        sources = sorted({tasks[parent].step for task in own.values() for parent in task.parents})
        data[step] = [
            {"id": int(name), "seconds": task.seconds}
            | {f"from_{source}": [int(p) for p in task.parents if tasks[p].step == source] for source in sources}
            for name, task in own.items()
        ]
        needs = " ".join(f"{{{{ [{source}[t.id = p][0].t.id for p in t.from_{source}] }}}}" for source in sources)
        first = next(iter(own.values()))
        text += f'[steps.{step}]\nforeach = "t in data.{step}"\nmem = {first.mib}\ncpus = {first.cpus}\n'
        text += f'run = ": {needs}; sleep {{{{ t.seconds }}}}; echo {{{{ t.id }}}} >> ran"\n'
    (folder / "stint.toml").write_text(text)
    (folder / "data.json").write_text(json.dumps(data))


def timed_run(stint: str, tasks: dict[str, Task], folder: Path, cpus: int) -> str:
    # It counts the calls, and keeps each job in the queue.
    wrapper = folder / "sbatch"
    wrapper.write_text(
        f'#!/bin/sh\necho >>"$0.calls"\nexec {shutil.which("sbatch")} --begin=now+{QUEUE_SECONDS} "$@"\n'
    )
    wrapper.chmod(0o755)
    for name in ("ran", "sbatch.calls"):
        (folder / name).write_text("")
    forced = [f"--force={step}" for step in {task.step for task in tasks.values()}]
    command = [stint, "run", "--workers=auto", f"--cpus={cpus}", *forced]
    began = time.monotonic()
    environment = {**os.environ, "PATH": f"{folder}:{os.environ['PATH']}"}
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    seconds = time.monotonic() - began
    if sorted((folder / "ran").read_text().split()) != sorted(tasks):
        raise SystemExit(f"the tasks in {folder} did not each run once")
    calls = len((folder / "sbatch.calls").read_text())
    return f"{seconds:5.1f} s, {seconds / bound(tasks, cpus):.2f} times the bound, {calls} sbatch"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stint", required=True, type=lambda path: str(Path(path).absolute()))
    parser.add_argument("graphs", nargs="+", type=Path)
    arguments = parser.parse_args()
    for path in arguments.graphs:
        tasks = read_graph(path)
        with tempfile.TemporaryDirectory() as folder:
            write_workflow(tasks, Path(folder))
            for title, cpus in [("first run, 32 CPUs", 32), ("second run, 6 CPUs", 6)]:
                print(f"{path.stem}, {title}: {timed_run(arguments.stint, tasks, Path(folder), cpus)}", flush=True)


if __name__ == "__main__":
    main()
