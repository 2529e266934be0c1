"""Signals and memory under proctrack/cgroup, where Slurm signals only the batch script and the kernel kills."""

import pytest

# It takes a while to save, and a second signal would show as a second note.
TRAIN = """
    #!/bin/bash
    [[ ! -e checkpoint ]] || exit 0
    trap 'note heard $HOSTNAME; left=3' "$1"
    note started $SLURM_JOB_ID
    left=-1
    while ((left--)); do sleep 1; done
    note saved
    touch checkpoint
    exit 75
"""
CONTAINER = 'container = "/opt/debian.sif"'
TWO_NODES = "nodes = 2\nntasks_per_node = 1"


def start(work, keys, script, ranks=1):
    work.write("train", TRAIN)
    work.workflow(f"[steps.a]\ntime = '20min'\n{keys}\nrun = '{script}'")
    work.stint("run", "--detach")
    return work.wait_for_notes("started", ranks)[0][0]


@pytest.mark.parametrize("keys", ["", CONTAINER], ids=["plain", "container"])
def test_a_cancelled_task_hears_sigterm_once_and_may_clean_up(work, keys):
    path = "PATH=$PATH:$TEST_FOLDER/tools"
    job = start(work, keys, f"{path} ./train TERM & trap wait TERM; wait")
    work.on("head", f"scancel {job}")
    work.wait_for_notes("saved")
    assert len(work.wait_for_notes("heard")) == 1


@pytest.mark.parametrize(
    ("keys", "launcher", "ranks"),
    [(CONTAINER, "PATH=$PATH:$TEST_FOLDER/tools", 1), ("", "srun", 1), (TWO_NODES, "srun --kill-on-bad-exit=0", 2)],
    ids=["container", "srun", "two-nodes"],
)
def test_each_program_hears_the_notice_once_and_the_task_resumes(work, keys, launcher, ranks):
    job = start(work, f"resume = 1\n{keys}", f"{launcher} ./train USR1", ranks)
    work.on("head", f"scancel --batch --signal=USR1 {job}")
    work.wait_for_end()
    assert len(work.wait_for_notes("heard")) == work.notes().count("saved") == ranks
    assert len(work.attempts()["a"]) == 2


def test_a_rank_with_no_handler_lives_until_the_time_limit_and_keeps_its_checkpoint(work):
    job = start(work, "resume = 1", "srun ./train TERM")
    # Slurm sends the notice once the limit is near, so bring the limit near.
    work.site.run("root@head", f"scontrol update job {job} TimeLimit=2")
    work.wait_for_end()
    assert [attempt["outcome"] for attempt in work.attempts()["a"]] == ["timeout", "ok"]
    assert "saved" in work.notes()


def test_the_peak_is_what_the_cgroup_would_kill_for(work):
    work.write(
        "forks.py",
        """
        import os, time
        table = b"x" * (100 << 20)
        for _ in range(20):
            if os.fork() == 0:
                time.sleep(10)
                os._exit(0)
        for _ in range(20):
            os.wait()
        """,
    )
    work.workflow("""
        defaults.mem = "250M"
        steps.forks.run = "python3 -S forks.py"
        steps.shm.run = "file=$(mktemp -p /dev/shm); head -c 150M /dev/zero >$file; sleep 5; rm $file"
    """)
    work.stint("run")
    ((forks,), (shm,)) = (work.attempts()[name] for name in ("forks", "shm"))
    assert 100 <= forks["peak_mib"] <= 250
    assert 150 <= shm["peak_mib"] <= 250


@pytest.mark.parametrize("launcher", ["", "srun"])
def test_a_task_that_the_kernel_kills_for_memory_grows(work, launcher):
    work.write("hog.py", "held = b'x' * (120 << 20)")
    work.workflow(f"[steps.a]\nmem = '100M'\nrun = '{launcher} python3 -S hog.py'")
    work.stint("run")
    killed, grown = work.attempts()["a"]
    assert (killed["outcome"], grown["mem_mib"]) == ("out_of_memory", 200)


def test_a_worker_evicts_before_the_kernel_kills(work):
    work.write("hold.py", "import sys, time\nheld = b'x' * (int(sys.argv[1]) << 20)\ntime.sleep(20)")
    work.workflow("""
        workers.pool = { cpus = 4, mem = "700M", max = 1 }
        [steps.a]
        foreach = "i in range(10)"
        workers = "pool"
        mem = "learn(150M)"
        run = "python3 -S hold.py {{ 490 if i == 1 else 60 }}"
    """)
    work.stint("run")
    attempts = [attempt for task in work.attempts().values() for attempt in task]
    causes = {attempt["cause"] for attempt in attempts if attempt["outcome"] != "ok"}
    assert causes == {"was evicted when its worker ran short of memory"}
    assert len(work.status()["workers"]) == 1
    spans = [(attempt["started_at"], attempt["started_at"] + attempt["wall_s"]) for attempt in attempts]
    assert max(sum(start <= moment < end for start, end in spans) for moment, _ in spans) == 4
