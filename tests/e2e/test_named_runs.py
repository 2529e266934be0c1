"""Several runs of one workflow, which `--name` tells apart, and `stint ls`."""

import json
import shutil
from collections import Counter

import pytest
from harness import REPOSITORY

SHARED = """
    [params]
    dataset = "none"
    k = 1

    [steps.choose]
    run = "echo k={{ params.k }} > {{ task.result }}"

    [steps.index]
    outputs = "index.txt"
    run = "note index; hold index; (cat reference; echo {{ choose.k }}) > {{ outputs }}; echo n=7 > {{ task.result }}"

    [steps.sort]
    outputs = "sorted.txt"
    run = "note sort; sort index.txt > {{ outputs }}"

    [steps.use]
    outputs = "out/{{ params.dataset }}.txt"
    run = "note {{ params.dataset }}; { cat sorted.txt; echo {{ index.n }}; } > {{ outputs }}"
"""


def named(name, *more):
    return ["--name", name, "--set", f"dataset={name}", *more]


@pytest.fixture
def shared(local):
    local.workflow(SHARED)
    local.write("reference", "x\n")
    return local


def listed(project, **options):
    return json.loads(project.stint("ls", "--json", **options).stdout)


def test_runs_at_once_make_a_shared_output_once(shared):
    runs = [shared.start(*named(name)) for name in "abc"]
    shared.wait_until(lambda: sum("waits for the run" in run.output for run in runs) == 2)
    assert {run["name"]: run["state"] for run in shared.status()["runs"]} == dict.fromkeys("abc", "running")
    shared.release("index")
    for run in runs:
        run.wait()
    assert shared.new_notes() == ["a", "b", "c", "index", "sort"]
    assert {shared.read(f"out/{name}.txt") for name in "abc"} == {"1\nx\n7\n"}
    assert [shared.rerun(*named(name)) for name in "abc"] == [[], [], []]
    shared.stint("status").mentions("succeeded", "--name NAME")
    shared.stint("logs", "use", status=2).mentions("--name", "a, b, c")
    shared.stint("cancel", status=2).mentions("--name")
    shared.stint("status", "--name", "d", "use", status=2).mentions("no run `d`")


@pytest.mark.parametrize("first", [named("a"), ["--set", "dataset=a"]])
def test_other_work_stops_and_names_the_owner(shared, first):
    shared.release("index")
    shared.run(*first)
    owner = "the run `a`" if "--name" in first else "the run without a name"
    shared.stint("plan", *named("b")).mentions(owner + " owns `index.txt`")
    assert shared.rerun(*named("b")) == ["b"]
    shared.stint("logs", "--name", "b", "index").mentions("made by " + owner)
    shared.stint("why", "--name", "b", "out/b.txt").mentions(owner, "cat reference")
    for name in "bc":
        shared.run(*named(name, "--set", "k=2"), status=1).mentions("`index.txt` belongs to " + owner)
    assert shared.read("index.txt") == "x\n1\n"
    assert shared.rerun(*first) == []

    shared.run(*named("c", "--set", "k=2", "--force", "index"), "index")
    assert (shared.read("index.txt"), shared.read(".stint-kept.1.index.txt")) == ("x\n2\n", "x\n1\n")
    shared.run(*first, status=1).mentions("belongs to the run `c`")


def test_other_work_in_flight_stops_at_once(shared):
    first = shared.start(*named("a"))
    shared.wait_for_note("index")
    shared.run(*named("b", "--set", "k=2"), status=1).mentions("belongs to the run `a`")
    shared.release("index")
    first.wait()


@pytest.mark.parametrize("change", ["input", "script", "deleted"])
def test_whichever_run_comes_first_renews_a_shared_output(shared, change):
    shared.release("index")
    shared.run(*named("a"))
    shared.run(*named("b"))
    if change == "input":
        shared.write("reference", "y\n")
    elif change == "script":
        shared.edit("echo k=", "true; echo k=")
    else:
        (shared.folder / "index.txt").unlink()
    assert shared.rerun(*named("b")) == ["b", "index"] + ["sort"] * (change == "input")
    assert shared.rerun(*named("a")) == ["a"]
    assert shared.read("out/a.txt") == shared.read("out/b.txt")
    assert not list(shared.folder.glob(".stint-*"))


def test_an_edit_that_the_owner_accepts_holds_for_the_others(shared):
    shared.release("index")
    shared.run(*named("a"))
    shared.run(*named("b"))
    shared.edit("note sort;", "note sort; true;")
    assert shared.rerun(*named("a"), "--accept", "sort") == shared.rerun(*named("b")) == []


def test_a_run_takes_what_an_owner_with_no_controller_has_made(slurm):
    slurm.workflow(SHARED.replace("[steps.choose]", "[steps.choose]\nlocal = true"))
    slurm.write("reference", "x\n")
    first = slurm.start(*named("a"))
    slurm.wait_for_note("index")
    slurm.wait_for_state("index", "running")
    first.kill()
    second = slurm.start(*named("b"))
    second.wait_to_mention("waits for the run `a`")
    slurm.release("index")
    second.wait()
    slurm.run(*named("a"))
    assert slurm.new_notes() == ["a", "b", "index", "sort"]


def test_a_run_makes_what_the_owner_failed_to(shared):
    shared.release("index")
    shared.edit("note index;", "note index; ls ../gates | grep works;")
    shared.run(*named("a"), status=1)
    shared.release("works")
    assert shared.rerun(*named("b")) == ["b", "index", "sort"]
    assert shared.rerun(*named("a")) == ["a"]


def test_a_shared_temp_output_lasts_until_no_run_needs_it(local):
    local.workflow("""
        [steps.unpack]
        outputs = "big"
        temp = true
        run = "note unpack; echo data > big"

        [steps.use]
        outputs = "{{ params.dataset }}.txt"
        run = "note {{ params.dataset }}; hold {{ params.dataset }}; cp big {{ outputs }}"
    """)
    first = local.start(*named("a"))
    local.wait_for_note("a")
    second = local.start(*named("b"))
    local.wait_for_note("b")
    local.release("a")
    first.wait()
    assert local.exists("big")
    local.release("b")
    second.wait()
    assert (local.new_notes(), local.exists("big")) == (["a", "b", "unpack"], False)
    local.release("c")
    assert (local.rerun(*named("c")), local.exists("big")) == (["c", "unpack"], False)
    assert local.rerun(*named("a")) == []


def test_plan_knows_what_another_run_has_done(shared):
    shared.workflow('[steps.one]\noutputs = "made"\nrun = "touch made"')
    shared.run("--name", "a")
    assert [task["forecast"] for task in json.loads(shared.stint("plan", "--name", "b", "--json").stdout)["tasks"]] == [
        "up_to_date"
    ]
    assert not shared.exists(".stint/stint@b")


def test_runs_share_the_outputs_of_a_cached_step(shared):
    shared.release("index")
    shared.edit("note index; hold index; ", "")
    shared.edit("[steps.index]", "[run]\ncache_dir = '../store'\n[steps.index]\ncache = true")
    for run in [shared.start(*named(name)) for name in "ab"]:
        run.wait()
    assert shared.new_notes() == ["a", "b", "sort"]
    assert sum(len(shared.tasks("--name", name)["index"]["attempts"]) for name in "ab") == 1
    for name in "ab":
        assert shared.rerun(*named(name)) == []
        shared.stint("why", "--name", name, f"out/{name}.txt").mentions("note sort", "cat reference")


def test_runs_share_what_learn_knows(local):
    local.workflow(
        '[steps.work]\nforeach = "i in range(4)"\nmem = "learn(2G)"\nrun = "true {{ i }} {{ params.dataset }}"'
    )
    local.run(*named("a"))
    local.run(*named("b"))
    asked = {name: [task["attempts"][0]["mem_mib"] for task in local.tasks("--name", name).values()] for name in "ab"}
    assert max(asked["a"]) == 2048 > max(asked["b"])


@pytest.mark.parametrize("name", ["", "a/b", "..", "a b", "a@b", "x" * 65])
def test_a_bad_name_is_refused(shared, name):
    shared.run("--name", name, status=2).mentions("name")
    assert not shared.exists(".stint")


def test_ls_shows_three_wrappers_and_counts_every_call(slurm):
    slurm.workflow(SHARED)
    slurm.write("reference", "x\n")
    slurm.release("index")
    wrapper = REPOSITORY / "share/stint-controller.sbatch"
    # Not through the spy, since these three calls are not stint's.
    submit = [shutil.which("sbatch"), "--wait", "--mem=200M", wrapper]
    for job in [slurm.spawn([*submit, *named(name)], env={"STINT": slurm.binary}) for name in "abc"]:
        job.wait()
    assert slurm.new_notes() == ["a", "b", "c", "index", "sort"]
    assert all(slurm.submissions(f"{name}/use") for name in "abc")

    calls = Counter(call.command for call in slurm.calls())
    found = listed(slurm, cwd=slurm.root / "home")
    assert sorted((run["folder"], run["name"], run["state"]) for run in found["runs"]) == [
        (str(slurm.folder), name, "succeeded") for name in "abc"
    ]
    assert +Counter(found["slurm_calls"]) == calls
    slurm.stint("ls", cwd="/").mentions(f"Slurm calls: {len(slurm.calls())} in all")
    assert Counter(call.command for call in slurm.calls()) == calls


def test_ls_outlives_projects_that_are_gone_or_damaged(local):
    local.stint("ls").mentions("no runs")
    for folder in ("gone", "damaged", "kept"):
        local.move_to(folder)
        local.workflow('[steps.one]\ncpus = 1\nrun = "sleep 0.1"')
        local.run()
    shutil.rmtree(local.root / "gone")
    (local.root / "damaged/.stint/stint/snapshot.db").write_text("junk")
    local.stint("ls").mentions("left out", "damaged")
    (run,) = listed(local)["runs"]
    assert (run["folder"], run["name"], run["counts"]["done"]) == (str(local.folder), None, 1)
    assert run["cpu_s"] >= 0.1
