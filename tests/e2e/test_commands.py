"""Running, failing, looking, stopping and cancelling."""

import re
import signal
import sqlite3
from contextlib import closing

import pytest

CHAIN = """
    [steps.first]
    run = "note first"

    [steps.flaky]
    after = "first"
    run = "note flaky; seq 1000 1500; [ -e mended ] || { echo the last words >&2; exit 37; }"

    [steps.last]
    after = "flaky"
    run = "note last"

    [steps.apart]
    run = "note apart"
"""

HELD = """
    [steps.work]
    foreach = "i in range(2)"
    run = "note {{ i }}; hold"

    [steps.after]
    after = "work"
    run = "note after"
"""


def test_a_second_run_does_only_what_is_left(project):
    project.workflow(CHAIN)
    assert project.rerun(status=1) == ["apart", "first", "flaky"]
    assert project.states() == {"first": "done", "flaky": "failed", "last": "waiting", "apart": "done"}
    assert "flaky" in project.tasks()["last"]["reason"]

    project.write("mended", "")
    assert project.rerun() == ["flaky", "last"]
    assert project.outcomes("flaky")[-1] == "ok"
    assert project.rerun() == []


def test_a_finished_workflow_and_status_make_no_slurm_call(slurm):
    slurm.workflow('[steps.a]\nrun = "true"')
    slurm.run()
    before = slurm.calls()
    slurm.stint("status")
    assert slurm.calls() == before
    slurm.run()
    assert not {call.command for call in slurm.calls()[len(before) :]} & {"sbatch", "squeue", "sacct"}


def test_a_failure_shows_its_task_its_cause_and_the_end_of_its_log(local):
    local.workflow(CHAIN)
    run = local.run(status=1).mentions("flaky", "37", "the last words")
    assert "1001\n" not in run.output
    assert "1001\n" in local.read(re.search(r"[^\s`]*\.stint/\S*\.log", run.output)[0])
    assert local.outcomes("flaky") == ["error"]
    local.stint("logs", "flaky").mentions("1001", "the last words")
    local.stint("status").mentions("flaky", "failed")


def test_a_job_id_names_its_task(slurm):
    slurm.workflow('[steps.a]\nforeach = "i in range(2)"\nrun = "echo said:{{ i }}"')
    slurm.run()
    slurm.stint("logs", slurm.attempt("a/1")["job_id"]).mentions("said:1")


def test_without_sbatch_the_first_line_says_local(local):
    local.workflow('[steps.a]\nrun = "true"')
    assert "local" in local.run().stdout.splitlines()[0].lower()


@pytest.mark.parametrize(("flags", "env"), [(["--executor", "local"], {}), ([], {"STINT_EXECUTOR": "local"})])
def test_the_local_executor_can_be_chosen_on_a_cluster(slurm, flags, env):
    slurm.workflow('[steps.a]\nrun = "note ${SLURM_JOB_ID:-here}"')
    assert slurm.rerun(*flags, env=env) == ["here"]
    assert slurm.calls() == []


def test_a_task_runs_in_the_workflows_folder_under_strict_bash(project):
    project.workflow("""
        [defaults]
        env = { GREETING = "hello" }

        [steps.look]
        foreach = "i in range(2)"
        run = '''
        test -e stint.toml && test -z "$(cat)" && test -d "$TMPDIR"
        echo "$TMPDIR" > tmp{{ i }}
        # Tasks that run in turn may get the same folder, emptied, so these two wait for each other.
        for _ in {1..100}; do test -e tmp{{ 1 - i }} || sleep 0.1; done
        note $GREETING $INHERITED {{ task.id }} {{ task.attempt }}
        '''

        [steps.strict]
        run = "false | true; note unreached"
    """)
    notes = project.rerun("-C", project.folder, cwd="/", env={"INHERITED": "too"}, status=1)
    assert notes == ["hello too look/0 1", "hello too look/1 1"]
    assert project.read("tmp0") != project.read("tmp1")


def test_each_workflow_file_has_its_own_state(local):
    for name in ("one", "two"):
        local.workflow(f'[steps.a]\nrun = "note {name}"', f"{name}.toml")
        local.stint("-f", f"{name}.toml", "run")
        with closing(sqlite3.connect(local.folder / f".stint/{name}/state.db")) as database:
            assert database.execute("PRAGMA user_version").fetchone()[0] > 0
    assert local.rerun("-f", "one.toml") == []
    assert local.rerun("-f", "one.toml", "--state-dir", "elsewhere") == ["one"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1], ids=lambda number: number.name)
def test_a_signal_stops_the_controller_and_leaves_the_jobs(slurm, number):
    slurm.workflow(HELD)
    run = slurm.start()
    slurm.wait_for_note("0")
    slurm.wait_for_note("1")
    run.signal(number).wait(128 + number).mentions("stint run", "stint cancel")
    assert len(slurm.live_jobs()) == 2
    slurm.release()
    assert slurm.rerun() == ["after"]


def test_cancel_reaches_a_live_controller(project):
    project.workflow(HELD)
    run = project.start()
    project.wait_until(project.notes)
    project.stint("cancel")
    run.wait(1)
    states = project.states()
    assert (states["work/0"], states["work/1"]) == ("cancelled", "cancelled")
    assert "after" not in project.notes()


def test_cancel_of_one_task_leaves_the_others(slurm):
    slurm.workflow(HELD)
    run = slurm.start()
    slurm.wait_for_note("0")
    slurm.stint("cancel", "work/0")
    slurm.wait_for_state("work/0", "cancelled")
    slurm.release()
    run.wait(1)
    assert slurm.states() == {"work/0": "cancelled", "work/1": "done", "after": "waiting"}


def test_cancel_needs_no_controller_and_spares_other_workflows(slurm):
    slurm.workflow(HELD)
    slurm.workflow('[steps.work]\nrun = "note other; hold"', "other.toml")
    run, other = slurm.start(), slurm.start("-f", "other.toml")
    for note in ("0", "1", "other"):
        slurm.wait_for_note(note)
    run.kill()
    slurm.stint("cancel")
    slurm.wait_until(lambda: len(slurm.live_jobs()) == 1)
    slurm.release()
    other.wait()
    assert slurm.notes().count("other") == 1


def test_cancel_tries_again_when_scancel_times_out(slurm):
    slurm.workflow("""
        [steps.work]
        foreach = "i in range(300)"
        run = "note ran"
        sbatch_args = ["--hold"]
    """)
    run = slurm.start()
    slurm.wait_for_job("work/299")
    run.kill()
    slurm.fault("scancel", "timeout", 2)
    cancel = slurm.stint("cancel", status=(0, 1))
    if cancel.status == 0:
        slurm.wait_until(lambda: not slurm.live_jobs())
    else:
        cancel.mentions(slurm.live_jobs()[0].split("_")[0])
    assert 2 <= len(slurm.calls("scancel")) <= 10


def test_on_exit_runs_when_the_run_ends(local):
    local.workflow('[steps.a]\nrun = "note a; false"')
    local.run("--on-exit", "note ended", status=1)
    assert local.notes() == ["a", "ended"]
