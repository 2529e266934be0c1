"""The cache, `temp_space` and `why`, on the local executor."""

import argparse
import contextlib
import os
import random
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from growth import cpu_ms_of
from measure import judge, output_of

REPEATS = 5
CACHED = '[run]\ncache_dir = "../store"\n[steps.a]\ncache = true\n'


def project_in(folder: Path, name: str, workflow: str) -> Path:
    project = folder / name
    project.mkdir()
    (project / "stint.toml").write_text(workflow)
    return project


def run_of(stint: str, *more: str) -> list[str]:
    return [stint, "run", "--executor", "local", *more]


def seconds_of(command: list[str], folder: Path) -> float:
    began = time.monotonic()
    output_of(*command, folder=folder)
    return time.monotonic() - began


def hashing(stint: str, folder: Path) -> None:
    """A run with a 2 GiB input in the page cache, less the same run with a small one, against xxhsum."""
    workflow = (
        CACHED + 'inputs = "../input"\noutputs = "out"\nrun = "dd if=../input of=out bs=1 skip=1073750000 count=1"\n'
    )
    source = folder / "input"

    def first_run(name: str) -> float:
        shutil.rmtree(folder / "store", ignore_errors=True)
        return seconds_of(run_of(stint), project_in(folder, name, workflow))

    source.write_bytes(b"x")
    overhead = min(first_run(f"small{number}") for number in range(REPEATS))
    with source.open("wb") as file:
        block = os.urandom(1 << 20)
        for _ in range(2048):
            file.write(block)
        os.fsync(file.fileno())
    pairs = [(seconds_of(["xxhsum", "-H2", "input"], folder), first_run(f"large{n}")) for n in range(REPEATS)]
    theirs, ours = min(pair[0] for pair in pairs), min(pair[1] for pair in pairs) - overhead
    print(f"hashing 2 GiB: xxhsum -H2 {theirs:.2f} s, stint {ours:.2f} s")
    judge("time against xxhsum's", ours / theirs, 1 / 0.8)

    project = folder / f"large{REPEATS - 1}"
    trace = folder / "trace"
    output_of("strace", "-fo", str(trace), "-e", "trace=open,openat", *run_of(stint), folder=project)
    judge("opens of the input in a rerun with nothing to do", trace.read_text().count('/input"'), 0)

    wanted = bytes([(project / "out").read_bytes()[0] ^ 1])
    with source.open("r+b") as file:
        file.seek(1_073_750_000)
        file.write(wanted)
    projects = [project_in(folder, "second", workflow), project]
    for each in projects:
        output_of(*run_of(stint), folder=each)
    judge("wrong outputs after one byte changed", sum((each / "out").read_bytes() != wanted for each in projects), 0)


def kill_run(controller: "subprocess.Popen[bytes]", project: Path) -> None:
    """Its worker has a session of its own, and has the project's state on its command line."""
    controller.kill()
    controller.wait()
    for command_line in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if os.fsencode(project / ".stint") in command_line.read_bytes():
                os.kill(int(command_line.parent.name), signal.SIGKILL)


def kills(stint: str, folder: Path, times: int = 200) -> None:
    """Half are killed once they have begun to store, and half once they have begun to restore."""
    script = "mkdir out; for i in 1 2 3 4 5 6; do cp ../input out/$i; done"
    dice = random.Random(1)
    content = dice.randbytes(3 << 20)
    (folder / "input").write_bytes(content)
    workflow = CACHED + f'outputs = "out"\nrun = "{script}"\n'
    wrong = halfway = 0
    for number in range(times):
        is_storing = number % 2 == 0
        if is_storing:
            shutil.rmtree(folder / "store", ignore_errors=True)
        project, other = (project_in(folder, name, workflow) for name in ("killed", "other"))
        place, pattern = (folder, "store/*/*/*/*.draft.*") if is_storing else (project, ".stint-new.out")
        controller = subprocess.Popen(run_of(stint, "--quiet"), cwd=project)
        while controller.poll() is None:
            with contextlib.suppress(OSError):
                if any(place.glob(pattern)):
                    break
            time.sleep(0.001)
        time.sleep(dice.uniform(0, 0.03))
        kill_run(controller, project)
        halfway += any(place.glob(pattern))
        for each in (other, project):
            output_of(*run_of(stint), folder=each)
            wrong += [path.read_bytes() == content for path in (each / "out").iterdir()] != [True] * 6
            shutil.rmtree(each)
    print(f"{times} kills, of which {halfway} left a half-made copy")
    judge("wrong outputs afterwards, in that project or another", wrong, 0)


def temp_space(stint: str, folder: Path) -> None:
    """100 samples, each with three files of 1 MiB in turn, and room for those of 10."""
    steps = [("a", "/dev/zero"), ("b", "{{ a.outputs }}"), ("c", "{{ b.outputs }}"), ("d", "{{ c.outputs }}")]
    workflow = "".join(
        f'[steps.{name}]\nforeach = "s in range(100)"\ntemp = {str(name != "d").lower()}\n'
        f'outputs = "{"out" if name == "d" else "tmp"}/{{{{ s }}}}.{name}"\n'
        f'run = "head -c 1M {source} > {{{{ outputs }}}}"\n'
        for name, source in steps
    )
    project = project_in(folder, "project", workflow)
    peak = 0
    with subprocess.Popen(run_of(stint, "--quiet", "--temp-space", "30M"), cwd=project) as controller:
        while controller.poll() is None:
            with contextlib.suppress(OSError):
                peak = max(peak, sum(path.stat().st_size for path in project.glob("tmp/*")))
            time.sleep(0.005)
    judge("samples left undone", 100 - len(list(project.glob("out/*"))), 0)
    judge("sampled peak of temp outputs, in MiB", peak / (1 << 20), 30)


def why(stint: str, folder: Path, tasks: int = 100_000) -> None:
    loop = f'foreach = "i in range({tasks // 2})"\n'
    workflow = (
        f'[steps.a]\n{loop}outputs = "a/{{{{ i }}}}"\nrun = ": > {{{{ outputs }}}}"\n'
        f'[steps.b]\n{loop}outputs = "b/{{{{ i }}}}"\nrun = ": < {{{{ a.outputs }}}} > {{{{ outputs }}}}"\n'
    )
    project = project_in(folder, "project", workflow)
    output_of(*run_of(stint), folder=project)
    status, ours = (
        min(cpu_ms_of([stint, *words], project) for _ in range(REPEATS)) for words in (["status"], ["why", "b/7"])
    )
    print(f"in a state of {tasks} tasks: status {status:.0f} ms of CPU, why {ours:.0f} ms")
    judge("why against status", ours / status, 2)


def main() -> None:
    benchmarks: dict[str, Callable[..., None]] = {
        "hashing": hashing,
        "kills": kills,
        "temp_space": temp_space,
        "why": why,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stint", required=True, type=Path)
    parser.add_argument("--size", type=int, help="how many kills, or tasks for why")
    parser.add_argument("names", nargs="*", help=f"of {', '.join(benchmarks)}; all by default")
    arguments = parser.parse_args()
    for name in arguments.names or benchmarks:
        sizes = [arguments.size] if arguments.size and name in ("kills", "why") else []
        with tempfile.TemporaryDirectory() as scratch:
            benchmarks[name](str(arguments.stint.resolve()), Path(scratch), *sizes)


if __name__ == "__main__":
    main()
