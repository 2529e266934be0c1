"""What a task hears of Slurm's signals, and what is made of Slurm's kills."""

import pytest
from needs import need

OPEN_MPI = "mpirun.openmpi --allow-run-as-root --oversubscribe"
# Its argument is the signal that it handles. It lives on for a while in which a second could come.
LISTENER = """#!/bin/bash
left=-1
trap "note $1; left=20" "$1"
note ready
while ((--left)) && [[ ! -e $TEST_FOLDER/gates/gate ]]; do sleep 0.1; done
"""


def start_listeners(project, keys, count=1):
    project.write("listen", LISTENER).chmod(0o755)
    project.workflow("[steps.a]\n" + keys)
    run = project.start()
    project.wait_for_note("ready", count)
    return run, project.wait_for_job("a")


@pytest.mark.parametrize("script", ["./listen TERM", "srun ./listen TERM"])
def test_a_task_hears_sigterm_once_where_slurm_tells_only_the_job(private_slurm, script):
    slurm = private_slurm("ProctrackType=proctrack/pgid")
    run, job = start_listeners(slurm, f"run = '{script}; true'")
    slurm.cluster.command("scancel", job)
    run.wait(1)
    assert slurm.notes() == ["ready", "TERM"]


def test_a_task_hears_sigterm_once_where_slurm_tells_every_process(slurm):
    run, job = start_listeners(slurm, "run = './listen TERM'")
    slurm.cluster.command("scancel", job)
    run.wait(1)
    assert slurm.notes() == ["ready", "TERM"]


@pytest.mark.parametrize(
    ("nodes", "script"), [(1, "srun ./listen USR1"), (2, "srun ./listen USR1"), (1, 'srun sh -c "./listen USR1; :"')]
)
def test_each_rank_hears_the_notice_once(slurm, nodes, script):
    run, job = start_listeners(slurm, f"resume = 1\nnodes = {nodes}\nrun = '{script}; exit 3'", nodes)
    slurm.cluster.command("scancel", "--batch", "--signal=USR1", job)
    run.wait(1)
    assert slurm.notes().count("USR1") == nodes
    assert slurm.attempt("a")["exit_status"] == 3


@pytest.mark.parametrize("nodes", [1, 2])
def test_the_notice_kills_no_rank_that_has_no_handler(slurm, nodes):
    script = "trap 'note passed' USR1; srun ./listen HUP & wait $! || wait $!; exit 3"
    run, job = start_listeners(slurm, f'resume = 1\nnodes = {nodes}\nrun = "{script}"', nodes)
    slurm.cluster.command("scancel", "--batch", "--signal=USR1", job)
    slurm.wait_for_note("passed")
    slurm.wait_for_polls(1)
    slurm.release()
    run.wait(1)
    assert slurm.attempt("a")["exit_status"] == 3


@pytest.mark.parametrize(
    "mpirun",
    [
        f"{OPEN_MPI} --mca ras ^slurm -n 1 ./listen HUP :",
        "mpirun.mpich -launcher fork -n 1 ./listen HUP :",
        # The node's name is not the host's, so this one takes it for another, and starts its ranks through srun.
        OPEN_MPI,
    ],
)
def test_under_mpirun_the_notice_reaches_once_each_rank_with_a_handler(slurm, mpirun):
    need(mpirun.split()[0])
    keys = f"resume = 1\nntasks = 3\nrun = '{mpirun} -n 2 ./listen USR1; exit 3'"
    run, job = start_listeners(slurm, keys, 2 + mpirun.count("HUP"))
    slurm.cluster.command("scancel", "--batch", "--signal=USR1", job)
    slurm.wait_for_note("USR1", 2)
    slurm.wait_for_polls(1)
    slurm.release()
    run.wait(1)
    assert slurm.notes().count("USR1") == 2
    assert slurm.attempt("a")["exit_status"] == 3


@pytest.mark.parametrize("launcher", ["", "srun"])
def test_a_memory_kill_makes_the_task_grow_and_has_its_cost(slurm, launcher):
    slurm.write("hog.py", "import time\nheld = b'x' * (120 << 20)\ntime.sleep(5)\n")
    slurm.workflow(f"[steps.a]\nmem = '100M'\nrun = 'sleep 2; {launcher} python3 hog.py'")
    slurm.run()
    killed, grown = slurm.tasks()["a"]["attempts"]
    assert (killed["outcome"], grown["mem_mib"]) == ("out_of_memory", 200)
    assert killed["wall_s"] > 0
