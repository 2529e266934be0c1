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
from dataclasses import dataclass
from pathlib import Path

from measure import QUEUE_SECONDS, PlannedTask, behind_queue, first_sbatch, in_pilots, judge, measure, wait_in_queue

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


def least_seconds(tasks: dict[str, Task], cpus: int) -> float:
    ends: dict[str, float] = {}
    for name in in_order(tasks):
        ends[name] = tasks[name].seconds + max((ends[parent] for parent in tasks[name].parents), default=0)
    return max(*ends.values(), sum(task.seconds * task.cpus for task in tasks.values()) / cpus)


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


@dataclass
class Replay:
    outside_queue: float  # Seconds from the command's start to the last task's end, less the wait in the queue.
    before_sbatch: float  # The first part of that.
    sbatch_calls: int

    def over_bound(self, tasks: dict[str, Task], cpus: int) -> float:
        return (QUEUE_SECONDS + self.outside_queue) / (QUEUE_SECONDS + least_seconds(tasks, cpus))


def replay(command: list[str], tasks: dict[str, Task], folder: Path) -> Replay:
    cost = measure([*behind_queue(folder), *command], folder)
    ran = folder / "ran"
    if sorted(ran.read_text().split()) != sorted(tasks):
        raise SystemExit(f"the tasks in {folder} did not each run once")
    seconds = ran.stat().st_mtime - cost.began
    ran.unlink()
    return Replay(seconds - wait_in_queue(folder), first_sbatch(folder) - cost.began, cost.sbatch_calls)


def with_stint(stint: str, tasks: dict[str, Task], folder: Path, cpus: int) -> Replay:
    forced = [f"--force={step}" for step in {task.step for task in tasks.values()}]
    return replay([stint, "run", "--workers=auto", f"--cpus={cpus}", *forced], tasks, folder)


def with_rival(rival: str, tasks: dict[str, Task], folder: Path) -> Replay:
    plan = [
        PlannedTask(name, f"sleep {task.seconds}; echo {name} >> ran", task.parents, task.cpus, task.mib)
        for name in in_order(tasks)
        for task in [tasks[name]]
    ]
    return replay(in_pilots(rival, plan, folder, 2, 16), tasks, folder)


def compare(stint: str, tasks: dict[str, Task], rivals: list[str], repeats: int) -> tuple[float, float]:
    """Returns the first and the second run over their bounds.

    The tools take turns. Each first run begins with no state, but with whatever stint has cached of the site.
    """
    firsts: dict[str, list[Replay]] = {name: [] for name in ("stint", *rivals)}
    second = 0.0
    for turn in range(repeats):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_workflow(tasks, folder)
            firsts["stint"].append(with_stint(stint, tasks, folder, 32))
            if turn == 0:
                second = with_stint(stint, tasks, folder, 6).over_bound(tasks, 6)
            for rival in rivals:
                firsts[rival].append(with_rival(rival, tasks, folder))
    medians = {name: statistics.median(run.outside_queue for run in runs) for name, runs in firsts.items()}
    for name, runs in firsts.items():
        times = ", ".join(f"{run.outside_queue:.3f} ({run.before_sbatch:.3f})" for run in runs)
        print(f"  {name:9} seconds outside the queue (and before sbatch): {times}")
    first = statistics.median(run.over_bound(tasks, 32) for run in firsts["stint"])
    print(f"  {first:.3f} times the bound on 32 CPUs, and then {second:.3f} on 6")
    judge("sbatch calls", max(run.sbatch_calls for run in firsts["stint"]), 6)
    for rival in rivals:
        judge(f"stint / {rival}", medians["stint"] / medians[rival], 1)
    return first, second


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stint", required=True, type=lambda path: str(Path(path).absolute()))
    parser.add_argument(
        "--rival", action="append", default=[], choices=["TaskVine", "Parsl"], help="this Python must have it"
    )
    parser.add_argument("--repeats", type=int, default=1, help="take the median of so many first runs")
    parser.add_argument("graphs", nargs="+", type=Path)
    arguments = parser.parse_args()
    results = []
    for path in arguments.graphs:
        print(path.stem)
        results.append(compare(arguments.stint, read_graph(path), arguments.rival, arguments.repeats))
    print("On average")
    judge("first run / the bound", statistics.mean(first for first, _ in results), 1.3)
    judge("second run / the bound", statistics.mean(second for _, second in results), 1.25)


if __name__ == "__main__":
    main()
