"""What a CI system needs of a run, and what `status` knows once the controller has gone."""

import json
import os
import signal

import pytest

TWO = """
    [steps.work]
    foreach = "x in ['good', 'bad']"
    run = "note {{ x }}; hold; echo said {{ x }}; test {{ x }} = good"

    [steps.last]
    after = "work"
    run = "true"
"""


def state_files(project):
    return {path: path.stat().st_mtime_ns for path in project.state.rglob("*") if path.is_file()}


def test_status_reads_the_reports_that_wait(slurm):
    slurm.workflow(TWO + "[params]\nn = 1\n[let]\nused = 'params.n'")
    run = slurm.start("--set", "n=2")
    slurm.wait_for_state("work/good", "running")
    slurm.wait_for_state("work/bad", "running")
    run.signal(signal.SIGTERM).wait(143)
    slurm.release()
    slurm.wait_until(lambda: not slurm.live_jobs())
    calls, files = slurm.calls(), state_files(slurm)
    assert slurm.states() == {"work/good": "done", "work/bad": "failed", "last": "waiting"}
    slurm.stint("status").mentions("interrupted", "exited with status 1", "said bad", "with --set n=2", "ran for")
    assert slurm.status()["parameters"] == [{"file": None, "set": "n=2"}]
    assert json.loads(slurm.stint("ls", "--json").stdout)["runs"][0]["counts"]["done"] == 1
    assert (slurm.calls(), state_files(slurm)) == (calls, files)
    assert slurm.rerun("--continue", status=1) == []


@pytest.mark.parametrize("how", ["scancel", "kill"])
def test_status_does_not_show_a_dead_job_as_running(slurm, how):
    slurm.workflow('[steps.work]\nrun = "note up; hold"')
    run = slurm.start()
    job = slurm.wait_for_state("work", "running")["attempts"][0]["job_id"]
    slurm.wait_for_note("up")
    run.kill()
    if how == "scancel":
        slurm.cluster.command("scancel", job)
    else:
        (claim,) = slurm.state.glob("jobs/*/*.claim")
        os.kill(int(os.readlink(claim).split()[-2]), signal.SIGKILL)
    assert "its job" in slurm.wait_for_state("work", "waiting")["reason"]


def test_json_is_all_that_a_run_prints(local):
    local.workflow(TWO)
    local.release()
    run = local.run("--json", "--on-exit", "echo over", status=1).mentions("Not finished", "over")
    summary = json.loads(run.stdout)
    assert (summary["state"], summary["exit_status"], summary["tasks_run"]) == ("failed", 1, 1)
    assert [summary["counts"][state] for state in ("done", "failed", "waiting")] == [1, 1, 1]
    assert [(failure["id"], failure["text"]) for failure in summary["failures"]] == [("work/bad", "said bad\n")]
    local.edit("= good", "!= ugly")
    assert json.loads(local.run("--json", "--quiet").stdout)["state"] == "succeeded"
    assert local.run("--json", "--detach", status=2).stdout == ""


@pytest.mark.parametrize("workers", ["off", "auto"])
def test_cancel_on_signal_takes_the_jobs_down(slurm, workers):
    slurm.workflow(TWO)
    run = slurm.start("--cancel-on-signal", "--json", "--workers", workers)
    slurm.wait_for_note("good")
    run.signal(signal.SIGTERM).wait(143).mentions("The run is cancelled")
    assert slurm.calls("scancel")
    slurm.wait_until(lambda: not slurm.live_jobs())
    assert slurm.status()["state"] == "cancelled"
    assert json.loads(run.stdout)["exit_status"] == 143
    slurm.release()
    assert slurm.rerun(status=1) == ["bad", "good"]


def test_the_hand_over_of_a_wrapper_job_cancels_nothing(slurm):
    slurm.workflow(TWO)
    run = slurm.start("--cancel-on-signal")
    slurm.wait_for_note("good")
    run.signal(signal.SIGUSR1).wait(128 + signal.SIGUSR1)
    assert slurm.live_jobs()
    assert not slurm.calls("scancel")


def test_a_refused_workflow_leaves_no_earlier_junit_results(local):
    local.workflow('[steps.one]\nrun = "true"')
    local.run("--junit", "results.xml")
    assert "<testcase" in local.read("results.xml")
    local.edit("run =", "rnu =")
    local.run("--junit", "results.xml", status=2)
    assert "<testcase" not in local.read("results.xml")


def test_lines_that_srun_adds_do_not_make_failures_alike(local):
    local.workflow("""
        [steps.train]
        foreach = "i in [0, 1]"
        run = "echo {{ ['KeyError: mask', 'ValueError: loss'][i] }}; echo 'srun: error: n1: task 0: Exited'; false"
    """)
    local.run(status=1).mentions("KeyError", "ValueError")


def test_explain_names_the_wait_for_cores_inside_an_allocation(slurm):
    slurm.workflow('[steps.work]\nforeach = "i in [1, 2]"\nrun = "note up; hold"')
    job = slurm.spawn(
        ["sbatch", "--wait", "--cpus-per-task=1", "--mem=300M", "--wrap", f"{slurm.binary} run --executor allocation"]
    )
    slurm.wait_for_note("up")
    slurm.wait_until(lambda: "on a node of the allocation" in slurm.stint("explain", "work", status=(0, 2)).output)
    slurm.release()
    job.wait()


def test_a_refusal_names_the_gres(slurm):
    slurm.workflow('[steps.one]\ngres = "nothing:2"\nrun = "true"')
    slurm.run(status=1).mentions("it asked for gres nothing:2")
    slurm.stint("explain", "one").mentions("asked for gres nothing:2")


def test_status_names_the_params_file(local):
    local.write("config.yaml", "n: 2")
    local.workflow('[run]\nparams_file = "config.yaml"\n[params]\nn = 1\n[steps.a]\nrun = "note {{ params.n }}"')
    local.run()
    local.stint("status").mentions("reads parameters from config.yaml")
    assert local.status()["params_file"] == "config.yaml"


def test_a_mistyped_name_shows_the_runs_that_there_are(local):
    local.workflow('[steps.a]\nrun = "true"')
    local.run("--name", "cortex")
    local.stint("status", "--name", "cortx").mentions("the runs here are cortex")
    local.stint("cancel", "--name", "cortx").mentions("no run `cortx`", "left as they are: cortex")


def test_a_gpu_that_the_default_partition_lacks_has_a_way_on(slurm):
    slurm.stint("each", "--gpus", "1", "true", ":::", "a", status=1).mentions("`auto` as the partition")
