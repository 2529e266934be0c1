"""The parts of compare.py that measure workers. Each is given stint's path and an empty folder."""

import getpass
import json
import re
import shutil
import subprocess
import time
from pathlib import Path

from file_calls import file_calls
from measure import (
    QUEUE_SECONDS,
    PlannedTask,
    behind_queue,
    in_pilots,
    judge,
    measure,
    output_of,
    peak_mib,
    wait_in_queue,
)

DEFAULTS = '[defaults]\nworkers = "auto"\nmem = 100\ntime = 5\n'

PYRAMID = """
[steps.low]
foreach = ["k in range(240)", "j in range(4)", "i in range(4)"]
run = "sleep 1; echo >> ran"
[steps.middle]
foreach = ["k in range(240)", "j in range(4)"]
after = "low"
run = "sleep 1; echo >> ran"
[steps.high]
foreach = "k in range(240)"
after = "middle"
run = "sleep 1; echo >> ran"
"""


def write(folder: Path, steps: str) -> None:
    (folder / "stint.toml").write_text(DEFAULTS + steps)


def check_lines(folder: Path, count: int) -> None:
    if (folder / "ran").read_text().count("\n") != count:
        raise SystemExit(f"the tasks in {folder} did not each run once")


def short(stint: str, root: Path) -> None:
    count = 20_000
    plan = [PlannedTask(str(i), f"echo {i} > out/{i}", []) for i in range(count)]
    items = f"seq 0 {count - 1} | "
    seconds = {}
    print("\n20,000 one-line tasks, on 2 CPUs")
    for name in ("xargs", "stint", "GNU parallel", "TaskVine", "Parsl"):
        folder = root / name.split()[-1]
        (folder / "out").mkdir(parents=True)
        write(folder, f'[steps.one]\nforeach = "i in range({count})"\n')
        with (folder / "stint.toml").open("a") as file:
            file.write('outputs = "out/{{ i }}"\nrun = "echo {{ i }} > {{ outputs }}"\n')
        commands = {
            "xargs": ["bash", "-c", items + "xargs -P2 -I@ bash -c 'echo @ > out/@'"],
            "stint": [stint, "run", "--cpus=2"],
            "GNU parallel": ["bash", "-c", items + "parallel -j2 'echo {} > out/{}'"],
        }
        seconds[name] = measure(commands.get(name) or in_pilots(name, plan, folder, 1, 2), folder).seconds
        if any((folder / f"out/{i}").read_text() != f"{i}\n" for i in range(count)):
            raise SystemExit(f"{name} gave a wrong result in {folder}")
        print(f"  {name:24} {seconds[name]:8.2f} s", flush=True)
    for name in seconds.keys() - {"stint"}:
        judge(f"stint / {name}", seconds["stint"] / seconds[name], 1.2 if name == "xargs" else 1)


def uneven(stint: str, folder: Path) -> None:
    script = "sleep {{ 10 if i % 50 == 25 else 0.1 }}; echo >> ran"
    write(folder, f'[steps.one]\nforeach = "i in range(2000)"\nrun = "{script}"')
    print("\n2,000 tasks of 0.1 s, of which one in fifty takes 10 s, on 32 CPUs")
    for title in ("first run", "second run"):
        (folder / "ran").write_text("")
        cost = measure([*behind_queue(folder), stint, "run", "--cpus=32", "--force=one"], folder)
        check_lines(folder, 2000)
        wait = wait_in_queue(folder)
        print(f"  {title}: {cost.seconds:.2f} s, of which {wait:.2f} s in the queue")
        bound = QUEUE_SECONDS + (40 * 10 + 1960 * 0.1) / 32
        judge(f"{title} / the bound", (cost.seconds - wait + QUEUE_SECONDS) / bound, 1.3)


def whole_nodes(stint: str, root: Path) -> None:
    def cap(jobs: int) -> None:
        output_of("sacctmgr", "-i", "modify", "user", getpass.getuser(), "set", f"MaxJobs={jobs}")

    output_of("scontrol", "create", "PartitionName=whole", "Nodes=n1,n2,big1", "OverSubscribe=EXCLUSIVE", "MaxTime=240")
    print("\nA pyramid of 5,040 tasks of 1 s, where each job gets whole nodes")
    for title, most in (("no cap", 1000), ("two running jobs", 2)):
        folder = root / str(most)
        folder.mkdir()
        write(folder, PYRAMID)
        cap(most)
        fresh_cache = ["env", f"XDG_CACHE_HOME={folder}/cache"]
        cost = measure([*fresh_cache, *behind_queue(folder), stint, "run", "--partition=whole"], folder)
        check_lines(folder, 5040)
        time.sleep(5)  # For the accounting to catch up.
        rows = output_of("sacct", "-nXP", "-Snow-1hour", "-oWorkDir,CPUTimeRAW").splitlines()
        charged = sum(int(row.rpartition("|")[2]) for row in rows if row.startswith(str(folder)))
        print(f"  {title}: {cost.seconds:.0f} s, {cost.sbatch_calls} sbatch, {charged} CPU-seconds charged")
        judge("share of those not used", 1 - 5040 / charged, 0.2)
    cap(-1)
    output_of("scontrol", "delete", "PartitionName=whole")


def idle_worker(stint: str, folder: Path) -> None:
    """A worker waits for a task that comes after a long one on this machine."""
    write(
        folder,
        '[steps.first]\nforeach = "i in range(2)"\nrun = "echo $STINT_JOB_PROCESS > worker"\n'
        '[steps.pause]\nafter = "first"\nlocal = true\nrun = "touch paused; sleep 40"\n'
        '[steps.last]\nforeach = "i in range(2)"\nafter = "pause"\nrun = "true"\n',
    )
    with subprocess.Popen([stint, "run", "--quiet"], cwd=folder):
        while not (folder / "paused").exists():
            time.sleep(0.01)
        pid = (folder / "worker").read_text().split(".")[0]
        trace = ["timeout", "30", "strace", "-etrace=%file", "-ttt", "-o", str(folder / "trace"), "-p", pid]
        subprocess.run(trace, capture_output=True, check=False)
        mib = peak_mib(int(pid))
    times = [float(line.split()[0]) for line in (folder / "trace").read_text().splitlines() if str(folder) in line]
    print("\nAn idle worker")
    judge("calls a second on the shared filesystem, in its first 5 s", sum(t < times[0] + 5 for t in times) / 5, 5)
    judge("the same in its last 15 s of 30", sum(t >= times[0] + 15 for t in times) / 15, 1)
    judge("MiB", mib, 20)


def million(stint: str, root: Path) -> None:
    seconds = {}
    print("\nTasks that do nothing, through workers on 2 CPUs")
    for count in (100_000, 1_000_000):
        folder = root / str(count)
        folder.mkdir()
        write(folder, f'[steps.one]\nforeach = "i in range({count})"\nrun = ": {{{{ i }}}}"')
        # A shell is charged with what its children wrote, once they have ended.
        cost = measure(["bash", "-c", 'LC_ALL=C "$0" run --cpus=2 && cat /proc/$$/io > io', stint], folder)
        if json.loads(output_of(stint, "status", "--json", folder=folder))["steps"][0]["done"] != count:
            raise SystemExit(f"not all tasks in {folder} are done")
        gib = int(re.findall(r"wchar: (\d+)", (folder / "io").read_text())[0]) / 2**30
        print(f"  {count:9}: {cost.seconds:6.0f} s, {cost.peak_mib:4.0f} MiB, {gib:.2f} GiB written", flush=True)
        seconds[count] = cost.seconds
        shutil.rmtree(folder)
    judge("time, a million / 100,000", seconds[1_000_000] / seconds[100_000], 12)
    judge("MiB in the controller", cost.peak_mib, 600)
    judge("GiB that the controller wrote", gib, 2)


PARTS = {part.__name__: part for part in (short, uneven, whole_nodes, idle_worker, file_calls, million)}
