"""A rerun does the least work that is still right, and harms no file that is not stint's."""

import os

import pytest

PIPELINE = """
    [params]
    pets = [{ name = "cat", size = 1 }, { name = "dog", size = 2 }]

    [steps.prepare]
    foreach = "pet in params.pets"
    mem = "100M"
    env = { MODE = "plain" }
    inputs = "recipe"
    outputs = { data = "out/{{ pet.name }}.data" }
    run = "note {{ task.id }}; echo {{ pet.size }} > {{ outputs.data }}; : {{ task.mem }}"

    [steps.train]
    foreach = "pet in params.pets"
    outputs = { model = "out/{{ pet.name }}.model" }
    run = "note {{ task.id }}; cp {{ prepare.data }} {{ outputs.model }}"

    [steps.compare]
    run = "note compare; cat {{ train.model }} > all"
"""
CAT, DOG = '{ name = "cat", size = 1 }', '{ name = "dog", size = 2 }'
EVERYTHING = ["compare", "prepare/cat", "prepare/dog", "train/cat", "train/dog"]


@pytest.fixture
def finished(local):
    local.write("recipe", "one")
    local.workflow(PIPELINE)
    assert local.rerun() == EVERYTHING
    return local


@pytest.mark.parametrize(
    ("old", "new", "again"),
    [
        pytest.param('"100M"', '"200M"', [], id="memory"),
        pytest.param(f"{CAT}, {DOG}", f"{DOG}, {CAT}", ["compare"], id="order"),
        pytest.param("size = 2", "size = 3", ["compare", "prepare/dog", "train/dog"], id="one value"),
        pytest.param(DOG, DOG + ', { name = "eel", size = 3 }', ["compare", "prepare/eel", "train/eel"], id="added"),
        pytest.param(f", {DOG}", "", ["compare"], id="removed"),
        pytest.param("cp ", "cp -p ", ["compare", "train/cat", "train/dog"], id="script"),
        pytest.param('"plain"', '"fancy"', EVERYTHING, id="env"),
    ],
)
def test_an_edit_reruns_what_it_touches(finished, old, new, again):
    finished.edit(old, new)
    assert finished.rerun() == again
    assert finished.rerun() == []


def test_a_small_input_counts_by_its_content(finished):
    os.utime(finished.folder / "recipe", (1e9, 1e9))
    assert finished.rerun() == []
    os.utime(finished.write("recipe", "two"), (1e9, 1e9))
    assert finished.rerun() == EVERYTHING


def test_a_large_input_counts_by_its_content_too(finished):
    recipe = finished.write("recipe", bytes(2 << 20))
    finished.run()
    os.utime(recipe, (1e9, 1e9))
    assert finished.rerun() == []
    os.utime(finished.write("recipe", bytes(1 << 20) + b"x" + bytes((1 << 20) - 1)), (1e9, 1e9))
    assert finished.rerun() == EVERYTHING


def test_a_missing_output_is_remade(finished):
    (finished.folder / "out/cat.model").unlink()
    assert finished.rerun() == ["compare", "train/cat"]


def test_force_reruns_a_task_and_what_depends_on_it(finished):
    assert finished.rerun("--force", "train/dog") == ["compare", "train/dog"]


def test_one_new_chunk_runs_one_new_task(local):
    local.workflow("""
        [steps.scan]
        inputs = "chunks.json"
        run = "cp chunks.json {{ task.result }}"

        [steps.down]
        foreach = "chunk in scan.chunks"
        run = "note {{ chunk }}"
    """)
    local.write("chunks.json", '{"chunks": ["a", "b"]}')
    assert local.rerun() == ["a", "b"]
    local.write("chunks.json", '{"chunks": ["c", "a", "b"]}')
    assert local.rerun() == ["c"]


def disk(project):
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in project.folder.rglob("*")}


@pytest.mark.parametrize("command", [["plan"], ["run", "-n"]], ids=" ".join)
def test_plan_says_what_would_run_and_why_and_changes_nothing(finished, command):
    finished.write("recipe", "two")
    before = disk(finished)
    finished.stint(*command).mentions("prepare", "recipe", "train", "compare")
    assert disk(finished) == before
    assert finished.new_notes() == []


def test_plan_shows_sbatch_lines_and_what_cannot_be_known_yet(slurm):
    slurm.workflow("""
        [steps.scan]
        mem = "123M"
        run = "echo {{ json_file([1]) }} > {{ task.result }}"

        [steps.down]
        foreach = "chunk in scan.chunks"
        run = "true"
    """)
    before = disk(slurm)
    plan = slurm.stint("plan", "-v").mentions("sbatch", "--mem=123M")
    assert any("down" in line and "scan" in line for line in plan.output.splitlines()), plan.describe()
    assert disk(slurm) == before
    assert slurm.calls("sbatch") == []


ONE_OUTPUT = """
    [steps.make]
    outputs = { file = "data.txt" }
    run = "note make; echo new > {{ outputs.file }}"

    [steps.use]
    run = "note use $(cat {{ make.file }})"
"""


@pytest.mark.parametrize(("flag", "notes"), [("--force", ["make", "use new"]), ("--accept", ["use precious"])])
def test_a_file_that_stint_did_not_make_stops_the_task(project, flag, notes):
    project.workflow(ONE_OUTPUT)
    project.write("data.txt", "precious")
    for _ in range(2):
        project.run(status=1).mentions("data.txt", "--force make", "--accept make")
    assert project.read("data.txt") == "precious"
    assert project.notes() == []
    assert project.rerun(flag, "make") == notes
    assert project.rerun() == []


def test_a_failed_attempts_output_is_removed_before_the_next(local):
    local.write("out/neighbour", "kept")
    local.workflow("""
        [steps.make]
        retries = 1
        outputs = { file = "out/data" }
        run = "echo {{ task.attempt }} >> {{ outputs.file }}; [ {{ task.attempt }} = 2 ]"
    """)
    local.run()
    assert (local.read("out/data"), local.read("out/neighbour")) == ("2\n", "kept")


@pytest.mark.parametrize("key", ["inputs", "outputs"])
def test_a_missing_input_or_output_fails_the_task(local, key):
    local.workflow(f'[steps.make]\n{key} = "absent.txt"\nrun = "true"')
    local.run("--file-wait", "1", status=1).mentions("make", "absent.txt")
    assert local.states() == {"make": "failed"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[steps.make]\nforeach = "i in range(2)"\noutputs = "same.txt"', ["make/0", "make/1", "same.txt"]),
        ('[steps.one]\noutputs = "same.txt"\n[steps.two]\noutputs = "./x/../same.txt"', ["one", "two", "same.txt"]),
        ('[steps.one]\noutputs = "nest"\n[steps.two]\noutputs = "nest/egg"', ["one", "two", "nest"]),
        ('[steps.make]\noutputs = "."', ["make", "folder"]),
        ('[steps.make]\ninputs = "raw/data"\noutputs = "raw"', ["make", "raw"]),
        ('[steps.use]\ninputs = "raw/data"\nrun = "true"\n[steps.make]\noutputs = "raw"', ["make", "use", "raw"]),
    ],
    ids=["one loop", "two spellings", "nested", "the workflow's folder", "an input", "another's input"],
)
def test_outputs_that_clash_are_refused_even_with_force(local, text, words):
    local.write("raw/data", "precious")
    local.workflow('[defaults]\nmem = "50M"\n' + text.replace("\noutputs", '\nrun = "true"\noutputs'))
    local.run("--force", words[0], status=(1, 2)).mentions(*words)
    assert local.read("raw/data") == "precious"
    assert local.exists("stint.toml")


def test_a_temp_output_goes_once_used_and_is_remade_only_when_needed(local):
    local.workflow("""
        [steps.make]
        outputs = { big = "big.tmp" }
        temp = ["big"]
        run = "note make; echo data > {{ outputs.big }}"

        [steps.left]
        run = "note left; cat {{ make.big }}"

        [steps.right]
        run = "note right; cat {{ make.big }}; [ -e mended ]"
    """)
    local.run(status=1)
    assert local.exists("big.tmp")
    local.write("mended", "")
    assert local.rerun() == ["right"]
    assert not local.exists("big.tmp")
    assert local.rerun() == []

    local.edit("note left;", "note left; true;")
    assert local.rerun() == ["left", "make"]
    assert not local.exists("big.tmp")


def test_an_edited_output_is_pointed_out_before_it_is_replaced(local):
    local.workflow('[params]\nx = 1\n[steps.a]\noutputs = "a.txt"\nrun = "echo {{ params.x }} > a.txt"')
    local.run()
    assert "changed since" not in local.stint("plan", "--set", "x=2").output
    local.write("a.txt", "my edit")
    local.stint("plan", "--set", "x=2").mentions("`a.txt`, which has been changed since")
    local.run("--set", "x=2").mentions("`a.txt`, which has been changed since")


def test_a_task_runs_again_once_another_has_replaced_the_folder_around_its_output(local):
    inner = '[steps.inner]\noutputs = "out/file"\nrun = "note inner; echo inner > out/file"'
    local.workflow(inner)
    local.run()
    local.workflow('[steps.outer]\noutputs = "out"\nrun = "mkdir out; echo outer > out/file"')
    local.run("--force", "outer")
    local.workflow(inner)
    assert local.rerun() == ["inner"]
    assert local.read("out/file") == "inner\n"


def test_going_without_the_last_runs_parameters_is_said(local):
    def dropped(*arguments, **options):
        lines = local.stint(*arguments, **options).output.splitlines()
        return [line.split("the last run had: ")[1] for line in lines if "going without" in line]

    local.workflow("""
        [params]
        p = 0
        q = 0

        [steps.a]
        run = "note {{ params.p }}{{ params.q }}; [ {{ params.q }} != 1 ]"
    """)
    local.write("ci.json", '{"p": 5}')
    assert dropped("run", "--params", "ci.json", "--set", "q=1", status=1) == []
    assert dropped("plan") == []
    assert dropped("plan", "--params", "./ci.json", "--set", "params.q=2") == []
    for command in ("plan", "run"):
        assert dropped(command, "--set", "q=2") == ["--params ci.json"]
    assert local.notes() == ["51", "02"]


def test_clean_counts_the_finished_tasks_that_it_forgets(local):
    local.workflow('[steps.a]\nforeach = "i in range(params.n)"\nrun = "note {{ i }}; [ {{ i }} != 3 ]"')
    local.run("--set", "n=4", status=1)
    local.run("--set", "n=1")
    local.stint("clean").mentions("Forgot 2 finished tasks")
    assert "Forgot" not in local.stint("clean").output
    assert local.rerun("--set", "n=3") == ["1", "2"]
