"""Counts what a trivial task asks of the shared filesystem, in the controller, the job and bash together."""

import os
import re
import shlex
import shutil
from pathlib import Path

from measure import judge, measure, wait_for_empty_queue

DATA = "read,readv,pread64,preadv,write,writev,pwrite64,pwritev,sendfile,copy_file_range"
STRACE = ["strace", "-ff", "--seccomp-bpf", "-qq", "-y", "-s0", "-esignal=none"]
STRACE += [f"-etrace=%file,{DATA},getdents64,fsync,fdatasync,syncfs,ftruncate"]
# The kernel answers fstat and getcwd by itself.
LOCAL_CALL = re.compile(r'stat\w*\(\d+<[^>]*>, "",|^getcwd')
RELATIVE_PATH = re.compile(r'^\w+\("[^/]')

# It puts a script that traces in front of the batch script, which is sbatch's first argument that is a file.
# A node runs its own copy of that, so this does too.
SBATCH = """#!/bin/bash
options=()
until [[ -f $1 ]]; do options+=("$1"); shift; done
cp -n "$1" {programs}/batch
exec {sbatch} "${{options[@]}}" {programs}/traced {programs}/batch "${{@:2}}"
"""


def count_calls(traces: Path, project: Path) -> int:
    """Those that name the project's folder or a file in it."""
    lines = (line for trace in traces.iterdir() for line in trace.read_text().splitlines())
    absolute = (re.sub(r'AT_FDCWD<[^>]*>, "/', '"/', line) for line in lines if not LOCAL_CALL.search(line))
    return sum(str(project) in line or bool(RELATIVE_PATH.match(line)) for line in absolute)


def calls_for_each_task(stint: str, root: Path, count: int, options: list[str]) -> float:
    project, traces, programs = root / "project", root / "traces", root / "bin"
    for folder in (project, traces, programs):
        folder.mkdir(parents=True)
    (project / "stint.toml").write_text(
        f'[steps.one]\nforeach = "i in range({count})"\nmem = 100\ntime = 5\n'
        'outputs = "out/{{ i }}"\nrun = "echo {{ i }} > {{ outputs }}"\n'
    )
    strace = [*STRACE, f"-o{traces}/process"]
    # stint gives a job no PWD, and the shell of this script would add one.
    (programs / "traced").write_text(f'#!/bin/sh\nexec env -u PWD {shlex.join(strace)} bash "$@"\n')
    (programs / "sbatch").write_text(SBATCH.format(sbatch=shutil.which("sbatch"), programs=programs))
    (programs / "sbatch").chmod(0o755)
    measure(["env", f"PATH={programs}:{os.environ['PATH']}", *strace, stint, "run", *options], project)
    wait_for_empty_queue()
    if any((project / f"out/{i}").read_text() != f"{i}\n" for i in range(count)):
        raise SystemExit(f"a wrong result in {project}")
    return count_calls(traces, project.resolve()) / count


def file_calls(stint: str, root: Path) -> None:
    print("\nCalls on the shared filesystem, for each one-line task with one output")
    judge("1,000 in a job each", calls_for_each_task(stint, root / "jobs", 1000, []), 40)
    judge("5,000 in a worker", calls_for_each_task(stint, root / "worker", 5000, ["--workers=auto", "--cpus=2"]), 20)
