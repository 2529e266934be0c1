"""Whatever Slurm and its site do, no task is lost and no script runs twice."""

import re

import pytest
from harness import gaps

ONE = '[steps.work]\nrun = "note ran"\n'
HELD = '[steps.work]\nrun = "note ran; hold"\n'


def refusal(words, preceded_by=""):
    """Shell that fails as sbatch does."""
    lines = filter(None, [preceded_by, f"Batch job submission failed: {words}"])
    return "{ " + "".join(f'echo "sbatch: error: {line}" >&2; ' for line in lines) + "exit 1; }"


POLICY = "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"


@pytest.mark.parametrize("fault", ["timeout", "lost", "limit", "banner", "slow", "hang"])
def test_a_faulty_sbatch_runs_the_script_once(slurm, fault):
    slurm.workflow(ONE)
    slurm.fault("sbatch", fault)
    slurm.run("--command-timeout", "10")
    assert slurm.notes() == ["ran"]
    assert slurm.outcomes("work")[-1] == "ok"


def test_an_sbatch_that_timed_out_and_arrives_late_runs_nothing(slurm):
    slurm.workflow(ONE)
    slurm.wrap(
        "sbatch",
        f"""
        mkdir "$TEST_FOLDER/once" 2>/dev/null || {{ real "$@"; exit; }}
        cat > "$TEST_FOLDER/input"
        {{ hold; real "$@" < "$TEST_FOLDER/input"; note arrived; }} &>/dev/null &
        {refusal("Socket timed out on send/recv operation")}
        """,
    )
    slurm.run()
    slurm.release()
    slurm.wait_for_note("arrived")
    slurm.wait_until(lambda: not slurm.live_jobs())
    assert slurm.notes() == ["ran", "arrived"]


def test_notices_around_the_job_id_do_not_hide_it(slurm):
    slurm.workflow('[steps.work]\nrun = "note $SLURM_JOB_ID"')
    slurm.wrap("sbatch", 'echo "Project 4711 has 83 hours left"; real "$@"; echo "2 notices, see ticket 99"')
    slurm.run()
    assert slurm.notes() == [slurm.attempt("work")["job_id"]]
    assert len(slurm.calls("sbatch")) == 1


def test_a_job_on_a_named_cluster_is_polled_and_cancelled_there(slurm):
    slurm.workflow(HELD)
    slurm.wrap("sbatch", """real "$@" | sed 's/$/;sandbox/'""")
    run = slurm.start()
    assert slurm.wait_for_job("work").isdigit()
    slurm.wait_for_polls(2)
    slurm.stint("cancel")
    run.wait(1)
    for command in ("squeue", "scancel"):
        assert re.search("(-M ?|--clusters[= ])sandbox", slurm.calls(command)[-1].arguments)


@pytest.mark.parametrize(
    "words",
    [
        "Unable to contact slurm controller (connect failure)",
        "Resource temporarily unavailable",
        "Required partition not available (inactive or drain)",
        "Something that no Slurm has said before",
    ],
)
def test_a_passing_refusal_is_waited_out(slurm, words):
    slurm.workflow(ONE)
    slurm.wrap(
        "sbatch", f'note asked; (( $(grep -c asked "$TEST_FOLDER/journal") > 2 )) || {refusal(words)}\nreal "$@"'
    )
    slurm.run()
    assert slurm.notes() == ["asked", "asked", "asked", "ran"]


def test_a_refusal_is_not_retried_in_a_tight_loop(slurm):
    slurm.workflow(ONE)
    slurm.fault("sbatch", "limit", 3)
    slurm.run()
    assert sum(gaps(slurm.calls("sbatch"))) > 2


def test_a_submit_limit_makes_stint_submit_less(private_slurm):
    project = private_slurm("AccountingStorageEnforce=limits", accounting=True)
    cluster = project.cluster
    cluster.command("sacctmgr", "-i", "modify", "qos", "normal", "set", "MaxSubmitJobsPerUser=8")
    # slurmctld lists a user's limits only once that user has had a job.
    cluster.command("sbatch", "-o", "/dev/null", "--wrap", "true")
    project.wait_until(lambda: "MaxSubmitJobsPU=8" in cluster.command("scontrol", "show", "assoc_mgr", "flags=qos"))
    project.workflow('[steps.work]\nforeach = "i in range(30)"\nrun = "note {{ i }}"')
    project.run()
    project.assert_each_ran_once(30)
    assert 4 < len(project.calls("sbatch")) < 30


def test_a_request_that_policy_forbids_is_rejected_in_slurms_words(slurm):
    slurm.workflow(ONE + '[steps.greedy]\nrun = "true"\n')
    slurm.wrap("sbatch", f'[[ $* != *stint:greedy:* ]] || {refusal(POLICY, "QOSMaxCpuPerJobLimit")}\nreal "$@"')
    slurm.run(status=1).mentions("greedy", "QOSMaxCpuPerJobLimit")
    assert slurm.outcomes("greedy") == ["rejected"]
    assert slurm.states()["work"] == "done"


@pytest.mark.parametrize(
    ("key", "word"),
    [
        ('partition = "nowhere"', "nowhere"),
        ('constraint = "warp"', "Invalid feature specification"),
        ('time = "9h"', "time"),
        ('sbatch_args = ["--no-such-option"]', "no-such-option"),
    ],
    ids=["partition", "feature", "time", "option"],
)
def test_a_job_that_can_never_start_is_rejected(slurm, key, word):
    slurm.workflow(ONE + key)
    slurm.run(status=1).mentions("work", word)
    assert slurm.states() == {"work": "failed"}
    assert len(slurm.calls("sbatch")) <= 1
    slurm.wait_until(lambda: not slurm.live_jobs())


@pytest.mark.parametrize("state", ["RESV_DEL_HOLD", "NEVER_SEEN"])
def test_a_held_job_is_live_and_the_user_is_told_why(slurm, state):
    slurm.workflow(ONE + 'sbatch_args = ["--hold"]')
    slurm.wrap("squeue", f'real "$@" | sed s/PENDING/{state}/')
    run = slurm.start("--file-wait", "1")
    slurm.wait_for_task("work", lambda task: "JobHeld" in (task.get("reason") or ""))
    run.wait_to_mention("JobHeld")
    slurm.wait_for_polls(2)
    slurm.cluster.command("scontrol", "release", slurm.wait_for_job("work"))
    run.wait()
    assert slurm.outcomes("work") == ["ok"]


def forget_ended_jobs(project):
    """As on a site whose MinJobAge is shorter than the interval."""
    project.wrap("squeue", """real "$@" | sed -E '/CANCELLED|COMPLETED|FAILED/d'""")


def cancel_behind_stints_back(project):
    project.workflow('[steps.work]\nrun = "note ran; [ $(grep -c ran $TEST_FOLDER/journal) != 1 ] || hold"')
    run = project.start()
    project.wait_for_note("ran")
    project.cluster.command("scancel", project.wait_for_job("work"))
    return run


def test_sacct_tells_how_a_forgotten_job_ended_though_it_lags(slurm):
    forget_ended_jobs(slurm)
    slurm.wrap("sacct", 'mkdir "$TEST_FOLDER/once" 2>/dev/null || real "$@"')
    cancel_behind_stints_back(slurm).wait(1)
    assert slurm.outcomes("work") == ["cancelled"]


def test_an_old_job_with_the_same_id_is_ignored(slurm):
    forget_ended_jobs(slurm)
    slurm.wrap("sacct", """real "$@" | sed -E 's/stint:[^|]*/stranger/; s/(CANCELLED|RUNNING)[^|]*/OUT_OF_MEMORY/'""")
    cancel_behind_stints_back(slurm).wait((0, 1))
    assert slurm.calls("sacct")
    assert slurm.outcomes("work")[0] == "lost"


def test_a_site_without_sacct_and_with_a_short_memory_works(private_slurm):
    project = private_slurm("MinJobAge=2")
    project.workflow('[steps.work]\nforeach = "i in range(10)"\nrun = "sleep 3; note {{ i }}"')
    project.run()
    project.assert_each_ran_once(10)

    forget_ended_jobs(project)
    cancel_behind_stints_back(project).wait((0, 1))
    assert project.outcomes("work")[0] == "lost"


def test_a_failed_node_uses_up_no_retry(private_slurm):
    project = private_slurm()
    project.workflow('[steps.work]\nrun = "note ran; echo $SLURMD_NODENAME > node; note placed; hold"')
    run = project.start()
    project.wait_for_note("placed")
    project.cluster.command(
        "scontrol", "update", f"NodeName={project.read('node').strip()}", "State=DOWN", "Reason=test"
    )
    project.wait_for_note("placed", 2)
    project.release()
    run.wait()
    assert project.outcomes("work") == ["node_failure", "ok"]


def test_a_preempted_job_goes_out_again_at_the_same_size(private_slurm):
    project = private_slurm(
        "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\nPartitionName=urgent Nodes=gpu1 PriorityTier=9"
    )
    project.workflow(HELD + 'partition = "gpu"\ncpus = 8\nmem = "300M"\nretries = 0\n')
    run = project.start()
    for attempt in (1, 2):
        project.wait_for_note("ran", attempt)
        project.cluster.command("sbatch", "-p", "urgent", "-c", "8", "-o", "/dev/null", "--wrap", "true")
    project.wait_for_note("ran", 3)
    project.release()
    run.wait()
    attempts = project.tasks()["work"]["attempts"]
    assert [attempt["outcome"] for attempt in attempts] == ["preempted", "preempted", "ok"]
    assert {attempt["mem_mib"] for attempt in attempts} == {300}


def test_a_step_that_is_stopped_for_a_grace_time_counts_as_preempted(private_slurm):
    project = private_slurm(
        "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\nPartitionName=low Nodes=gpu1 GraceTime=60\n"
        "PartitionName=urgent Nodes=gpu1 PriorityTier=9"
    )
    project.workflow('[steps.work]\nrun = "srun sh -c \'sleep 1; note ran; hold\'"\npartition = "low"\ncpus = 8\n')
    run = project.start()
    project.wait_for_note("ran")
    project.cluster.command("sbatch", "-p", "urgent", "-c", "8", "-o", "/dev/null", "--wrap", "true")
    project.wait_for_note("ran", 2)
    project.release()
    run.wait()
    assert project.outcomes("work") == ["preempted", "ok"]


def test_a_job_for_several_partitions_is_not_rejected_for_the_limit_of_one(slurm):
    slurm.workflow(ONE + 'partition = "bigmem,short"\nsbatch_args = ["--hold"]')
    slurm.wrap("squeue", 'real "$@" | sed -E "s/JobHeld[A-Za-z]*/PartitionTimeLimit/"')
    run = slurm.start()
    run.wait_to_mention("PartitionTimeLimit")
    slurm.wait_for_polls(4)
    slurm.cluster.command("scontrol", "release", slurm.wait_for_job("work"))
    run.wait()
    assert slurm.outcomes("work") == ["ok"]


def test_a_job_is_found_though_the_site_adds_to_its_name(slurm):
    slurm.workflow(HELD)
    slurm.wrap("sbatch", 'name=${2#*=}; real "$1" "--job-name=proj42_${name}_x" "${@:3}"')
    run = slurm.start("--file-wait", "1")
    slurm.wait_for_note("ran")
    assert slurm.cluster.job(slurm.wait_for_job("work"))["JobName"].startswith("proj42_stint:work:")
    slurm.wait_for_polls(4)
    slurm.release()
    run.wait()
    assert slurm.outcomes("work") == ["ok"]


def test_a_script_that_exits_143_after_srun_has_simply_failed(slurm):
    slurm.workflow('[steps.work]\nrun = "note ran; srun sleep 1; exit 143"')
    slurm.run(status=1).mentions("exited with status 143")
    assert slurm.outcomes("work") == ["error"]
