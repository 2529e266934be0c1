"""Replays recorded task graphs in workers, and compares each run with the best that any schedule could do.

A graph is a CSV file with a row for each task: id, step, runtime_s, peak_rss_bytes, cpu_percent, and the ids of its
parents. It needs a Slurm cluster, such as the one that tests/cluster/slurm-sandbox starts.
"""

import argparse
import csv
import graphlib
import json
import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from measure import QUEUE_SECONDS, PlannedTask, behind_queue, in_pilots, judge, measure, wait_for_empty_queue

SPEED = 60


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


def in_order(tasks: dict[str, Task]) -> list[str]:
    return list(graphlib.TopologicalSorter({name: task.parents for name, task in tasks.items()}).static_order())


def bound(tasks: dict[str, Task], cpus: int) -> float:
    ends: dict[str, float] = {}
    for name in in_order(tasks):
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


def replay(command: list[str], tasks: dict[str, Task], folder: Path, cpus: int) -> tuple[float, int]:
    """The time until the last task's end, over the bound, and the count of sbatch calls."""
    wait_for_empty_queue()
    # Slurm counts the wait in whole seconds, so each run begins at the same point in one.
    time.sleep(1 - time.time() % 1)
    began = time.time()
    cost = measure([*behind_queue(folder), *command], folder)
    ran = folder / "ran"
    if sorted(ran.read_text().split()) != sorted(tasks):
        raise SystemExit(f"the tasks in {folder} did not each run once")
    seconds = ran.stat().st_mtime - began
    ran.unlink()
    return seconds / bound(tasks, cpus), cost.sbatch_calls


def with_stint(stint: str, tasks: dict[str, Task], folder: Path, cpus: int) -> tuple[float, int]:
    forced = [f"--force={step}" for step in {task.step for task in tasks.values()}]
    return replay([stint, "run", "--workers=auto", f"--cpus={cpus}", *forced], tasks, folder, cpus)


def with_rival(rival: str, tasks: dict[str, Task], folder: Path) -> float:
    plan = [
        PlannedTask(name, f"sleep {task.seconds}; echo {name} >> ran", task.parents, task.cpus, task.mib)
        for name in in_order(tasks)
        for task in [tasks[name]]
    ]
    return replay(in_pilots(rival, plan, folder, 2, 16), tasks, folder, 32)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stint", required=True, type=lambda path: str(Path(path).absolute()))
    parser.add_argument("--rivals", action="store_true", help="also TaskVine and Parsl, which this Python must have")
    parser.add_argument("graphs", nargs="+", type=Path)
    arguments = parser.parse_args()
    firsts, seconds = [], []
    for path in arguments.graphs:
        tasks = read_graph(path)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_workflow(tasks, folder)
            (first, calls), (second, _) = (with_stint(arguments.stint, tasks, folder, cpus) for cpus in (32, 6))
            print(f"{path.stem}: {first:.2f} times the bound on 32 CPUs, and then {second:.2f} on 6")
            judge("sbatch calls", calls, 6)
            for rival in ("TaskVine", "Parsl") if arguments.rivals else ():
                theirs = with_rival(rival, tasks, folder)
                judge(f"stint / {rival}, which took {theirs:.2f} times the bound", first / theirs, 1)
        firsts.append(first)
        seconds.append(second)
    print("On average")
    judge("first run / the bound", statistics.mean(firsts), 1.3)
    judge("second run / the bound", statistics.mean(seconds), 1.25)


if __name__ == "__main__":
    main()
