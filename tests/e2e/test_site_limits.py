"""Requests keep within what can start, on a cluster with limits, drained nodes and private data."""

import os
import shutil

import pytest

HOG = "python3 -c 'import time; held = b\"x\" * (%d << 20); time.sleep(4)'"


def set_limit(project, entity, *limits):
    """Waits until slurmctld, which hears of it later than slurmdbd, has the change."""

    def known():
        return project.cluster.command("scontrol", "show", "assoc_mgr")

    before = known()
    project.cluster.command("sacctmgr", "-i", "modify", *entity.split(), "set", *limits)
    project.wait_until(lambda: known() != before)


@pytest.fixture
def limited(private_slurm):
    return private_slurm("AccountingStorageEnforce=associations,limits,qos", accounting=True)


def test_requests_keep_to_a_qos_or_fail_with_its_limit(limited):
    set_limit(limited, "qos normal", "MaxTRESPerJob=mem=150M", "MaxWall=1:00:00")
    limited.workflow(f"""
        [defaults]
        mem = "100M"
        time = "20min"

        [steps.fits]
        run = '''{HOG % 110} '''

        [steps.outgrows]
        run = '''{HOG % 200} '''

        [steps.packed]
        foreach = "i in range(6)"
        pack = 6
        run = "true"

        [steps.greedy]
        time = "2h"
        run = "true"
    """)
    limited.run(status=1).mentions("MaxTRES mem=150M of QOS `normal`", "QOSMaxWallDurationPerJobLimit")
    assert {name for name, state in limited.states().items() if state != "done"} == {"outgrows", "greedy"}
    assert limited.attempt("fits")["mem_mib"] == 150
    assert all("--time=60" in line for line in limited.submissions("packed"))


def test_a_limit_that_not_even_one_job_fits_ends_the_run(limited):
    # scontrol does not show the first of these until a job has run.
    set_limit(limited, "qos normal", "MaxTRESPerUser=cpu=2", "MaxWall=10:00")
    limited.workflow("[steps.a]\ncpus = 3\nrun = 'true'")
    limited.run(status=1).mentions("QOSMaxCpuPerUserLimit", "MaxTRESPerUser cpu=2 of QOS `normal`")

    set_limit(limited, "account physics", "MaxSubmitJobs=0")
    shutil.rmtree(limited.root / "home/.cache")
    limited.workflow("[steps.a]\naccount = 'physics'\nrun = 'true'")
    limited.run(status=1).mentions("MaxSubmitJobs=0 of account `physics`")

    set_limit(limited, "qos normal", "GrpJobs=0")
    shutil.rmtree(limited.root / "home/.cache")
    limited.workflow("[steps.a]\nforeach = 'i in range(3)'\nrun = 'true'")
    limited.run(status=1).mentions("QOSGrpJobsLimit", "GrpJobs=0 of QOS `normal`")
    limited.stint("doctor", "--wait", "1s", status=75).mentions("may run no jobs", "GrpJobs=0 of QOS `normal`")


def test_a_task_waits_for_a_drained_node_and_not_for_a_lost_feature(private_slurm):
    slurm = private_slurm()
    slurm.cluster.command("scontrol", "update", "nodename=big1", "state=drain", "reason=repair")
    slurm.workflow("[steps.a]\nmem = '100G'\npartition = 'auto'\nrun = 'true'")
    run = slurm.start()
    slurm.wait_for_job("a")
    slurm.cluster.command("scontrol", "update", "nodename=big1", "state=resume")
    run.wait()

    slurm.cluster.command("scontrol", "update", "nodename=n1", "AvailableFeatures=fast", "ActiveFeatures=fast")
    slurm.workflow("[steps.b]\nconstraint = 'fast'\nsbatch_args = ['--hold']\nrun = 'true'")
    run = slurm.start()
    job = slurm.wait_for_job("b")
    slurm.cluster.command("scontrol", "update", "nodename=n1", "AvailableFeatures=slow", "ActiveFeatures=slow")
    slurm.cluster.command("scontrol", "release", job)
    run.wait(1).mentions("never start", "BadConstraints")


@pytest.mark.skipif(os.geteuid() != 0, reason="Slurm hides nothing from the user who runs it")
@pytest.mark.parametrize("private", ["nodes", "partitions"])
def test_slurm_decides_where_its_machines_are_private(private_slurm, unprivileged, private):
    workflow = "[steps.a]\nmem = 'learn(200M)'\npartition = 'auto'\nrun = 'true'"
    project = unprivileged(workflow, private_slurm(f"PrivateData={private}").cluster)
    assert "warning" not in project.run().output
    project.stint("offers", status=2).mentions("PrivateData")
    project.stint("doctor").mentions("private", "max_mem")
    # Only squeue can tell that this job has gone.
    project.workflow("[steps.b]\nretries = 0\nrun = 'scancel $SLURM_JOB_ID; sleep 60'")
    assert "squeue fails" not in project.run(status=1).mentions("cancelled").output


def test_memory_that_sbatch_args_asks_for_grows(slurm):
    slurm.workflow(f"[steps.a]\ncpus = 2\nsbatch_args = ['--mem-per-cpu=50M']\nrun = '''{HOG % 120} '''")
    slurm.run()
    assert [word for line in slurm.submissions("a") for word in line.split() if word.startswith("--mem")] == [
        "--mem-per-cpu=50M",
        "--mem-per-cpu=100M",
    ]


def test_a_node_that_fails_a_task_twice_is_left_out(slurm):
    slurm.workflow("[steps.a]\nretries = 3\nrun = 'echo $SLURMD_NODENAME >>nodes; test $SLURMD_NODENAME = n2'")
    # Until stint says otherwise, Slurm picks the broken node.
    slurm.wrap("sbatch", '[[ $* == *--exclude=* ]] || set -- --nodelist=n1 "$@"\nreal "$@"')
    slurm.run()
    assert slurm.read("nodes").split() == ["n1", "n1", "n2"]
