"""Requests that stint works out by itself: measured, learned, grown after a kill, and placed."""

import json

import pytest
from harness import assert_mentions, wait_until

# Holds this many MiB for long enough that the test cluster, which samples once a second, sees it.
EAT = "python3 -c 'import sys, time; held = b\"x\" * (int(sys.argv[1]) << 20); time.sleep(float(sys.argv[2]))'"


def memory_of(project, task):
    return [attempt["mem_mib"] for attempt in project.tasks()[task]["attempts"]]


def test_each_member_of_a_pack_is_measured_alone_however_brief(project):
    project.workflow(f"""
        [steps.eat]
        foreach = "mib in [150, 20]"
        run = '''{EAT} {{{{ mib }}}} 0'''
        pack = 2
        """)
    project.run()
    large, small = project.attempt("eat/150"), project.attempt("eat/20")
    assert 150 < large["peak_mib"] < 200
    assert 20 < small["peak_mib"] < 70
    assert large["wall_s"] > 0 and large["cpu_s"] > 0


def test_memory_doubles_after_a_kill_until_the_task_fits_or_cannot_grow(slurm):
    slurm.workflow(f"""
        [steps.grows]
        run = '''{EAT} 300 5'''
        mem = 100

        [steps.capped]
        run = '''{EAT} 300 30'''
        mem = 100
        max_mem = 150

        [steps.broken]
        run = "exit 137"
        mem = 100
        retries = 1
        """)
    slurm.run(status=1).mentions("capped", "out of memory", "max_mem", "150M")
    assert memory_of(slurm, "grows") == [100, 200, 400]
    assert slurm.outcomes("grows") == ["out_of_memory", "out_of_memory", "ok"]
    assert memory_of(slurm, "capped") == [100, 150]
    assert memory_of(slurm, "broken") == [100, 100]
    slurm.stint("explain", "grows").mentions("grew to 400M")


def test_a_step_with_no_mem_grows_from_what_the_site_gave_it(private_slurm):
    project = private_slurm("PartitionName=lean Nodes=n1 DefMemPerCPU=60")
    project.workflow(f"[steps.eat]\nrun = '''{EAT} 150 5'''\ncpus = 2\npartition = 'lean'")
    project.run()
    assert project.attempt("eat")["mem_mib"] == 240


def test_a_kill_is_recognised_without_accounting(private_slurm):
    project = private_slurm()
    project.workflow(f"[steps.eat]\nrun = '''{EAT} 150 5'''\nmem = 100")
    project.run()
    assert project.outcomes("eat") == ["out_of_memory", "ok"]


def test_a_cgroup_kill_counts_even_if_the_script_survives_it(slurm, faulty_filesystem):
    slurm.write("../cgroup", "0::/slurm/job_7/step_batch/user/task_0\n")
    slurm.write("../memory.events", "oom_kill 0\n")
    slurm.workflow("""
        [steps.eat]
        run = '[ {{ task.attempt }} = 2 ] || echo oom_kill 1 > "$TEST_FOLDER/memory.events"; note {{ task.mem }}'
        mem = 100

        [steps.next]
        after = "eat"
        run = "note next"
        """)
    slurm.run(env=faulty_filesystem("cgroup"))
    assert slurm.outcomes("eat") == ["out_of_memory", "ok"]
    assert slurm.notes() == ["100M", "200M", "next"]


def test_a_checkpointing_program_is_warned_and_resumed_past_its_time_limit(slurm):
    slurm.workflow("""
        [steps.train]
        run = '''
        [ ! -e {{ outputs.state }} ] || exit 0
        trap 'echo saved > checkpoint' USR1
        while true; do sleep 1; done
        '''
        outputs = { state = "checkpoint" }
        time = 1
        max_time = 1
        resume = 1
        """)
    slurm.run()
    assert slurm.outcomes("train") == ["timeout", "ok"]
    assert slurm.read("checkpoint") == "saved\n"


def test_learn_probes_first_then_sizes_by_the_feature_and_outlives_clean(slurm):
    slurm.workflow(f"""
        [params]
        sizes = [100, 110, 120, 130, 140, 150, 160, 200]

        [steps.eat]
        foreach = "mib in params.sizes"
        run = '''{EAT} {{{{ mib }}}} 0.2'''
        mem = "learn(mib * 8M, mib)"
        """)
    slurm.run().mentions("requested", "used")
    asked = {name: task["attempts"][0]["mem_mib"] for name, task in slurm.tasks().items()}
    probes = [name for name, mem in asked.items() if mem >= 800]
    assert len(probes) == 3 and {"eat/100", "eat/200"} <= set(probes)
    assert all(mem < 500 for name, mem in asked.items() if name not in probes)

    slurm.stint("clean", "--all")
    slurm.run("--set", "sizes=[180]")
    assert 180 < memory_of(slurm, "eat/180")[0] < 300
    slurm.stint("explain", "eat/180").mentions("learn(180 * 8M, 180)", "8 finished")


def test_a_run_names_the_steps_that_would_gain_from_learn(local):
    local.workflow('[steps.greedy]\nrun = "sleep 0.2"\nmem = "1G"')
    local.run().mentions("learn", "`greedy`")


def test_a_learned_request_stays_within_what_the_partition_allows(slurm):
    slurm.workflow('[steps.a]\nrun = "true"\ntime = "learn(9h)"\nmem = "learn(100G)"')
    slurm.run()
    assert (slurm.attempt("a")["time_min"], slurm.attempt("a")["mem_mib"]) == (240, 16000)


def test_exit_75_resumes_with_the_outputs_kept(local):
    local.workflow("""
        [steps.train]
        run = 'echo x >> {{ outputs.state }}; [ "$(wc -l < {{ outputs.state }})" = 3 ] || exit 75'
        outputs = { state = "checkpoint" }
        resume = 2
        """)
    local.run()
    assert local.read("checkpoint") == "x\nx\nx\n"
    local.edit("resume = 2", "resume = 1")
    local.run("--force", "train", status=1).mentions("resume")
    assert local.read("checkpoint") == "x\nx\n"


def test_auto_picks_the_tightest_partition_and_leaves_gpu_nodes_to_gpu_work(slurm):
    slurm.site('gpu_memory = { a100 = "40G" }\n')
    slurm.workflow("""
        [defaults]
        partition = "auto"
        run = "true"

        [steps.small]
        mem = "1G"
        [steps.large]
        mem = "40G"
        [steps.long]
        time = "5h"
        [steps.gpu]
        gpu_mem = "30G"
        [steps.huge]
        mem = "2T"
        """)
    slurm.run(status=1).mentions("huge", "125G")
    placed = {step: slurm.attempt(step)["partition"] for step in ("small", "large", "long", "gpu")}
    # Other tests may have filled `short`.
    assert placed.pop("small") in ("short", "bigmem")
    assert placed == {"large": "bigmem", "long": "bigmem", "gpu": "gpu"}
    assert "--partition=short,bigmem" in slurm.submissions("small")[0].split()
    assert "--gres=gpu:a100:1" in slurm.submissions("gpu")[0]
    assert not slurm.submissions("huge")

    offers = json.loads(slurm.stint("offers", "--mem", "40G", "--limit", "5", "--json").stdout)["offers"]
    assert [offer["partition"] for offer in offers] == ["bigmem", "gpu"]
    slurm.stint("offers", "--mem", "2T", status=1).mentions("125G")
    assert len(slurm.calls("sinfo")) == 1


def test_auto_starts_where_there_is_room_but_not_where_it_could_be_preempted(private_slurm):
    slurm = private_slurm(
        "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n"
        "PartitionName=scavenge Nodes=n1,n2 MaxTime=02:00:00 PriorityTier=0"
    )
    slurm.cluster.command("sbatch", "-N2", "--exclusive", "-t", "200", "-o", "/dev/null", "--wrap", "sleep 600")
    wait_until(lambda: "RUNNING" in str(slurm.cluster.command("squeue", "-o", "%T")))
    slurm.workflow('[steps.fit]\npartition = "auto"\nmem = "1G"\ntime = "10min"\nrun = "true"')
    slurm.run()
    assert slurm.attempt("fit")["partition"] == "bigmem"
    assert "--partition=short,bigmem" in slurm.submissions("fit")[0].split()

    refusal = "Batch job submission failed: Multiple partition job request not supported"
    slurm.wrap("sbatch", f'[[ $* != *short,* ]] || {{ echo "sbatch: error: {refusal}" >&2; exit 1; }}; real "$@"')
    slurm.run("--force", "fit")
    assert "--partition=bigmem" in slurm.submissions("fit")[1].split()


def test_the_cluster_is_read_only_when_something_uses_it(slurm):
    slurm.workflow('[steps.plain]\nrun = "true"\nmem = "100M"')
    slurm.run()
    assert not slurm.calls("sinfo")
    slurm.write("program.sh", 'cp "$STINT_CLUSTER" cluster.json\n')
    slurm.workflow("""
        [steps.look]
        run = '''
        sh program.sh
        note {{ cluster.max_cpus }} {{ len(cluster.nodes) }} {{ cluster.gpu_types }} \\
          {{ cluster.time_limits.short / 1h }} {{ cluster.max_time / 1h }}
        '''
    """)
    assert slurm.rerun() == ["32 4 a100 4 48"]
    assert {node["name"] for node in json.loads(slurm.read("cluster.json"))["nodes"]} == {"n1", "n2", "big1", "gpu1"}


@pytest.mark.parametrize(
    "trace",
    [
        "step,input_bytes,peak_rss_bytes,runtime_s,requested_bytes\n"
        + "".join(f"a,{n},{(200 + n) << 20},60,{8 << 30}\n" for n in range(30)),
        "process\tstatus\trchar\tpeak_rss\trealtime\tmemory\n"
        + "".join(f"a\tCOMPLETED\t{n + 1} MB\t{200 + n} MB\t1m\t8 GB\n" for n in range(30)),
    ],
    ids=["csv", "nextflow"],
)
def test_replay_sizes_each_row_from_earlier_rows_only(local, trace):
    local.write("trace.txt", trace)
    requests = [int(line) for line in local.stint("replay", "trace.txt", "--requests").stdout.split()]
    assert len(requests) == 30 and requests[0] == 8 << 30
    assert 229 << 20 <= requests[-1] < 300 << 20
    assert_mentions(local.stint("replay", "trace.txt").stdout, "wasted", "killed")
