"""stint stays light on slurmctld, and still sees what happens to its jobs."""

import re

from harness import gaps

HELD = '[steps.work]\nrun = "note started; hold"\n'

# The spy logs a call a moment after it starts, and a busy machine stretches that moment.
LOGGING_DELAY = 0.5


def test_a_long_interval_slows_nothing(slurm):
    steps = (f'[steps.s{i}]\nrun = "note {i}"\n' + (f'after = "s{i - 1}"\n' if i else "") for i in range(10))
    slurm.workflow("".join(steps))
    slurm.run(env={"SLURM_QUEUE_CHECK_INTERVAL": 600})
    assert slurm.notes() == [str(i) for i in range(10)]
    assert len(slurm.calls("squeue")) <= 1
    assert len(slurm.calls("sacct")) <= 1


def test_polls_keep_their_distance_and_are_counted(slurm):
    slurm.workflow('[steps.work]\nforeach = "i in range(4)"\nmem = "(100 + i) * 1M"\nrun = "sleep 12"')
    run = slurm.run("--queue-check-interval", "2")
    polls = slurm.calls("squeue")
    assert len(polls) >= 3
    assert min(gaps(polls) + gaps(slurm.calls("sacct"))) > 2 - LOGGING_DELAY
    assert sum(gaps(polls)) > 2 * (len(polls) - 1) - LOGGING_DELAY

    counted = slurm.status()["slurm_calls"]
    for command in ("sbatch", "squeue", "sacct"):
        assert counted[command] == len(slurm.calls(command))
    for output in (run.output, slurm.stint("status").output):
        assert re.search(r"\b4 sbatch|sbatch\W+4\b", output), output


def test_the_sites_minimum_bounds_the_polls(slurm):
    slurm.site("min_queue_check_interval = 4\n")
    slurm.workflow(HELD)
    run = slurm.start("--queue-check-interval", "1")
    slurm.wait_for_polls(3)
    slurm.release()
    run.wait()
    assert min(gaps(slurm.calls("squeue"))) > 4 - LOGGING_DELAY


def test_nothing_is_polled_while_no_job_is_in_flight(slurm):
    slurm.workflow('[steps.here]\nlocal = true\nrun = "sleep 4"')
    slurm.run("--queue-check-interval", "1")
    assert slurm.calls("squeue") + slurm.calls("sacct") == []


def test_scancel_is_reported_within_two_polls(slurm):
    slurm.workflow(HELD + '[steps.queued]\nrun = "true"\nsbatch_args = ["--hold"]\n')
    run = slurm.start()
    slurm.wait_for_note("started")
    slurm.cluster.command("scancel", slurm.wait_for_job("work"), slurm.wait_for_job("queued"))
    slurm.wait_until(lambda: not slurm.live_jobs())
    polls = len(slurm.calls("squeue"))
    run.wait(1).mentions("cancelled")
    assert len(slurm.calls("squeue")) - polls <= 2
    assert slurm.outcomes("work") == slurm.outcomes("queued") == ["cancelled"]


def test_a_job_past_its_time_limit_is_a_timeout(slurm):
    slurm.workflow('[steps.work]\nrun = "hold"\ntime = 1\nmax_time = 1\n')
    slurm.run(status=1).mentions("work", "time")
    assert slurm.outcomes("work") == ["timeout"]


def test_a_job_that_slurm_kills_for_memory_says_so(slurm):
    slurm.workflow("""
        [steps.work]
        mem = "60M"
        max_mem = "60M"
        run = '''python3 -c 'import os; held = b"x" * (200 << 20); os.system("hold")' '''
    """)
    slurm.run(status=1).mentions("work", "memory")
    assert slurm.outcomes("work") == ["out_of_memory"]


def start_many(slurm, count, *flags):
    for i in range(count):
        slurm.workflow(HELD + 'partition = "bigmem"\n', f"w{i}.toml")
    runs = [slurm.start("-f", f"w{i}.toml", *flags) for i in range(count)]
    slurm.wait_for_note("started", count)
    return runs


def test_eight_controllers_poll_no_more_than_one(slurm):
    runs = start_many(slurm, 8, "--queue-check-interval", "3")
    slurm.wait_for_polls(6)
    slurm.release()
    for run in runs:
        run.wait()
    polls = slurm.calls("squeue")
    one_controller = sum(gaps(polls)) / 3 + 1
    assert len(polls) <= one_controller + 2
    assert len(slurm.calls("sacct")) <= one_controller + 2


def test_a_controller_that_dies_in_its_poll_does_not_stall_another(slurm):
    slurm.fault("squeue", "hang")
    slurm.workflow(HELD, "first.toml")
    first = slurm.start("-f", "first.toml", "--command-timeout", "20")
    slurm.wait_for_polls(1)
    first.kill_group()

    slurm.workflow('[steps.work]\nrun = "true"\nsbatch_args = ["--hold"]\n')
    run = slurm.start("--command-timeout", "20")
    slurm.cluster.command("scancel", slurm.wait_for_job("work"))
    run.wait(1)
    assert slurm.outcomes("work") == ["cancelled"]


def test_failed_polls_prove_nothing_and_the_interval_grows_and_recovers(slurm):
    slurm.workflow(HELD)
    slurm.fault("squeue", "timeout", 3)
    run = slurm.start("--queue-check-interval", "1", "--file-wait", "1")
    slurm.wait_for_polls(4)
    longest = max(gaps(slurm.calls("squeue")))
    assert longest > 2
    slurm.wait_until(lambda: gaps(slurm.calls("squeue"))[-1] < longest / 2)
    slurm.release()
    run.wait()
    assert slurm.outcomes("work") == ["ok"]
    assert slurm.notes() == ["started"]


def test_a_users_slurm_variables_do_no_harm(slurm):
    slurm.workflow("""
        [steps.work]
        mem = "100M"
        run = "note ${SLURM_ARRAY_TASK_ID:-none} ${SLURM_MEM_PER_CPU:-none} $SLURM_MEM_PER_NODE; hold"
    """)
    outer_job = {"SLURM_JOB_ID": 1, "SLURM_ARRAY_TASK_ID": 7, "SLURM_MEM_PER_CPU": 9000}
    sbatch = {"SBATCH_WAIT": 1, "SBATCH_ARRAY_INX": "0-4", "SBATCH_EXPORT": "NONE", "SBATCH_GRES": "gpu:9"}
    squeue = {"SQUEUE_STATES": "COMPLETED", "SQUEUE_PARTITION": "gpu", "SQUEUE_NAMES": "x", "SQUEUE_FORMAT2": "Name"}
    run = slurm.start("--file-wait", "1", env={**outer_job, **sbatch, **squeue, "SLURM_TIME_FORMAT": "%s"})
    slurm.wait_for_polls(4)
    slurm.release()
    run.wait()
    assert slurm.notes() == ["none none 100"]
    assert slurm.outcomes("work") == ["ok"]
