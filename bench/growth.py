"""What ten times the work costs, for each workflow in shapes.py. It needs strace and GNU time, and no cluster."""

import argparse
import os
import resource
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from shapes import SHAPES, Shape

MOST_GROWTH = 15


@dataclass
class Cost:
    cpu_ms: float
    mib: float
    calls: int


def run(command: list[str], folder: Path) -> None:
    environment = os.environ | {"STINT_EXECUTOR": "local"}
    done = subprocess.run(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(command[:12])} failed:\n{(done.stdout + done.stderr)[-2000:]}")


def cpu_ms_of(command: list[str], folder: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(command, folder)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def cost_of(stint: str, shape: Shape, size: int) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        folder, figures = Path(scratch) / "project", Path(scratch) / "figures"
        folder.mkdir()
        case = shape.make(folder, size)
        (folder / "stint.toml").write_text(case.workflow)
        if case.prepare:
            run([stint, *case.prepare], folder)
        command = [stint, *case.command]
        cpu_ms = min(cpu_ms_of(command, folder) for _ in range(3))
        # A child of this script would start with the script's own peak.
        run(["time", "-f", "%M", "-o", str(figures), *command], folder)
        mib = int(figures.read_text()) / 1024
        trace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=%file,getdents64", "-c", "-U", "calls"]
        run([*trace, "-o", str(figures), *command], folder)
        return Cost(cpu_ms, mib, int(figures.read_text().split()[-2]))


def report(stint: str, names: list[str]) -> None:
    print("\nTen times the work: CPU time (the least of three runs), peak memory, and calls on files")
    for name in names:
        shape = SHAPES[name]
        small, large = (cost_of(stint, shape, size) for size in (shape.size, 10 * shape.size))
        growth = (large.cpu_ms / small.cpu_ms, large.mib / small.mib, large.calls / small.calls)
        print(
            f"  {'met   ' if max(growth) <= MOST_GROWTH else 'MISSED'} {name:36} {10 * shape.size:8}"
            f" {large.cpu_ms:7.0f} ms {growth[0]:5.1f}x {large.mib:5.0f} MiB {growth[1]:4.1f}x"
            f" {large.calls:7} calls {growth[2]:5.1f}x",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=f"some of {', '.join(SHAPES)} (default: all)")
    parser.add_argument("--stint", required=True, type=Path)
    arguments = parser.parse_args()
    if unknown := set(arguments.shapes) - set(SHAPES):
        parser.error(f"unknown shape: {', '.join(unknown)}")
    report(str(arguments.stint.resolve()), arguments.shapes or list(SHAPES))


if __name__ == "__main__":
    main()
