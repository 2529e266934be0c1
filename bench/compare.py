"""stint beside other ways of doing the same work. Start it with bench/run, which gives it a cluster."""

import argparse
import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import growth
import workers
from measure import (
    RIVALS,
    Cost,
    PlannedTask,
    cpu_seconds,
    forget_cached,
    in_pilots,
    judge,
    measure,
    medians,
    output_of,
    outputs_opened,
    peak_mib,
)
from shapes import SHAPES

# strace holds back each thread by itself, as a busy file server does.
SLOW_STAT = ["strace", "-f", "--seccomp-bpf", "-o/dev/null", "-etrace=%%stat", "-einject=%%stat:delay_enter=1ms"]

FAN = """
[steps.one]
foreach = "i in range({count})"
outputs = {{ file = "out/{{{{ i }}}}" }}
run = "echo {{{{ i }}}} > {{{{ outputs.file }}}}"
{more}

[steps.gather]
outputs = "all"
run = "xargs cat < {{{{ list_file(one.file) }}}} > {{{{ outputs }}}}"
"""

CHAIN = """
[steps.link]
foreach = "i in range(10)"
after = "link[i = i - 1]"
run = "echo {{{{ i }}}} >> all"
{more}
"""

LARGE = """
[steps.copy]
inputs = "{source}"
outputs = "copy"
run = "head -c 2G {{{{ inputs }}}} > {{{{ outputs }}}}"
"""


class Bench:
    def __init__(self, stint: str, baseline: str | None, folder: Path, repeats: int, snakemake: bool) -> None:
        self.stint = stint
        self.baseline = baseline
        self.root = folder
        self.repeats = repeats
        self.snakemake = snakemake

    def fresh(self, files: dict[str, str]) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self.root))
        (folder / "out").mkdir()
        for name, text in files.items():
            (folder / name).write_text(text)
        return folder

    def contender(self, command: list[str], lines: int, workflow: str = "", plan: str = "") -> Callable[[], Cost]:
        """The command must leave a file `all` with a line from each task."""

        def run() -> Cost:
            folder = self.fresh({"stint.toml": workflow, "plan.json": plan})
            cost = measure(command, folder)
            if sorted(map(int, (folder / "all").read_text().split())) != list(range(lines)):
                raise SystemExit(f"{' '.join(command)} gave a wrong result in {folder}")
            shutil.rmtree(folder)
            return cost

        return run

    def with_stint(self, workflow: str, lines: int) -> Callable[[], Cost]:
        return self.contender([self.stint, "run"], lines, workflow)

    def rivals(self, shape: str, lines: int) -> dict[str, Callable[[], Cost]]:
        found = {"sbatch by hand": self.contender(["bash", str(RIVALS / "by_hand.sh"), shape], lines)}
        if shape == "fan":
            plan = [PlannedTask(str(i), f"echo {i} > out/{i}", []) for i in range(lines)]
            plan.append(PlannedTask("gather", "cat out/* > all", [task.id for task in plan]))
        else:
            plan = [PlannedTask(str(i), f"echo {i} >> all", [str(i - 1)] if i else []) for i in range(lines)]
        planned = self.fresh({})
        parsl = in_pilots("Parsl", plan, planned, 1, 2)
        found[f"parsl {version('parsl')}"] = self.contender(parsl, lines, plan=(planned / "plan.json").read_text())
        submitit = [sys.executable, str(RIVALS / "with_submitit.py"), shape]
        found[f"submitit {version('submitit')}"] = self.contender(submitit, lines)
        if self.snakemake:
            name = f"snakemake {output_of('snakemake', '--version').strip()}"
            flags = ["--executor", "slurm", "--jobs", "200", "--default-resources", "mem_mb=1000"]
            found[name] = self.contender(["snakemake", shape, "-s", str(RIVALS / "Snakefile"), *flags], lines)
        return found

    def fan(self) -> None:
        contenders = self.rivals("fan", 200)
        contenders["stint"] = self.with_stint(FAN.format(count=200, more=""), 200)
        contenders["stint, pack"] = self.with_stint(FAN.format(count=200, more="pack = 100"), 200)
        costs = show("Fan: 200 tasks and a gather", medians(contenders, self.repeats))
        judge("stint / sbatch by hand", costs["stint"].seconds / costs["sbatch by hand"].seconds, 1.3)
        judge("stint's RPCs", costs["stint"].rpcs, 6)
        judge("stint, pack / parsl", costs["stint, pack"].seconds / costs[f"parsl {version('parsl')}"].seconds, 1 / 4)

    def chain(self) -> None:
        contenders = self.rivals("chain", 10)
        contenders["stint"] = self.with_stint(CHAIN.format(more=""), 10)
        contenders["stint, reuse"] = self.with_stint(CHAIN.format(more="reuse = true"), 10)
        costs = show("Chain: 10 tasks in a row", medians(contenders, self.repeats))
        judge("stint / sbatch by hand", costs["stint"].seconds / costs["sbatch by hand"].seconds, 1.15)
        judge("stint, reuse / sbatch by hand", costs["stint, reuse"].seconds / costs["sbatch by hand"].seconds, 1 / 3)
        judge("stint, reuse: sbatch calls", costs["stint, reuse"].sbatch_calls, 2)

    def many(self) -> None:
        count = 20_000
        script = f"seq 0 {count - 1} | xargs -P2 -I@ bash -c 'echo @ > out/@'; ls out | (cd out; xargs cat) > all"
        contenders = {
            "xargs -P2": self.contender(["bash", "-c", script], count),
            "stint": self.with_stint(FAN.format(count=count, more='pack = "auto"'), count),
        }
        costs = show('20,000 tasks with pack = "auto"', medians(contenders, 1))
        judge("stint / xargs", costs["stint"].seconds / costs["xargs -P2"].seconds, 3)
        judge("sbatch calls", costs["stint"].sbatch_calls, 20)

    def large_folders(self, count: int) -> tuple[Path, Path]:
        # A gather slows ninja more than tenfold, so it gets none.
        rules = "rule one\n  command = echo $i > $out\n"
        edges = "".join(f"build out/{i}: one\n  i = {i}\n" for i in range(count))
        workflow = FAN.format(count=count, more="pack = 1000")
        return self.fresh({"stint.toml": workflow}), self.fresh({"build.ninja": rules + edges})

    def plan(self) -> None:
        ours, theirs = self.large_folders(100_000)
        our_million, their_million = self.large_folders(1_000_000)
        contenders = {
            "ninja -n": lambda: measure(["ninja", "-n", "--quiet"], theirs),
            "stint plan": lambda: measure([self.stint, "plan"], ours),
            "ninja -n, a million": lambda: measure(["ninja", "-n", "--quiet"], their_million),
            "stint plan, a million": lambda: measure([self.stint, "plan"], our_million),
        }
        costs = show("A dry run of 100,000 tasks", medians(contenders, self.repeats), memory=True)
        judge("time, stint / ninja", costs["stint plan"].seconds / costs["ninja -n"].seconds, 1.5)
        judge("memory, stint / ninja", costs["stint plan"].peak_mib / costs["ninja -n"].peak_mib, 1.5)
        judge("time, a million / 100,000", costs["stint plan, a million"].seconds / costs["stint plan"].seconds, 12)
        million = costs["stint plan, a million"]
        judge("time for a million, stint / ninja", million.seconds / costs["ninja -n, a million"].seconds, 1)
        judge("MiB for a million", million.peak_mib, 300)

    def rerun(self) -> None:
        ours, theirs = self.large_folders(100_000)
        measure([self.stint, "run"], ours)
        measure(["ninja", "-j2"], theirs)
        contenders = {
            "ninja": lambda: measure(["ninja"], theirs),
            "stint run": lambda: measure([self.stint, "run"], ours),
            "stint status": lambda: measure([self.stint, "status"], ours),
        }
        costs = show("100,000 finished tasks, and nothing to do", medians(contenders, self.repeats))
        judge("stint run / ninja", costs["stint run"].seconds / costs["ninja"].seconds, 1.5)
        judge("stint run: RPCs", costs["stint run"].rpcs, 0)
        judge("stint status / stint run", costs["stint status"].seconds / costs["stint run"].seconds, 1 / 5)

        contenders = {
            "ninja": lambda: measure([*SLOW_STAT, "ninja"], theirs),
            "stint run": lambda: measure([*SLOW_STAT, self.stint, "run"], ours),
        }
        costs = show("The same, where each stat takes 1 ms", medians(contenders, 1))
        judge("stint run / ninja", costs["stint run"].seconds / costs["ninja"].seconds, 1 / 5)

    def shapes(self) -> None:
        growth.report(self.stint, list(SHAPES))

    def files(self) -> None:
        """What it costs to judge files by their content, beside a release that did not."""
        if not self.baseline:
            print("\nThe part `files` needs --baseline, and is left out")
            return
        programs = {"stint": self.stint, "baseline": self.baseline}
        reruns: dict[str, Callable[[], Cost]] = {}
        for name, program in programs.items():
            folder = self.fresh({"stint.toml": FAN.format(count=100_000, more="pack = 1000")})
            measure([program, "run"], folder)
            reruns[name] = functools.partial(measure, [program, "run"], folder)
            if name == "stint":
                opened = outputs_opened([program, "run"], folder)
        costs = show("100,000 finished tasks, and nothing to do", medians(reruns, max(self.repeats, 9)))
        judge("stint / baseline", costs["stint"].seconds / costs["baseline"].seconds, 1.1)
        judge("outputs opened", opened, 0)

        source = self.root / "large-input"
        with source.open("wb") as file:
            for _ in range(20 << 10):
                file.write(os.urandom(1 << 10) * (1 << 10))

        def large(program: str) -> Cost:
            folder = self.fresh({"stint.toml": LARGE.format(source=source)})
            forget_cached(source)
            cost = measure([program, "run"], folder)
            if (folder / "copy").stat().st_size != 2 << 30:
                raise SystemExit(f"{program} gave a wrong result in {folder}")
            shutil.rmtree(folder)
            return cost

        contenders: dict[str, Callable[[], Cost]] = {
            name: functools.partial(large, program) for name, program in programs.items()
        }
        costs = show("A task with a 20 GiB input and a 2 GiB output", medians(contenders, self.repeats))
        judge("seconds more than the baseline", costs["stint"].seconds - costs["baseline"].seconds, 5)
        source.unlink()

    def idle(self) -> None:
        period = 90
        workflow = '[steps.one]\nforeach = "i in range(1000)"\nrun = "true"\nsbatch_args = ["--begin=now+1hour"]'
        folder = self.fresh({"stint.toml": workflow})
        with subprocess.Popen([self.stint, "run", "--quiet"], cwd=folder, stdout=subprocess.DEVNULL) as controller:
            try:
                time.sleep(5)
                before = cpu_seconds(controller.pid)
                time.sleep(period)
                share = 100 * (cpu_seconds(controller.pid) - before) / period
                memory = peak_mib(controller.pid)
                queued = json.loads(output_of(self.stint, "status", "--json", folder=folder))["steps"][0]["queued"]
            finally:
                output_of(self.stint, "cancel", folder=folder)
        print(f"\nA controller that waits on {queued} jobs for {period} s, its squeue calls included")
        judge("% of a core", share, 0.5)
        judge("MiB", memory, 30)


def show(title: str, costs: dict[str, Cost], memory: bool = False) -> dict[str, Cost]:
    print(f"\n{title}")
    for name, cost in costs.items():
        other = f"{cost.peak_mib:5.0f} MiB" if memory else f"{cost.rpcs:5} RPCs"
        print(f"  {name:24} {cost.seconds:8.2f} s {other}")
    return costs


def main() -> None:
    parts = ["fan", "chain", "many", "plan", "rerun", "shapes", "files", "idle", *workers.PARTS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"some of {', '.join(parts)} (default: all but million)"
    )
    parser.add_argument("--repeats", type=int, default=3, help="runs of each contender, whose median counts")
    parser.add_argument("--snakemake", action="store_true", help="also the snakemake on PATH, with its Slurm plugin")
    parser.add_argument("--baseline", help="the absolute path of stint 0.1.0, for the part `files`")
    parser.add_argument("--stint", required=True)
    parser.add_argument("--folder", type=Path, required=True)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"unknown part: {', '.join(unknown)}")

    os.environ.update(XDG_CACHE_HOME=str(arguments.folder / "cache"), XDG_CONFIG_HOME=str(arguments.folder / "config"))
    bench = Bench(arguments.stint, arguments.baseline, arguments.folder, arguments.repeats, arguments.snakemake)
    print(f"{output_of(arguments.stint, '--version').strip()}, {output_of('sbatch', '--version').strip()},", end=" ")
    print(f"ninja {output_of('ninja', '--version').strip()}, {os.cpu_count()} cores")
    # stint reads the site's limits once a day, and this is that once.
    bench.with_stint(FAN.format(count=2, more=""), 2)()
    for part in arguments.parts or [part for part in parts if part != "million"]:
        if part in workers.PARTS:
            workers.PARTS[part](arguments.stint, bench.fresh({}))
        else:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
