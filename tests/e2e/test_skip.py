"""`stint cancel --skip` ends a branch, and the gather goes on."""

import pytest

SWEEP = """
[steps.train]
foreach = "i in range(3)"
outputs = "out/{{ i }}"
run = "echo {{ i }} > {{ outputs }}; if [ {{ i }} = 1 ]; then note trying; ONE; fi"
[steps.score]
foreach = "i in range(3)"
run = "echo n=$(cat {{ train.outputs }}) > {{ task.result }}"
[steps.best]
run = "note best {{ score.n }}"
"""


def test_a_running_task_is_skipped_and_stays_so_until_it_is_forced(local):
    local.workflow(SWEEP.replace("ONE", "hold"))
    run = local.start()
    local.wait_for_note("trying")
    local.stint("cancel", "--skip", "train/1").mentions("Skipped 1 task", "--force train/1")
    run.wait()
    assert local.new_notes() == ["best 0 2", "trying"]
    assert (local.states()["train/1"], local.states()["score/1"]) == ("skipped", "skipped")
    assert not local.exists("out/1")
    assert local.rerun() == []
    local.release()
    assert local.rerun("--force", "train/1") == ["best 0 1 2", "trying"]
    assert local.rerun() == []


@pytest.mark.parametrize("selector", ["train/1", "train"])
def test_a_failed_task_is_skipped_with_no_controller(local, selector):
    local.workflow(SWEEP.replace("ONE", "false"))
    local.run(status=1)
    local.stint("cancel", "--skip", selector).mentions("Skipped 1 task", "stint run")
    assert local.states()["train/1"] == "skipped"
    assert local.rerun() == ["best 0 2"]


def test_a_failed_task_is_skipped_while_the_run_goes_on(local):
    local.workflow(SWEEP.replace("ONE", "false") + '[steps.slow]\nrun = "hold"\n')
    run = local.start()
    local.wait_for_state("train/1", "failed")
    local.stint("cancel", "--skip", "train/1")
    local.wait_for_note("best 0 2")
    local.release()
    run.wait()


def test_a_finished_task_is_left_alone_and_a_task_must_be_named(local):
    local.workflow(SWEEP.replace("ONE", "true"))
    local.run()
    local.stint("cancel", "--skip", "train").mentions("Nothing to skip")
    local.stint("cancel", "--skip", status=2).mentions("needs the tasks")
    assert local.rerun() == []
