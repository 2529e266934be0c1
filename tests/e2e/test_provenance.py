"""`stint why` and `stint results`."""

import contextlib
import csv
import io
import json
import shutil
import sqlite3
import subprocess

import pytest
from harness import HERE
from needs import need

SWEEP = """
[params]
seed = 1
[steps.prepare]
inputs = "raw.txt"
outputs = "prepared"
run = "mkdir {{ outputs }}; sort {{ inputs }} > {{ outputs }}/sorted; echo > {{ outputs }}/other"
[steps.train]
foreach = "row in [{name: 'svm', rate: 0.5}, {name: 'tree', rate: 10}]"
outputs = "models/{{ row.name }}-{{ params.seed }}"
env = { MODE = "fast" }
mem = "100M"
run = '''
cat {{ prepare.outputs }}/sorted > {{ outputs }} # a comment that all of the step's tasks share
echo score={{ row.rate * params.seed }} > {{ task.result }}
'''
"""


def answer(project, *arguments, **options):
    return json.loads(project.stint(*arguments, "--json", **options).stdout)


def rows_of(project, *arguments):
    return list(csv.DictReader(io.StringIO(project.stint("results", *arguments, "--csv").stdout)))


@pytest.fixture
def sweep(local):
    local.workflow(SWEEP)
    local.write("raw.txt", "b\na\n")
    local.run()
    return local


def test_why_gives_the_attempt_that_made_the_file_whatever_has_happened_since(sweep):
    sweep.edit("sort ", "sort -r ")
    sweep.run("--set", "seed=2")
    sweep.stint("clean")
    sweep.write("stint.toml", "broken [")
    train, prepare = answer(sweep, "why", "models/svm-2")["tasks"]
    assert (train["params"], "sort -r" in prepare["script"]) == ({"seed": 2}, True)
    old = answer(sweep, "why", "models/svm-1")["tasks"][0]
    assert old["script"].splitlines() == [
        "cat prepared/sorted > models/svm-1 # a comment that all of the step's tasks share",
        old["script"].splitlines()[1],
    ]
    assert (old["id"], old["params"], old["env"], old["run"]) == ("train/svm", {"seed": 1}, {"MODE": "fast"}, 1)
    assert {"path": "prepared/sorted", "task": "prepare"} in old["inputs"]
    sweep.stint("why", "models/svm-2").mentions("is as `train/svm` made it", "seed=2", "raw.txt", "sort -r")


def test_why_follows_the_inputs_as_they_were_then(sweep):
    sweep.edit("sort ", "sort -r ")
    sweep.run("--set", "seed=2")
    assert "sort raw.txt" in answer(sweep, "why", "models/svm-1")["tasks"][1]["script"]


def test_why_exits_1_for_a_file_that_is_no_longer_what_was_made(sweep):
    subprocess.run(["touch", "models/svm-1", "prepared/sorted"], cwd=sweep.folder, check=True)
    sweep.stint("why", sweep.folder / "models/svm-1")
    sweep.write("models/svm-1", "x\ny\n")
    sweep.stint("why", "models/svm-1", status=1).mentions("has been changed", "Script")
    (sweep.folder / "models/tree-1").unlink()
    assert answer(sweep, "why", "models/tree-1", status=1)["state"] == "gone"
    sweep.write("prepared/other", "edited")
    sweep.stint("why", "prepared/sorted")
    sweep.stint("why", "prepared/other", status=1)
    sweep.stint("why", "prepared", status=1)
    sweep.stint("why", "raw.txt", status=2).mentions("no task has made")
    sweep.stint("why", "train", status=2).mentions("stint explain train")


def test_why_has_the_commit(local):
    git = [need("git"), "-C", local.folder, "-c", "user.name=A", "-c", "user.email=a@example.org"]
    local.workflow(SWEEP)
    local.write("raw.txt", "a\n")
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Begin"]):
        subprocess.run([*git, *words], check=True)
    commit = subprocess.run([*git, "rev-parse", "HEAD"], check=True, capture_output=True, text=True).stdout.strip()
    local.run()
    local.edit("fast", "slow")
    local.run()
    tasks = answer(local, "why", "models/svm-1")["tasks"]
    assert [(task["commit"], task["has_changes"]) for task in tasks] == [(commit, True), (commit, False)]


def test_results_has_loop_values_result_and_resources(sweep):
    rows = answer(sweep, "results", "train", "--sort=-score")["rows"]
    assert [(row["task"], row["row.rate"], row["score"], row["mem_mib"]) for row in rows] == [
        ("train/tree", 10, 10, 100),
        ("train/svm", 0.5, 0.5, 100),
    ]
    assert sweep.stint("results", "train").stdout.split()[:5] == ["task", "state", "row.name", "row.rate", "score"]
    sweep.stint("results", "train", "--sort", "scor", status=2).mentions("did you mean `score`")
    sweep.stint("results", "trian", status=2).mentions("train")


def test_all_runs_compares_parameters(sweep):
    sweep.run("--set", "seed=3")
    rows = rows_of(sweep, "train", "--all-runs", "--sort", "score")
    assert [(row["run"], row["params.seed"], row["score"]) for row in rows] == [
        ("1", "1", "0.5"),
        ("2", "3", "1.5"),
        ("1", "1", "10"),
        ("2", "3", "30"),
    ]


def test_text_in_the_csv_stays_text(local):
    texts = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", " =1", "\t=1", 'a,"b"\nc', "é;=1"]
    local.write("result.json", json.dumps({"=name": 1, "loss": -0.5, "cpus": 99, **dict(zip("abcdefgh", texts))}))
    local.workflow(
        "[steps.a]\nforeach = \"i in ['=2', 'x']\"\nrun = \"test {{ i }} != x; cp result.json {{ task.result }}\""
    )
    local.run(status=1)
    done, failed = rows_of(local, "a")
    assert [done[name] for name in "abcdefgh"] == ["'" + text for text in texts[:6]] + texts[6:]
    assert (done["i"], done["'=name"], done["loss"], done["result.cpus"], done["cpus"]) == (
        "'=2",
        "1",
        "-0.5",
        "99",
        "1",
    )
    assert (failed["state"], failed["loss"]) == ("failed", "")


def test_every_command_works_on_a_released_state_and_says_what_it_lacks(local):
    release = HERE / "released/schema-1"
    local.write("stint.toml", (release / "stint.toml").read_bytes())
    for name in ("out/1.5.txt", "out/2.txt"):
        local.write(name, "")
    local.state.mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(local.state / "state.db")) as database:
        database.executescript((release / "state.sql").read_text())
    shutil.copy(local.state / "state.db", local.state / "snapshot.db")

    (task,) = answer(local, "why", "out/2.txt")["tasks"]
    assert (task["script"], task["not_recorded"]) == (None, ["script", "params", "container", "commit", "inputs"])
    assert task["started_at"] > 0
    local.stint("why", "out/2.txt").mentions("Not recorded")
    for arguments in ([], ["--all-runs"]):
        local.stint("results", "make", *arguments).mentions("a b", "before stint recorded")
    local.stint("clean", "--cache", "--cache-dir", "store").mentions("0 entries")
    local.stint("cancel", "--skip", "last").mentions("Skipped 1 task")
    assert local.rerun("--missing", "keep", "--temp-space", "1G") == []


def test_numbers_that_are_not_finite_stay_numbers_in_a_csv(local):
    local.workflow("""
        [steps.train]
        foreach = "i in range(4)"
        run = "all=(-nan 0.5 -Infinity +inf); echo loss=${all[{{ i }}]} > {{ task.result }}"
    """)
    local.run()
    lines = local.stint("results", "train", "--csv", "--sort", "loss").stdout.splitlines()
    assert [row["loss"] for row in csv.DictReader(lines)] == ["-inf", "0.5", "inf", "NaN"]
