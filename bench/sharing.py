"""Shares GPUs and a worker's memory, live and on traces.

`gpus`, `together` and `memory` need a Slurm cluster, such as the one that tests/cluster/slurm-sandbox starts. The
GPUs are those of tests/cluster/gpu-stand-in.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import accumulate
from pathlib import Path
from typing import Any

STAND_IN = Path(__file__).resolve().parents[1] / "tests/cluster/gpu-stand-in"
GPU_WORKERS = '[workers.gpu]\npartition = "gpu"\ngpus = 2\nmax = 1\n[defaults]\nworkers = "gpu"\nmem = "200M"\n'

Attempt = dict[str, Any]


def run(stint: str, workflow: str, lists_processes: bool = True) -> tuple[float, list[Attempt], int]:
    """Gives the seconds, the attempts, and the number of workers. A run that fails ends the benchmark."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "stint.toml").write_text(workflow)
        subprocess.run([sys.executable, STAND_IN, folder / "gpus"], check=True, capture_output=True)
        if not lists_processes:
            (folder / "gpus/hide_processes").touch()
        environment = {**os.environ, "PATH": f"{folder}/gpus/bin:{os.environ['PATH']}"}
        began = time.monotonic()
        done = subprocess.run([stint, "run", "--executor=slurm"], cwd=folder, env=environment, capture_output=True)
        seconds = time.monotonic() - began
        if done.returncode != 0:
            raise SystemExit((done.stdout + done.stderr).decode())
        status = json.loads(subprocess.check_output([stint, "status", "--json"], cwd=folder))
    return seconds, [attempt for task in status["tasks"] for attempt in task["attempts"]], len(status["workers"])


def describe(attempts: list[Attempt]) -> str:
    ran = [attempt for attempt in attempts if attempt["wall_s"]]
    edges = sorted([(a["started_at"], 1) for a in ran] + [(a["started_at"] + a["wall_s"], -1) for a in ran])
    mean = sum(attempt["wall_s"] for attempt in ran) / (edges[-1][0] - edges[0][0])
    outcomes = ", ".join(f"{count} {name}" for name, count in Counter(a["outcome"] for a in attempts).most_common())
    return f"{mean:.1f} at once on average and {max(accumulate(step for _, step in edges))} at most; {outcomes}"


def gpu_step(name: str, mib: int, keys: str, count: int = 32) -> str:
    """Its tasks hold from 5% less than `mib` to 5% more."""
    held = f"{{{{ round({mib} * (0.95 + i * 7 % 11 / 100)) }}}}"
    return f'[steps.{name}]\nforeach = "i in range({count})"\ngpus = 1\n{keys}\nrun = "gpu-hold {held} sleep 2.5"\n'


def gpus(stint: str) -> None:
    def workflow(keys: str) -> str:
        return GPU_WORKERS + "".join(gpu_step(f"holds{gib}", 1024 * gib, keys) for gib in (4, 8, 14))

    whole, attempts, _ = run(stint, workflow(""))
    print(f"a GPU for each: {whole:.1f} s; {describe(attempts)}", flush=True)
    for title, lists_processes in [("processes listed", True), ("only totals", False)]:
        seconds, attempts, _ = run(stint, workflow('share_gpu = true\ngpu_mem = "learn(20G)"'), lists_processes)
        print(f"{title}: {seconds:.1f} s, {whole / seconds:.2f} times as fast; {describe(attempts)}", flush=True)


def together(stint: str) -> None:
    """Two steps run only in pairs, so an even split of their total would admit too many of the larger."""
    keys = 'share_gpu = true\ngpu_mem = "learn(19G)"\npriority = "-i"'
    steps = gpu_step("small", 1024, keys, 12) + gpu_step("large", 15 * 1024, keys, 12)
    _, attempts, _ = run(stint, GPU_WORKERS.replace("gpus = 2", "gpus = 1") + steps, lists_processes=False)
    print(f"steps that start together, with only totals: {describe(attempts)}")


def memory(stint: str) -> None:
    hold = "python3 -S -c 'import sys, time; held = b\"x\" * (int(sys.argv[1]) << 20); time.sleep(2)'"
    workflow = f"""
        workers.pool = {{ cpus = 16, mem = "1500M", max = 1 }}
        [steps.work]
        foreach = "i in range(100)"
        workers = "pool"
        mem = "learn(500M)"
        run = '''{hold} {{{{ 490 if i % 10 == 5 else 60 }}}}'''
    """
    _, attempts, workers = run(stint, workflow)
    print(f"70M tasks in 1500M, one in ten of 500M: {describe(attempts)}; {workers} worker")


def traces(stint: str, paths: list[Path]) -> None:
    shares = []
    for path in paths:
        total = json.loads(subprocess.check_output([stint, "replay", path, "--pool", "256G", "--json"]))["total"]
        pooled = total["pooled"]
        shares.append(pooled["efficiency"])
        print(
            f"{path.stem}: {pooled['efficiency']:.1%} used, against {total['learned']['efficiency']:.1%} task by task;"
            f" {pooled['evicted'] / total['task_count']:.2%} evicted"
        )
    print(f"mean: {statistics.mean(shares):.1%}")


def main() -> None:
    live = {"gpus": gpus, "together": together, "memory": memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stint", required=True, type=lambda path: str(Path(path).absolute()))
    parser.add_argument("work", choices=[*live, "traces"])
    parser.add_argument("traces", nargs="*", type=Path)
    arguments = parser.parse_args()
    if arguments.work in live:
        live[arguments.work](arguments.stint)
    elif arguments.traces:
        traces(arguments.stint, arguments.traces)
    else:
        parser.error("name some traces")


if __name__ == "__main__":
    main()
