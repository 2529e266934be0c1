"""Arrays keep sbatch calls few, and limits hold at every moment."""

import os

import pytest

FAN_OUT = """
    [steps.work]
    foreach = "i in range(200)"
    run = "note {{ i }}; [ ! -e broken{{ i }} ]"

    [steps.gather]
    after = "work"
    run = "note gather"
"""


def test_200_tasks_go_out_as_one_array_and_one_failure_costs_one_task(slurm):
    slurm.workflow(FAN_OUT)
    broken = slurm.write("broken77", "")
    assert len(slurm.rerun(status=1)) == 200
    assert list(slurm.states().values()).count("done") == 199
    assert len(slurm.calls("sbatch")) == 1

    broken.unlink()
    assert slurm.rerun() == ["77", "gather"]
    assert [len(slurm.submissions(step)) for step in ("work", "gather")] == [2, 1]


def test_200_tasks_and_a_gather_take_two_sbatch_calls(slurm):
    slurm.workflow(FAN_OUT)
    assert len(slurm.rerun()) == 201
    assert len(slurm.calls("sbatch")) == 2


def test_max_parallel_is_reached_never_passed_and_takes_few_calls(slurm):
    slurm.workflow("""
        [steps.work]
        foreach = "i in range(200)"
        max_parallel = 10
        run = "span work hold"

        [steps.gather]
        after = "work"
        run = "true"
    """)
    run = slurm.start()
    slurm.wait_for_note("+work", 10)
    slurm.wait_for_polls(1)
    slurm.release()
    run.wait()
    assert slurm.most_at_once("work") == 10
    assert slurm.notes().count("+work") == 200
    assert len(slurm.calls("sbatch")) <= 5


@pytest.mark.parametrize(
    ("limit", "need"),
    [
        ("jobs = 2", ""),
        ("cpus = 5", "cpus = 2"),
        ('mem = "1G"', 'mem = "400M"'),
        ("gpus = 2", 'gpus = 1\npartition = "gpu"'),
        ("licence = 7", "uses = { licence = 3 }"),
    ],
    ids=["jobs", "cpus", "mem", "gpus", "pool"],
)
def test_a_limit_holds_across_steps_and_a_restart(slurm, limit, need):
    step = f'foreach = "i in range(3)"\nrun = "span work hold"\n{need}\n'
    slurm.workflow(f"[limits]\n{limit}\n[steps.a]\n{step}[steps.b]\n{step}")
    run = slurm.start()
    slurm.wait_for_note("+work", 2)
    run.kill()
    run = slurm.start()
    slurm.wait_for_polls(2)
    assert len(slurm.live_jobs()) <= (2 if limit.startswith("jobs") else 6)
    slurm.release()
    run.wait()
    assert slurm.most_at_once("work") == 2
    assert slurm.notes().count("+work") == 6


def test_max_parallel_holds_across_sizes_and_retries(slurm):
    slurm.workflow("""
        [steps.work]
        foreach = "i in range(6)"
        max_parallel = 2
        retries = 1
        mem = "(100 + i % 3) * 1M"
        run = "span work sleep 1; [ {{ task.attempt }} = 2 ]"
    """)
    slurm.run()
    assert slurm.most_at_once("work") <= 2
    assert slurm.notes().count("+work") == 12


def test_a_limit_can_be_raised_in_a_live_run(slurm):
    slurm.workflow("""
        [limits]
        licence = 1

        [steps.work]
        foreach = "i in range(6)"
        uses = { licence = 1 }
        run = "span work hold"
    """)
    run = slurm.start()
    slurm.wait_for_note("+work")
    slurm.stint("limit", "licence", "3")
    slurm.wait_for_note("+work", 3)
    slurm.release()
    run.wait()
    assert slurm.most_at_once("work") == 3
    assert slurm.notes().count("+work") == 6


@pytest.mark.parametrize(
    ("limit", "need", "word"),
    [
        ("licence = 2", "uses = { licence = 3 }", "licence"),
        ('mem = "100M"', 'mem = "200M"', "mem"),
    ],
    ids=["pool", "run's memory"],
)
def test_a_task_that_can_never_fit_is_an_error_and_not_a_hang(local, limit, need, word):
    local.workflow(f'[limits]\n{limit}\n[steps.greedy]\nrun = "note ran"\n{need}\n')
    for command, status in [("check", 2), ("plan", 1), ("run", 1)]:
        local.stint(command, status=status).mentions("greedy", word, "can never run")
    assert local.notes() == []


def test_a_learned_guess_above_the_limit_is_no_mistake(local):
    local.workflow('[limits]\nmem = "200M"\n[steps.a]\nrun = "true"\nmem = "learn(1G)"')
    local.stint("check")
    local.run()
    assert local.attempt("a")["mem_mib"] == 200


def test_local_tasks_keep_within_the_machines_cores(local):
    cores = len(os.sched_getaffinity(0))
    local.workflow(f'[steps.work]\nforeach = "i in range({2 * cores + 1})"\nrun = "span work sleep 0.5"')
    local.run()
    assert local.most_at_once("work") <= cores


def test_local_tasks_keep_within_the_machines_memory(local):
    mib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20
    local.workflow(f'[steps.work]\nforeach = "i in range(3)"\nmem = {mib * 55 // 100}\nrun = "span work sleep 0.5"')
    local.run()
    assert local.most_at_once("work") == 1


def test_arrays_are_cut_to_the_sites_largest(private_slurm):
    project = private_slurm("MaxArraySize=8")
    project.workflow('[steps.work]\nforeach = "i in range(30)"\nrun = "note {{ i }}"')
    project.run()
    project.assert_each_ran_once(30)
    assert len(project.calls("sbatch")) <= 7


def test_submit_rate_bounds_sbatch_after_a_burst(slurm):
    slurm.workflow('[steps.work]\nforeach = "i in range(26)"\nmem = "(100 + i) * 1M"\nrun = "true"')
    slurm.run("--submit-rate", "0.5")
    calls = slurm.calls("sbatch")
    assert len(calls) == 26
    # Six calls past the burst need 12 s. The slack is for a first call that was slow to be logged.
    assert calls[-1].time - calls[0].time > 9


def test_a_request_larger_than_the_machine_is_cut_down_to_it(local):
    local.workflow('[steps.greedy]\nrun = "note {{ task.cpus }}"\ncpus = 100000\nmem = "900T"')
    local.run().mentions("greedy", "more than this machine has")
    assert 1 <= int(local.notes()[0]) <= os.cpu_count()
