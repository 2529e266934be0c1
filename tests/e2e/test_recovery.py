"""The controller may die, or be replaced, at any moment."""

import random
import re
import signal
import subprocess
import time

import pytest
from harness import REPOSITORY

HELD = """
    [steps.work]
    run = "note work; hold; note ended"

    [steps.next]
    after = "work"
    run = "note next"
"""

# Six waves of ten, in two sizes, so that submitting goes on all through the run.
SIXTY = """
    [steps.work]
    foreach = "i in range(60)"
    after = "work[i = i - 10]"
    mem = "(100 + i % 2) * 1M"
    run = "note {{ i }}; sleep 1"
"""


def kill_ten_times(project, *flags):
    dice = random.Random(4)
    for _ in range(10):
        run = project.start(*flags)
        time.sleep(dice.choice([0.1, 0.5, 2.5]) * dice.random())
        assert run.running or run.wait()
        run.kill()


def test_ten_kills_at_random_repeat_no_task(project):
    project.workflow(SIXTY if project.cluster else SIXTY.replace("sleep 1", "sleep 0.2"))
    kill_ten_times(project)
    project.run()
    project.assert_each_ran_once(60)


@pytest.mark.parametrize("fault", ["timeout", "lost", "limit", "banner", "slow", "hang"])
def test_kills_and_a_faulty_slurm_together_repeat_no_task(slurm, fault):
    slurm.workflow(SIXTY)
    for command in ["sbatch"] if fault == "limit" else ["sbatch", "squeue", "sacct"]:
        slurm.fault(command, fault, 2)
    kill_ten_times(slurm, "--command-timeout", "10")
    slurm.run("--command-timeout", "10")
    slurm.assert_each_ran_once(60)
    assert slurm.faults_left("sbatch", fault) == 0


def test_slurmctld_stopped_for_30_seconds_is_waited_for(private_slurm):
    project = private_slurm()
    project.workflow(SIXTY.replace("sleep 1", 'sleep 1; test -n \\"$SLURM_JOB_ID\\"'))
    run = project.start()
    project.wait_for_note("10")
    project.cluster.sandbox("pause")
    time.sleep(15)
    assert run.running, run.describe()
    run.kill()
    run = project.start()
    time.sleep(15)
    project.cluster.sandbox("resume")
    run.wait()
    project.assert_each_ran_once(60)


@pytest.mark.parametrize("restart", ["before the job ends", "after the job ends"])
def test_a_dead_controllers_job_is_adopted(project, restart):
    project.workflow(HELD)
    run = project.start()
    project.wait_for_note("work")
    run.kill()
    if restart == "after the job ends":
        project.release()
        project.wait_for_note("ended")
    run = project.start()
    project.wait_until(lambda: run.output)
    project.release()
    run.wait()
    assert project.notes() == ["work", "ended", "next"]
    assert project.outcomes("work") == ["ok"]


@pytest.mark.parametrize("fault", ["none", "locks"])
def test_a_second_controller_is_kept_out(local, faulty_filesystem, fault):
    local.env.update(faulty_filesystem(fault))
    local.workflow(HELD)
    run = local.start()
    local.wait_for_note("work")
    local.run(status=2).mentions(str(run.child.pid))
    local.wait_for_state("work", "running")
    local.release()
    run.wait()
    assert local.notes() == ["work", "ended", "next"]


def test_controllers_that_start_together_run_each_task_once(local):
    local.workflow('[steps.work]\nforeach = "i in range(10)"\nrun = "note {{ i }}"')
    runs = [local.start() for _ in range(6)]
    assert 0 in [run.wait((0, 2)).status for run in runs]
    local.assert_each_ran_once(10)


def test_a_suspended_controller_and_a_new_one_never_both_work(slurm):
    slurm.workflow(HELD)
    first = slurm.start()
    slurm.wait_for_job("work")
    first.signal(signal.SIGSTOP)
    slurm.release()
    took_over = slurm.run(status=(0, 2)).status == 0
    first.signal(signal.SIGCONT).wait((1, 2) if took_over else 0)
    assert slurm.notes() == ["work", "ended", "next"]


def test_detach_leaves_a_controller_behind(local):
    local.workflow(HELD)
    local.run("--detach")
    local.wait_for_note("work")
    local.release()
    local.wait_for_state("next", "done")
    assert local.notes() == ["work", "ended", "next"]


def test_once_moves_the_run_on_and_says_whether_work_remains(slurm):
    slurm.workflow(HELD)
    slurm.run("--once", status=75)
    slurm.wait_for_note("work")
    slurm.run("--once", status=75)
    slurm.release()
    slurm.wait_until(lambda: slurm.run("--once", status=(0, 75)).status == 0)
    assert slurm.notes() == ["work", "ended", "next"]
    assert len(slurm.calls("sbatch")) == 2


def test_a_closed_pipe_loses_no_work(local):
    local.workflow(HELD)
    run = local.start(stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    local.wait_for_note("work")
    run.child.stdout.close()
    local.release()
    run.wait()
    assert local.notes() == ["work", "ended", "next"]


def test_a_closed_terminal_loses_no_work(slurm):
    slurm.workflow(HELD)
    run = slurm.start()
    slurm.wait_for_note("work")
    run.signal(signal.SIGHUP)
    slurm.release()
    run.wait((0, 128 + signal.SIGHUP))
    slurm.run()
    assert slurm.notes() == ["work", "ended", "next"]


def submit_controller(project, *options):
    wrapper = REPOSITORY / "share/stint-controller.sbatch"
    sbatch = project.spawn(
        ["/bin/sh", "-c", 'sbatch "$@"', "-", "--parsable", *options, wrapper], {"STINT": project.binary}
    )
    return sbatch.wait().stdout.strip()


def test_a_controller_job_hands_over_to_a_copy_of_itself(slurm):
    slurm.workflow(HELD + '\n    [steps.bad]\n    mem = "100M"\n    run = "note bad ${SLURM_MEM_PER_CPU:-}; false"\n')
    first = submit_controller(slurm, "--partition=bigmem", "--time=50", "--mem-per-cpu=700", "--account=physics")
    slurm.wait_for_note("work")
    slurm.wait_for_state("bad", "failed")

    slurm.fault("sbatch", "timeout")
    # What Slurm does by itself as the time limit nears.
    slurm.cluster.command("scancel", "--batch", "--signal=USR1", first)
    log = f"stint-controller-{first}.log"
    second = slurm.wait_until(lambda: re.search(r"Submitted batch job (\d+)", slurm.read(log)))[1]
    job = slurm.cluster.job(second)
    wanted = {"Partition": "bigmem", "TimeLimit": "00:50:00", "MinMemoryCPU": "700M", "Account": "physics"}
    assert {key: job[key] for key in wanted} == wanted

    slurm.release()
    slurm.wait_until(lambda: not slurm.live_jobs())
    assert sorted(slurm.notes()) == ["bad", "ended", "next", "work"]
    assert slurm.states() == {"work": "done", "next": "done", "bad": "failed"}
    assert slurm.cluster.job(second)["ExitCode"] == "1:0"
    assert slurm.job("work")["Partition"] == "short"


@pytest.mark.parametrize(("selectors", "left"), [([], []), (["later"], ["other"])], ids=["run", "step"])
def test_a_cancel_binds_the_controllers_that_continue_the_run(slurm, selectors, left):
    slurm.workflow("""
        [steps.first]
        run = "hold"

        [steps.later]
        after = "first"
        run = "note later"

        [steps.other]
        after = "first"
        run = "note other"
    """)
    slurm.run("--once", status=75)
    slurm.stint("cancel", *selectors)
    slurm.release()
    slurm.run("--continue", status=1).mentions("was cancelled")
    assert slurm.new_notes() == left
    assert "later" in slurm.rerun()


def test_a_checkpoint_outlives_its_run_but_no_change_to_the_task(local):
    local.workflow("""
        [params]
        x = 1
        [steps.train]
        outputs = "state"
        resume = 1
        run = "echo {{ params.x }} >> state; exit 75"
    """)
    for arguments, state in [([], "11"), ([], "1111"), (["--force", "train"], "11"), (["--set", "x=2"], "22")]:
        local.run(*arguments, status=1)
        assert "".join(local.read("state").split()) == state


def test_a_job_with_an_earlier_script_is_pointed_out(slurm):
    slurm.workflow('[steps.work]\nrun = "note old; hold"')
    assert "earlier script" not in slurm.run("--once", status=75).output
    slurm.edit("note old", "note new")
    run = slurm.start()
    run.wait_to_mention("earlier script")
    slurm.release()
    run.wait()
    assert slurm.notes() == ["old", "new"]
