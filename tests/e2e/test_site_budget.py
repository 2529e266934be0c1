"""The [site] table, which no user can loosen."""

import json

import pytest


def test_three_workflows_keep_to_the_calls_of_a_minute(slurm):
    slurm.site("[site]\ncalls_per_minute = 10\n")
    runs = []
    for name in "abc":
        slurm.move_to(name)
        steps = (f"[steps.s{n}]\nforeach = 'i in range(3)'\nafter = 's{n - 1}[]'\nrun = 'true'\n" for n in (1, 2, 3))
        slurm.workflow("[steps.s0]\nrun = 'true'\n" + "".join(steps))
        runs.append(slurm.start("--submit-rate", "100"))
    for run in runs:
        run.wait()
    times = sorted(call.time for call in slurm.calls())
    assert len(times) > 12
    assert all(later - earlier > 60 for earlier, later in zip(times, times[10:]))


def test_no_flag_or_command_passes_max_jobs(slurm):
    slurm.site("[site]\nmax_jobs = 2\n")
    slurm.workflow("[steps.a]\nforeach = 'i in range(5)'\nrun = 'note {{ i }}; hold'")
    run = slurm.start("--jobs", "50")
    slurm.wait_until(lambda: len(slurm.notes()) == 2)
    slurm.stint("limit", "jobs", "60")
    slurm.wait_for_polls(2)
    assert len(slurm.live_jobs()) == 2
    slurm.release()
    run.wait()
    slurm.assert_each_ran_once(5)


def test_cancel_does_not_wait_for_the_budget(slurm):
    slurm.site("[site]\ncalls_per_minute = 2\n")
    slurm.workflow("[steps.a]\nsbatch_args = ['--hold']\nrun = 'true'")
    run = slurm.start()
    slurm.wait_for_job("a")
    slurm.stint("cancel")
    run.wait(1)
    assert [call.command for call in slurm.calls()] == ["scontrol", "sbatch", "scancel"]
    assert slurm.calls()[2].time - slurm.calls()[0].time < 60


def test_local_cpus_bounds_what_runs_beside_the_controller(local):
    local.site("[site]\nlocal_cpus = 1\n")
    local.workflow("[steps.a]\ncpus = 4\nrun = 'note $OMP_NUM_THREADS'")
    local.run("--cpus", "64")
    assert local.notes() == ["1"]


def test_config_shows_the_budget_and_the_polls_that_it_allows(local):
    local.site("[site]\ncalls_per_minute = 2\n")
    settings = json.loads(local.stint("config", "--json", "--queue-check-interval", "1").stdout)
    assert settings["site.calls_per_minute"]["value"] == 2
    assert settings["slurm.queue_check_interval"]["value"] == 60


@pytest.mark.parametrize(
    ("file", "line", "words"),
    [
        ("../site.toml", "max_jobs = 0", "whole number"),
        ("../site.toml", "max_job = 5", "max_jobs"),
        ("../home/.config/stint/config.toml", "max_jobs = 5", "`site`"),
    ],
)
def test_a_wrong_or_misplaced_budget_is_an_error(local, file, line, words):
    local.workflow("[steps.a]\nrun = 'true'")
    local.write(file, f"[site]\n{line}\n")
    local.run(status=2).mentions(".toml:", words)
