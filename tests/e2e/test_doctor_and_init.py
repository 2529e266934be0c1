"""`stint doctor` and `stint init`."""

import json
import signal

import pytest
from harness import assert_mentions, wait_until


def doctor(project, *arguments, status=0, **options):
    """The findings by topic. Whatever they are, the doctor says what to do and leaves nothing behind."""
    before = set(project.folder.rglob("*"))
    answer = json.loads(project.stint("doctor", "--json", *arguments, status=status, **options).stdout)
    assert answer["works"] == {0: True, 1: False, 75: None}[status]
    assert all(finding["hint"] for finding in answer["findings"] if finding["level"] != "ok")
    assert set(project.folder.rglob("*")) == before
    return {finding["topic"]: finding for finding in answer["findings"]}


def levels(findings):
    return {topic: finding["level"] for topic, finding in findings.items()}


def test_the_starter_runs_and_is_never_overwritten(local):
    local.stint("init").mentions("stint run")
    local.run()
    assert local.read("out/summary.txt") == "1000\n50000\n400000\n"
    local.stint("explain", "largest/400000").mentions("152M")

    local.write("stint.toml", "mine")
    local.stint("init", status=2).mentions("exists already")
    assert local.read("stint.toml") == "mine"


def test_doctor_needs_neither_slurm_nor_a_workflow(local):
    assert levels(doctor(local)) == {"executor": "warning", "locks": "ok", "job": "ok", "files": "ok"}
    local.stint("doctor").mentions("no sbatch on PATH", "login node", "No problems, 1 warning")
    assert_mentions(doctor(local, "--executor", "slurm", status=1)["slurm"]["message"], "no sbatch")
    local.stint("doctor", "--wait", "soon", status=2).mentions("`--wait` needs a duration")


def test_doctor_says_when_it_goes_without_the_workflows_settings(local):
    local.workflow("[[")
    assert levels(doctor(local))["workflow"] == "warning"


def test_doctor_tries_the_state_folder_that_a_run_would_use(local):
    local.write("plain-file", "")
    assert levels(doctor(local, "--state-dir", "plain-file/state", status=1))["state"] == "problem"


def test_doctor_runs_one_job_where_the_workflow_would(slurm):
    slurm.workflow('[defaults]\nmem = "900G"\nsbatch_args = ["--nice=7"]\n[steps.a]\nrun = "note a"')
    findings = doctor(slurm)
    assert {"slurm", "limits", "accounting", "memory", "locks", "job", "files"} == set(findings)
    assert (findings["job"]["level"], findings["files"]["level"]) == ("ok", "ok")
    (submission,) = slurm.calls("sbatch")
    assert_mentions(submission.arguments, "--mem=100M", "--nice=7")
    assert slurm.notes() == []


def test_doctor_says_where_workers_help_and_which_fit_nowhere(slurm):
    slurm.wrap("scontrol", """real "$@" | sed 's/OverSubscribe=NO/OverSubscribe=EXCLUSIVE/'""")
    slurm.workflow("[workers.wide]\ncpus = 900\n[workers.gpu]\ngpus = 2\n[steps.a]\nrun = 'true'")
    slurm.stint("doctor").mentions(
        "gives each job whole nodes", "--workers auto", "`gpu` fits partition `gpu`", "`wide` fits nowhere"
    )


def test_doctor_reads_the_configuration_and_quotes_a_refusal(slurm):
    slurm.wrap(
        "scontrol",
        """real "$@" | sed -e '/^SLURM_VERSION/s/=.*/= 19.05.5/' -e 's/OverMemoryKill//' -e 's,task/cgroup,,' \
            -e '/^AccountingStorageType/s,=.*,= accounting_storage/none,'""",
    )
    findings = doctor(slurm, "--partition", "nowhere", status=1)
    assert [findings[topic]["level"] for topic in ("slurm", "memory", "accounting")] == ["warning"] * 3
    assert_mentions(findings["job"]["message"], "invalid partition")
    assert_mentions(findings["job"]["hint"], "[defaults]")


@pytest.mark.parametrize(
    ("edit", "level", "words"),
    [
        ("s,task/none,task/cgroup,; $a ConstrainRAMSpace = yes", "ok", "by cgroups"),
        ("s,task/none,task/cgroup,; s/OverMemoryKill//", "warning", "does not say"),
        ("s,jobacct_gather/linux,jobacct_gather/none,", "warning", "not set to enforce"),
    ],
)
def test_doctor_tells_how_memory_is_enforced(slurm, edit, level, words):
    slurm.wrap("scontrol", f"real \"$@\" | grep -v ConstrainRAMSpace | sed '{edit}'")
    memory = doctor(slurm, "--partition", "nowhere", status=1)["memory"]
    assert memory["level"] == level
    assert_mentions(memory["message"], words)


def test_doctor_finds_that_nodes_cannot_start_stint(slurm):
    slurm.wrap("sbatch", 'truncate -s 99 .stint-doctor-*/bin/stint-*; real "$@"')
    job = doctor(slurm, status=1)["job"]
    assert_mentions(job["message"], "before it could start the task")
    assert_mentions(job["hint"], "--state-dir")


def test_doctor_cancels_a_job_that_does_not_start(slurm):
    slurm.wrap("sbatch", 'real --begin=now+3600 "$@"')
    job = doctor(slurm, "--wait", "4s", status=75)["job"]
    assert job["level"] == "warning"
    assert_mentions(job["hint"], "--wait")
    wait_until(lambda: not slurm.live_jobs())

    interrupted = slurm.spawn([slurm.binary, "doctor"])
    slurm.wait_until(slurm.live_jobs)
    interrupted.signal(signal.SIGTERM).wait(128 + signal.SIGTERM)
    wait_until(lambda: not slurm.live_jobs())
    assert list(slurm.folder.iterdir()) == []
