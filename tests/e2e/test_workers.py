"""Many tasks side by side in a few allocations, and the order in which tasks start."""

import filecmp
import os
import signal
import subprocess

import pytest
from harness import assert_mentions
from test_sizing import EAT

DIAMONDS = """
    [steps.first]
    foreach = "i in range(6)"
    mem = 100
    run = "span first hold; echo said {{ i }}"

    [steps.second]
    foreach = "i in range(6)"
    after = "first"
    cpus = 2
    mem = 300
    run = "note $SLURM_JOB_ID $SLURM_CPUS_PER_TASK $SLURM_MEM_PER_NODE $OMP_NUM_THREADS"
"""
HELD = '[steps.work]\nforeach = "i in range(2)"\nworkers = "auto"\nrun = "note ran; hold"\n'


def attempts_of(project):
    return [attempt for task in project.tasks().values() for attempt in task["attempts"]]


def test_one_flag_runs_a_graph_in_one_job_and_each_task_sees_its_own_share(slurm):
    slurm.workflow(DIAMONDS)
    slurm.stint("plan", "-v", "--workers", "auto").mentions("in the workers `auto`")
    run = slurm.start("--workers", "auto")
    slurm.wait_for_note("+first", 6)
    slurm.wait_until(lambda: [worker["state"] for worker in slurm.status()["workers"]] == ["running"])
    slurm.stint("status").mentions("Workers: 1 started")
    slurm.release()
    run.wait().mentions("used by tasks")
    (worker,) = slurm.status()["workers"]
    assert (worker["name"], worker["state"], len(slurm.calls("sbatch"))) == ("auto", "ended", 1)
    assert {attempt["job_id"] for attempt in attempts_of(slurm)} == {worker["job_id"]}
    seen = [note.split() for note in slurm.notes() if "first" not in note]
    assert len({words[0] for words in seen}) == 6
    assert {tuple(words[1:]) for words in seen} == {("2", "300", "2")}
    assert slurm.stint("logs", "first/4").stdout == "said 4\n"
    slurm.wait_until(lambda: not slurm.live_jobs())


def test_a_task_that_passes_its_memory_grows_and_costs_its_neighbour_nothing(slurm):
    slurm.workflow(f"""
        [defaults]
        workers = "auto"
        mem = 100
        [workers.auto]
        cpus = 2
        mem = "1G"
        [steps.greedy]
        run = '''{EAT} 130 2; note fed'''
        [steps.patient]
        run = "hold"
    """)
    run = slurm.start()
    slurm.wait_for_note("fed")
    slurm.release()
    run.wait()
    grown = [(attempt["outcome"], attempt["mem_mib"]) for attempt in slurm.tasks()["greedy"]["attempts"]]
    assert grown == [("out_of_memory", 100), ("ok", 200)]
    assert (slurm.outcomes("patient"), len(slurm.calls("sbatch"))) == (["ok"], 1)


def test_named_workers_hand_out_their_gpus(slurm):
    slurm.workflow("""
        [workers.gpu]
        partition = "gpu"
        gpus = 2
        time = "1h"
        max = 1
        [steps.train]
        foreach = "i in range(3)"
        workers = "gpu"
        gpus = 1
        run = "note gpu $CUDA_VISIBLE_DEVICES; span train hold"
    """)
    run = slurm.start()
    slurm.wait_for_note("+train", 2)
    assert {"gpu 0", "gpu 1"} <= set(slurm.notes())
    slurm.release()
    run.wait()
    assert slurm.most_at_once("train") == 2
    (call,) = slurm.calls("sbatch")
    assert {"--gres=gpu:2", "--time=60", "--partition=gpu"} <= set(call.arguments.split())


@pytest.mark.parametrize("key", ['run = "srun true"', 'run = "true"\nresume = 1', 'run = "true"\nntasks = 2'])
def test_a_task_that_needs_a_whole_job_gets_one(slurm, key):
    slurm.workflow(f'[steps.a]\nforeach = "i in range(2)"\nmem = 123\n{key}')
    slurm.run("--workers", "auto")
    assert "--mem=123M" in slurm.submissions("a")[0]
    assert slurm.status()["workers"] == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('workers = "gpus"\n[workers.gpu]', ["stint.toml:3", "did you mean `gpu`"]),
        ('workers = "w"\n[workers.w]\ncpu = 2', ["stint.toml:5", "`cpus`"]),
        ('workers = "w"\n[workers.w]\nmem = "plenty"', ["stint.toml:5", "size"]),
        ('workers = "w"\n[workers.w]\nsbatch_args = "--array=1-2"', ["stint.toml:5", "array"]),
        ('workers = "w"\ncpus = 4\n[workers.w]\ncpus = 2', ["stint.toml:1", "fits no worker"]),
    ],
    ids=["name", "key", "value", "option", "size"],
)
def test_a_mistake_is_located_before_anything_is_submitted(slurm, text, words):
    slurm.workflow(f'[steps.a]\nrun = "true"\n{text}')
    slurm.run(status=(1, 2)).mentions(*words)
    assert slurm.calls("sbatch") == []


def test_workers_that_keep_dying_at_the_start_end_the_run_with_their_log(slurm):
    slurm.workflow(HELD)
    broken = slurm.write("broken.sh", "#!/bin/sh\necho the prolog is broken\nexit 1\n")
    slurm.wrap("sbatch", f'real "${{@/*\\/bin\\/job-*.sh/{broken}}}"')
    slurm.run(status=1).mentions("could not start", "the prolog is broken")
    assert len(slurm.calls("sbatch")) == 3


def test_a_worker_outlives_its_controller_and_serves_the_next(slurm):
    slurm.workflow(HELD + '[steps.next]\nafter = "work"\nworkers = "auto"\nrun = "note next"')
    run = slurm.start()
    slurm.wait_for_note("ran", 2)
    run.kill()
    slurm.release()
    slurm.run()
    assert (slurm.notes(), len(slurm.calls("sbatch"))) == (["ran", "ran", "next"], 1)


def test_cancelling_one_task_spares_its_neighbour_and_cancelling_the_run_leaves_no_worker(slurm):
    slurm.workflow(HELD)
    run = slurm.start()
    slurm.wait_for_note("ran", 2)
    slurm.stint("cancel", "work/0")
    assert slurm.states() == {"work/0": "cancelled", "work/1": "running"}
    run.signal(signal.SIGTERM).wait(128 + signal.SIGTERM)
    slurm.stint("cancel")
    slurm.wait_until(lambda: not slurm.live_jobs())
    assert slurm.notes() == ["ran", "ran"]


SPREAD = '[steps.work]\nforeach = "i in range(4)"\nmem = 100\nrun = "note $SLURMD_NODENAME; span work hold"\n'


def test_a_job_of_two_nodes_has_a_worker_on_each(slurm):
    slurm.workflow(SPREAD + 'workers = "pair"\n[workers.pair]\nnodes = 2\ncpus = 2')
    run = slurm.start()
    slurm.wait_for_note("+work", 4)
    slurm.release()
    run.wait()
    assert (slurm.notes().count("n1"), slurm.notes().count("n2"), len(slurm.calls("sbatch"))) == (2, 2, 1)
    slurm.wait_until(lambda: not slurm.live_jobs())


def test_a_task_in_a_job_of_two_nodes_hears_of_its_own_node_alone(slurm):
    script = "note $SLURMD_NODENAME $SLURM_JOB_NODELIST $SLURM_NODELIST $HOSTNAME"
    steps = SPREAD.replace("note $SLURMD_NODENAME", script)
    slurm.workflow(steps + 'workers = "pair"\n[workers.pair]\nnodes = 2\ncpus = 2')
    run = slurm.start()
    slurm.wait_for_note("+work", 4)
    slurm.release()
    run.wait()
    seen = {note for note in slurm.notes() if "work" not in note.split()[0]}
    assert seen == {f"{node} {node} {node} {os.uname().nodename}" for node in ("n1", "n2")}


def test_the_allocation_executor_uses_each_node_of_its_own_job_with_one_srun(slurm):
    slurm.workflow(SPREAD + '[steps.huge]\ncpus = 3\nrun = "true"')
    slurm.run("--executor", "allocation", status=2).mentions("inside a Slurm job")
    script = f"{slurm.binary} run --executor allocation >said 2>&1"
    run = slurm.spawn(["/bin/sh", "-c", f"sbatch --wait -N2 --ntasks-per-node=1 -c2 -o /dev/null --wrap '{script}'"])
    slurm.wait_for_note("+work", 4)
    slurm.release()
    run.wait(1)
    assert_mentions(slurm.read("said"), "huge", "a node of this allocation has")
    assert (slurm.notes().count("n1"), slurm.notes().count("n2")) == (2, 2)
    assert (len(slurm.calls("srun")), len(slurm.calls("sbatch"))) == (1, 1)


@pytest.mark.parametrize("example", ["mosaic", "pyramid", "samples", "sweep"])
def test_an_example_gives_the_same_files_in_workers(slurm, example):
    for name, flags in [("here", ["--executor", "local"]), ("workers", ["--workers", "auto"])]:
        slurm.move_to(name)
        slurm.example(example)
        slurm.run(*flags)
    assert slurm.status()["workers"]
    listing = subprocess.check_output("find . -type f -not -path './.stint/*'", shell=True, cwd=slurm.folder, text=True)
    _, different, missing = filecmp.cmpfiles(slurm.folder, slurm.root / "here", listing.splitlines(), shallow=False)
    assert different + missing == []


def test_a_killed_slots_temporary_folder_is_removed_while_its_worker_lives(local):
    local.workflow("""
        [steps.work]
        run = '''
        if [ -e first ]; then test ! -e "$(cat first)"; note $STINT_JOB_PROCESS; exit; fi
        echo "$TMPDIR" >first; note $STINT_JOB_PROCESS; kill -9 $PPID; sleep 60
        '''
    """)
    local.run()
    first, second = local.notes()
    assert first == second


def test_tasks_start_by_priority_and_then_by_the_way_to_the_end(local):
    local.workflow("""
        [limits]
        jobs = 1
        [steps]
        short = { run = "note short" }
        head = { run = "note head" }
        tail = { run = "note tail", after = "head", time = 5 }
        ranked = { foreach = "p in [1, 3, -1]", priority = "p", run = "note {{ p }}" }
        between = { priority = 2, run = "note 2" }
    """)
    local.run()
    assert local.notes() == ["3", "2", "1", "head", "tail", "short", "-1"]


def test_a_large_task_does_not_starve_behind_small_ones(local):
    local.workflow("""
        [limits]
        seats = 2
        [steps]
        gate = { run = "true", uses = { seats = 1 }, priority = 2 }
        large = { after = "gate", run = "note large", uses = { seats = 2 }, priority = 1 }
        small = { foreach = "i in range(30)", run = "sleep 0.{{ 1 + i % 3 }}; note small", uses = { seats = 1 } }
    """)
    local.run()
    assert local.notes().index("large") < 15


def test_local_tasks_get_gpus_of_their_own(local):
    local.workflow("[steps.a]\nforeach = 'i in range(2)'\ngpus = 1\nrun = 'span a note $CUDA_VISIBLE_DEVICES; sleep 1'")
    local.run(env={"CUDA_VISIBLE_DEVICES": "5"})
    assert local.notes() == ["+a", "5", "-a"] * 2
