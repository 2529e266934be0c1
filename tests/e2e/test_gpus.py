"""GPUs are measured, learned and shared. All of it runs on the stand-in in tests/cluster."""

import json
import subprocess
import sys

import pytest
from cluster import SCRIPTS

# Long enough to be measured, however busy the machine.
SEEN = "gpu-readings 6"
SHARING = """
    [workers.gpu]
    partition = "gpu"
    gpus = 2
    cpus = 8
    max = 1
    [defaults]
    workers = "gpu"
    mem = "200M"
"""


def with_gpus(project, lists_processes=True):
    folder = project.root / "gpus"
    subprocess.run([sys.executable, SCRIPTS / "gpu-stand-in", folder], check=True, capture_output=True)
    project.env["PATH"] = f"{folder}/bin:{project.env['PATH']}"
    if not lists_processes:
        (folder / "hide_processes").touch()
    return project


@pytest.mark.parametrize("lists_processes", [True, False])
def test_each_gpu_task_is_measured_and_an_idle_one_is_pointed_out(project, lists_processes):
    with_gpus(project, lists_processes).workflow(f"""
        [defaults]
        gpus = 1
        mem = "200M"
        partition = "gpu"
        [steps.train]
        run = "gpu-hold 6144 {SEEN}"
        [steps.idle]
        after = "train"
        cpus = 2
        run = "{SEEN}; sleep 1"
    """)
    project.run().mentions("`train` (at most 6G", "never used by 1 task of `idle`", "`cpus` was used in `idle`")
    train, idle = project.attempt("train"), project.attempt("idle")
    assert (train["gpu_peak_mib"], idle["gpu_peak_mib"], idle["gpu_busy"]) == (6144, 0, 0)
    assert 0 < train["gpu_busy"] <= 0.2
    project.stint("explain", "train").mentions("used 6G of GPU memory, of 40G", "busy")
    project.stint("explain", "idle").mentions("never used it", "of its 2 CPUs")


@pytest.mark.parametrize("lists_processes", [True, False])
@pytest.mark.parametrize("size", ['gpu_mem = "learn(20G)"', ""], ids=["guess", "none"])
def test_tasks_share_gpus_once_their_memory_is_learned(slurm, lists_processes, size):
    with_gpus(slurm, lists_processes).workflow(f"""{SHARING}
        [steps.score]
        foreach = "i in range(9)"
        share_gpu = true
        {size}
        run = "gpu-hold 11000 {{{{ split('{SEEN}' if i < 2 else 'span score hold', ' ') }}}}"
    """)
    run = slurm.start()
    slurm.wait_for_note("+score", 6)
    slurm.release()
    run.wait()
    assert slurm.most_at_once("score") == 6
    assert {outcome for name in slurm.tasks() for outcome in slurm.outcomes(name)} == {"ok"}
    assert len(slurm.calls("sbatch")) == 1


def test_a_task_that_finds_its_gpu_full_goes_again_with_more_room_and_a_new_controller_follows(slurm):
    with_gpus(slurm).workflow(f"""{SHARING.replace("gpus = 2", "gpus = 1")}
        gpus = 0.25
        [steps.first]
        run = "gpu-hold 30000 span first hold"
        [steps.second]
        run = "hold second; gpu-hold 20000 note second {{{{ task.attempt }}}}"
    """)
    run = slurm.start()
    slurm.wait_for_note("+first")
    slurm.wait_for_state("second", "running")
    run.kill()
    run = slurm.start()
    slurm.release("second")
    slurm.wait_for_task("second", lambda task: task["attempts"][0]["outcome"])
    slurm.release()
    run.wait()
    attempts = slurm.tasks()["second"]["attempts"]
    assert (attempts[0]["outcome"], attempts[-1]["outcome"]) == ("out_of_memory", "ok")
    assert {attempt["mem_mib"] for attempt in attempts} == {200}
    assert "second 1" in slurm.notes()


def test_alone_on_the_largest_gpu_a_task_fails_once_its_retries_are_spent(local):
    with_gpus(local).workflow("""
        defaults.gpus = 1
        steps.huge.run = "gpu-hold 50000 true"
        steps.halving = { retries = 1, run = "gpu-hold {{ 60000 / task.attempt }} true" }
    """)
    local.run(status=1).mentions("GPU of 40G", "no larger one", "CUDA out of memory")
    assert (local.outcomes("huge"), local.outcomes("halving")) == (["out_of_memory"], ["out_of_memory", "ok"])


def test_the_type_of_gpu_grows_and_is_learned(slurm):
    slurm.site('gpu_memory = { a100 = "40G", h200 = "141G" }\n')
    slurm.wrap("sinfo", """real "$@" | sed '/a100/{p; s/a100/h200/; s/gpu1/gpu2/}'""")
    slurm.wrap("sbatch", 'note "$@"; real "${@/h200/a100}"')
    with_gpus(slurm).workflow(f"""
        [steps.train]
        partition = "gpu"
        mem = "200M"
        gpu_mem = "learn(30G)"
        run = "gpu-hold {{{{ 50000 if task.attempt == 1 else 9000 }}}} {SEEN}"
    """)
    slurm.run()
    slurm.edit("task.attempt == 1", "false")
    slurm.edit("30G", "100G")
    slurm.run()
    slurm.run("--force", "train")
    types = [note.split("--gres=gpu:")[1].split(":")[0] for note in slurm.notes()]
    assert (types[:2], types[-1]) == (["a100", "h200"], "a100")


def test_fractions_keep_to_the_limit_on_gpus_of_this_machine(local):
    with_gpus(local).workflow("""
        limits.gpus = 1
        [steps.infer]
        foreach = "i in range(3)"
        gpus = 0.5
        run = "note gpu $CUDA_VISIBLE_DEVICES; span infer hold"
    """)
    run = local.start()
    local.wait_for_note("+infer", 2)
    local.release()
    run.wait()
    assert (local.most_at_once("infer"), {note for note in local.notes() if "gpu" in note}) == (2, {"gpu 0"})


def test_check_says_that_a_job_takes_a_whole_gpu(slurm):
    slurm.workflow('[steps.infer]\ngpus = 0.25\nrun = "true"')
    slurm.stint("check").mentions("stint.toml:1", "whole GPU", "workers")
    assert json.loads(slurm.stint("check", "--json", "--workers", "auto").stdout)["warnings"] == []


@pytest.mark.parametrize("program", ["echo 'Failed to initialize NVML'; exit 9", "exec sleep 600"])
def test_a_broken_nvidia_smi_is_told_of_once_and_fails_no_task(local, program):
    local.wrap("nvidia-smi", program)
    local.workflow('[steps.a]\nforeach = "i in range(3)"\ngpus = 0.5\nrun = "span a hold"')
    run = local.start(env={"CUDA_VISIBLE_DEVICES": "0"})
    local.wait_for_note("+a", 2)
    local.release()
    assert run.wait().output.count("nvidia-smi") == 1
    assert local.attempt("a/0")["gpu_peak_mib"] is None


@pytest.mark.parametrize("request_keys", ["gpus = 1", 'share_gpu = true\ngpu_mem = "12G"'], ids=["whole", "shared"])
def test_tasks_pass_over_a_gpu_that_another_program_fills(local, request_keys):
    with_gpus(local).workflow(f"""
        [steps.train]
        foreach = "i in range(3)"
        run = "gpu-hold 12000 note $CUDA_VISIBLE_DEVICES"
        {request_keys}
    """)
    other = local.spawn(["gpu-hold", "35000", "bash", "-c", "note other; hold"])
    local.wait_for_note("other")
    local.run()
    local.release()
    other.wait()
    assert local.notes() == ["other", "1", "1", "1"]
    assert [local.outcomes(name) for name in local.tasks()] == [["ok"]] * 3
