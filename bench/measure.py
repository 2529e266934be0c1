"""Running one command in a fresh folder, and what it cost."""

import json
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

RIVALS = Path(__file__).resolve().parent / "rivals"
QUEUE_SECONDS = 5

# What Slurm's own daemons send while jobs run, and what reading the counters sends.
NOT_FROM_CLIENTS = re.compile(
    r"MESSAGE_|ACCOUNTING_|REQUEST_(COMPLETE_|STEP_COMPLETE|STATS_INFO|PERSIST_INIT|CONTROL_STATUS)"
)


@dataclass
class Cost:
    seconds: float
    peak_mib: float  # Never less than this script's own, which a child starts out with.
    rpcs: int
    sbatch_calls: int
    began: float = 0  # By the clock that dates files.


@dataclass
class PlannedTask:
    """A task for a rival's pilot jobs. It comes after its parents in the plan."""

    id: str
    script: str
    parents: list[str]
    cpus: int = 1
    mib: int = 100


def in_pilots(rival: str, plan: list[PlannedTask], folder: Path, pilots: int, cpus: int) -> list[str]:
    """The command that has Parsl or TaskVine run the plan."""
    (folder / "plan.json").write_text(json.dumps([vars(task) for task in plan]))
    return [sys.executable, str(RIVALS / f"with_{rival.lower()}.py"), str(pilots), str(cpus)]


def behind_queue(folder: Path) -> list[str]:
    """The start of a command whose jobs each wait in the queue."""
    wrapper = folder / "bin/sbatch"
    wrapper.parent.mkdir(exist_ok=True)
    calls = folder / "sbatch-calls"
    calls.write_text("")
    wrapper.write_text(
        f"#!/bin/bash\necho $EPOCHREALTIME >>{shlex.quote(str(calls))}\n"
        f'exec {shutil.which("sbatch")} --begin=now+{QUEUE_SECONDS} "$@"\n'
    )
    wrapper.chmod(0o755)
    return ["env", f"PATH={wrapper.parent}:{os.environ['PATH']}"]


def first_sbatch(folder: Path) -> float:
    """When a command behind the queue first called it."""
    return float((folder / "sbatch-calls").read_text().split()[0].replace(",", "."))


def wait_in_queue(folder: Path) -> float:
    """From the first sbatch call behind the queue until Slurm first started a job.

    Slurm counts `--begin` in whole seconds and schedules once in each, so this varies by over a second.
    """
    asked = first_sbatch(folder)
    log = Path(output_of("scontrol", "show", "config").split("SlurmctldLogFile")[1].split()[1])
    stamps = re.findall(r"^\[(\S+)\] sched\S* (?:Allocate|_start_job)", log.read_text(), re.MULTILINE)
    starts = (datetime.fromisoformat(stamp).timestamp() for stamp in stamps)
    return min(start for start in starts if start > asked) - asked


def judge(what: str, value: float, most: float) -> None:
    print(f"  {'met   ' if value <= most else 'MISSED'} {what}: {value:.4g} (target: at most {most:.3g})", flush=True)


def output_of(*command: str, folder: Path = Path()) -> str:
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def rpc_counts() -> dict[str, int]:
    by_type = output_of("sdiag").split("by message type")[1].split("by user")[0]
    counts = {name: int(count) for name, count in re.findall(r"(\w+)\s+\(\s*\d+\) count:(\d+)", by_type)}
    return {name: count for name, count in counts.items() if not NOT_FROM_CLIENTS.match(name)}


def wait_for_empty_queue() -> None:
    while output_of("squeue", "--noheader"):
        time.sleep(0.5)


def measure(command: Sequence[str], folder: Path) -> Cost:
    wait_for_empty_queue()
    output_of("sdiag", "--reset")
    with tempfile.TemporaryFile() as log:
        began, began_by_date = time.monotonic(), time.time()
        child = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.monotonic() - began
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            log.seek(0)
            raise SystemExit(f"{' '.join(command)} failed:\n{log.read().decode(errors='replace')[-3000:]}")
    counts = rpc_counts()
    calls = counts.get("REQUEST_SUBMIT_BATCH_JOB", 0)
    return Cost(seconds, usage.ru_maxrss / 1024, sum(counts.values()), calls, began_by_date)


def medians(contenders: dict[str, Callable[[], Cost]], repeats: int) -> dict[str, Cost]:
    """Runs them in turn, so that a slow spell of the machine hits all alike. Counts are the largest seen."""
    rounds = [{name: run() for name, run in contenders.items()} for _ in range(repeats)]
    results = {}
    for name in contenders:
        costs = [each[name] for each in rounds]
        results[name] = Cost(
            statistics.median(cost.seconds for cost in costs),
            statistics.median(cost.peak_mib for cost in costs),
            max(cost.rpcs for cost in costs),
            max(cost.sbatch_calls for cost in costs),
        )
    return results


def outputs_opened(command: Sequence[str], folder: Path) -> int:
    """How many times it opens a file in `out/`."""
    with tempfile.NamedTemporaryFile("r") as trace:
        output_of("strace", "-f", "--seccomp-bpf", "-e", "trace=open,openat", "-o", trace.name, *command, folder=folder)
        return sum(bool(re.search(r'["/]out/\d', line)) for line in trace)


def forget_cached(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def cpu_seconds(pid: int) -> float:
    """Of a live process, and of the children that it has waited for."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def peak_mib(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
