"""A host goes dark. These tests have the site to themselves."""

import pytest

pytestmark = pytest.mark.cuts_power

FAN = """
    [steps.part]
    foreach = "i in range(4)"
    outputs = { file = "parts/{{ i }}" }
    run = '''
    echo {{ i }} >{{ outputs.file }}
    note started {{ i }} $SLURM_JOB_ID $HOSTNAME
    hold
    echo $HOSTNAME >>{{ outputs.file }}
    '''

    [steps.whole]
    outputs = "whole"
    run = "note gathered; cat {{ part.file }} >{{ outputs }}"
"""


@pytest.fixture
def cut_power(site, work):
    """Boots the host again before the workflow's folder is cleared away."""
    dark = []
    yield lambda host: (dark.append(host), site.cut_power(host))
    for host in dark:
        site.boot(host)


@pytest.mark.parametrize("workers", ["off", "auto"])
def test_a_run_survives_a_node_that_loses_power(work, cut_power, workers):
    work.workflow(FAN + "\n    [workers.auto]\n    cpus = 2\n")
    work.stint("run", "--detach", "--workers", workers)
    before = work.wait_for_notes("started", 4)
    dead = before[0][2]
    cut_power(dead)
    work.release()
    work.wait_for_end()

    attempts = work.attempts()
    starts = work.wait_for_notes("started")
    whole = []
    for part, _, host in before:
        outcomes = ["node_failure", "ok"] if host == dead else ["ok"]
        assert [attempt["outcome"] for attempt in attempts[f"part/{part}"]] == outcomes
        assert len([start for start in starts if start[0] == part]) == len(outcomes)
        whole += [part, "n2" if dead == "n1" else "n1"]
    assert work.read("whole").split() == whole
    assert work.notes().count("gathered") == 1


def test_a_run_goes_on_from_another_host_when_the_controllers_loses_power(work, cut_power):
    work.workflow(FAN)
    work.stint("run", "--detach", "--file-wait", "30")
    before = work.wait_for_notes("started", 4)
    cut_power("login")
    work.release()
    work.stint("run", "--file-wait", "30", host="n2")

    assert work.wait_for_notes("started") == before
    assert work.notes().count("gathered") == 1
    assert {len(attempts) for attempts in work.attempts("n1").values()} == {1}
    assert work.read("whole").split() == [word for part, _, host in before for word in (part, host)]
