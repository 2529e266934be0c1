"""Each job asks Slurm for what its task needs."""

import re

import pytest

MOSAIC = """
    [steps.construct]
    run = "note construct; hold; cp size.json {{ task.result }}"

    [steps.render]
    run = "note {{ task.cpus }} {{ task.gpus }} $OMP_NUM_THREADS"
    mem = "construct.width * construct.height * 4B * 1.2 + 512M"
    cpus = "clamp(construct.width / 4000, 1, 8)"
    gpus = "1 if construct.width > 50000 else 0"
    partition = "{{ 'gpu' if construct.width > 50000 else '' }}"
"""


def test_a_job_is_sized_from_an_upstream_result_and_not_submitted_before(slurm):
    slurm.workflow(MOSAIC)
    slurm.write("size.json", '{"width": 9000, "height": 7000}')
    run = slurm.start()
    slurm.wait_for_note("construct")
    slurm.wait_for_polls(1)
    assert len(slurm.calls("sbatch")) == 1
    slurm.release()
    run.wait()

    [render] = slurm.submissions("render")
    assert {"--mem=801M", "--cpus-per-task=3"} <= set(render.split())
    assert not re.search("--(gres|gpus|partition)", render)
    assert slurm.notes()[-1] == "3 0 3"
    assert (slurm.attempt("render")["mem_mib"], slurm.attempt("render")["cpus"]) == (801, 3)


def test_a_wide_picture_gets_a_gpu(slurm):
    slurm.workflow(MOSAIC)
    slurm.write("size.json", '{"width": 60000, "height": 7000}')
    slurm.release()
    slurm.run()
    job = slurm.job("render")
    assert job["Partition"] == "gpu"
    assert "gres/gpu=1" in job.get("ReqTRES", job.get("TRES"))
    assert slurm.notes()[-1] == "8 1 8"


def test_every_resource_key_reaches_slurm(slurm):
    slurm.workflow("""
        [steps.plan]
        local = true
        run = '''echo '{"mem": "1.5G", "minutes": 7, "label": "two words"}' > {{ task.result }}'''

        [steps.work]
        run = "true"
        mem = "plan.mem"
        time = "plan.minutes * 1min + 1s"
        nodes = 2
        ntasks = 2
        partition = "short"
        account = "physics"
        qos = "normal"
        sbatch_args = ["--comment={{ plan.label }}"]
    """)
    slurm.run()
    job = slurm.job("work")
    wanted = {"TimeLimit": "00:08:00", "NumNodes": "2", "NumTasks": "2", "Account": "physics", "Requeue": "0"}
    assert {key: job[key] for key in wanted} == wanted
    [arguments] = slurm.submissions("work")
    assert {"--mem=1536M", "--qos=normal", "--partition=short"} <= set(arguments.split())
    assert slurm.cluster.command("squeue", "-htall", "-j", slurm.attempt("work")["job_id"], "-o%k") == "two words\n"


def test_a_request_at_the_partitions_time_limit_gets_no_margin(slurm):
    slurm.workflow("""
        [steps.long]
        run = "true"
        time = "48:00:00"
        partition = "bigmem"
    """)
    slurm.run()
    assert slurm.job("long")["TimeLimit"] == "2-00:00:00"


def test_gres_adds_to_gpus_and_a_constraint_is_passed(slurm):
    slurm.workflow("""
        [steps.work]
        run = "true"
        gpus = 1
        gres = "scratch:100"
        constraint = "fast"
        partition = "gpu"
    """)
    # The test cluster has neither, so its sbatch takes them off.
    slurm.wrap(
        "sbatch",
        """
        note "$@"
        for word; do shift; [[ $word == --gres=* || $word == --constraint=* ]] || set -- "$@" "$word"; done
        real "$@"
        """,
    )
    slurm.run()
    [arguments] = slurm.notes()
    [gres] = re.findall(r"--gres=(\S+)", arguments)
    assert "scratch:100" in gres.split(",")
    assert "gpu:1" in gres.split(",") or "--gpus-per-node=1" in arguments
    assert "--constraint=fast" in arguments


def test_a_site_that_refuses_mem_gets_mem_per_cpu(slurm):
    slurm.workflow("""
        [steps.work]
        run = "true"
        mem = "12G"
        cpus = 24
        partition = "bigmem"
    """)
    slurm.wrap(
        "sbatch",
        """
        if [[ $* == *--mem=* ]]; then
          echo "sbatch: error: Requesting memory by node (--mem) is not supported. Use --mem-per-cpu." >&2
          echo "sbatch: error: cli_filter plugin terminated with error" >&2
          exit 1
        fi
        real "$@"
        """,
    )
    slurm.run(status=1).mentions("use_mem_per_cpu")
    slurm.run("--use-mem-per-cpu")
    assert re.findall(r"--mem\S*", slurm.submissions("work")[-1]) == ["--mem-per-cpu=512M"]


@pytest.mark.parametrize(
    ("flags", "env"), [(["--partition", "bigmem"], {}), ([], {"SBATCH_PARTITION": "bigmem"})], ids=["flag", "variable"]
)
def test_a_default_partition_yields_to_the_steps_own(slurm, flags, env):
    slurm.workflow("""
        [steps.plain]
        run = "note plain $SLURM_JOB_PARTITION"

        [steps.picky]
        run = "note picky $SLURM_JOB_PARTITION"
        partition = "short"
    """)
    assert slurm.rerun(*flags, env=env) == ["picky short", "plain bigmem"]


def test_local_steps_mix_with_slurm_steps(slurm):
    slurm.workflow("""
        [steps.here]
        local = true
        run = "note here ${SLURM_JOB_ID:-none}; echo 300 > {{ task.result }}"

        [steps.there]
        mem = "here.value * 1M"
        run = "note there $SLURM_MEM_PER_NODE"
    """)
    run = slurm.run()
    assert "slurm" in run.stdout.splitlines()[0].lower()
    assert slurm.notes() == ["here none", "there 300"]
    assert len(slurm.calls("sbatch")) == 1


def test_a_user_who_is_not_root_can_run_and_poll(unprivileged, shared_cluster):
    project = unprivileged(
        """
        [steps.work]
        foreach = "i in range(3)"
        run = "note $(id -u); hold"
        """,
        shared_cluster,
    )
    run = project.start()
    project.wait_for_polls(2)
    project.release()
    run.wait()
    assert len(project.notes()) == 3
    assert "0" not in project.notes()
