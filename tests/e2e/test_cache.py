"""`cache = true`: the cut-off by content, and the store that projects share."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from test_software import ADDRESS, provide_tools

INDEX = """
[run]
cache_dir = "../store"

[steps.index]
cache = true
inputs = "ref.txt"
outputs = { table = "out/table.txt", parts = "out/parts" }
run = '''
note index
rev {{ inputs }} > {{ outputs.table }}
mkdir -p {{ outputs.parts }}/empty
printf '#!/bin/sh\\n' > {{ outputs.parts }}/tool
chmod +x {{ outputs.parts }}/tool
ln -s tool {{ outputs.parts }}/link
echo lines=$(wc -l < {{ inputs }}) > {{ task.result }}
'''

[steps.use]
cache = true
outputs = "used.txt"
run = "note use; cat {{ index.table }} > {{ outputs }}; echo {{ index.lines }} >> {{ outputs }}"
"""
ONE_STEP = (
    '[run]\ncache_dir = "../store"\n[steps.a]\ncache = true\noutputs = "out"\n{keys}\nrun = """note ran; {run}"""\n'
)


def set_up(project, name, workflow=INDEX, files=None):
    project.move_to(name)
    project.workflow(workflow)
    for path, content in (files or {"ref.txt": "abc\n"}).items():
        project.write(path, content).chmod(0o755 if content.startswith("#!") else 0o644)


def entries(project):
    return sorted((project.root / "store").glob("*/*/*/*.entry.*"))


def tree(folder):
    return {
        str(path.relative_to(folder)): (path.lstat().st_mode, path.is_file() and path.read_bytes())
        for path in folder.rglob("*")
    }


def test_a_rerun_with_the_same_bytes_reruns_nothing_else(local):
    set_up(local, "one", INDEX.replace('cache_dir = "../store"', "").replace("rev ", "head -1 "))
    assert local.rerun() == ["index", "use"]
    local.write("ref.txt", "abc\n# no line end, so the result is the same")
    assert "not known until" in local.stint("plan").output
    assert local.rerun() == ["index"]
    local.write("ref.txt", "abc\nthe result differs\n")
    assert local.rerun() == ["index", "use"]


def test_the_cut_off_holds_from_the_first_rerun_after_cache_is_set(local):
    set_up(local, "one", INDEX.replace("cache = true", "cache = false"))
    local.run()
    local.edit("cache = false", "cache = true")
    assert local.rerun() == []
    assert local.rerun("--force", "index") == ["index"]


@pytest.mark.parametrize(
    ("make", "use"),
    [("ln -s source out", "cat out > copy"), ("mkdir out; touch out/a", "touch out/index; cp source copy")],
    ids=["link", "addition"],
)
def test_equal_outputs_are_no_cut_off_where_their_users_would_differ(local, make, use):
    local.workflow(
        f'[steps.a]\ncache = true\noutputs = "out"\nrun = "{make}"\n'
        f'[steps.b]\nafter = "a"\nrun = "note b; {use}"\noutputs = "copy"\n'
    )
    local.write("source", "1")
    local.run()
    assert local.rerun("--force", "a") == ["b"]


def test_a_second_project_restores_the_same_bytes_and_submits_nothing(project):
    set_up(project, "one")
    assert project.rerun() == ["index", "use"]
    made = tree(project.folder / "out")
    calls = len(project.calls("sbatch")) if project.cluster else 0

    for name, arguments in (("two/deeper", []), ("three", ["--workers", "auto"])):
        (project.root / "two").mkdir(exist_ok=True)
        set_up(project, name)
        project.run("--cache-dir", project.root / "store", *arguments).mentions("Restored 2 tasks")
        assert project.new_notes() == []
        assert tree(project.folder / "out") == made
        assert project.read("used.txt") == "cba\n1\n"
        assert project.attempt("index")["restored"]
        assert not project.cluster or len(project.calls("sbatch")) == calls
    project.run().mentions("Nothing to do")

    # The same sizes, so only reading tells them apart.
    set_up(project, "four", files={"ref.txt": "abd\n"})
    assert project.rerun() == ["index", "use"]
    assert project.outcomes("index") == ["ok"]


def test_going_back_to_a_parameter_does_not_compute_again(local):
    set_up(local, "one", "[params]\nseed = 1\n" + ONE_STEP.format(keys="", run="echo {{ params.seed }} > out"))
    assert [local.rerun("--set", f"seed={seed}") for seed in (1, 2, 1)] == [["ran"], ["ran"], []]
    assert local.read("out") == "1\n"


def test_absolute_paths_of_the_project_and_of_inputs_do_not_count(local):
    for name in ("one", "two"):
        source = local.root / f"data-{name}/ref.txt"
        source.parent.mkdir()
        source.write_text("abc")
        run = "cat {{ inputs }} {{ here('own.txt') }} > out"
        set_up(local, name, ONE_STEP.format(keys=f'inputs = "{source}"', run=run), {"own.txt": "x"})
        local.run()
    assert local.notes() == ["ran"]


PYTHON = {"main.py": "import lib.model\nprint(lib.model.N)", "lib/model.py": "from lib import base\nN = base.N"}
DIFFERENCES = {
    "named file": ("", "cat data.txt > out", {}, "data.txt"),
    "pattern": ("", "cat data/*.txt > out", {}, "data/a.txt"),
    "bare pattern": ("", "cat *.txt > out", {}, "a.txt"),
    "shell variable": ("", "for s in a; do cat data/$s.txt; done > out", {}, "data/a.txt"),
    "folder": ("", "grep -rh . data > out", {}, "data/deep/a"),
    "folder that is also created": ("", "mkdir -p data; grep -rh . data > out", {}, "data/a"),
    "after cd": ("", "cd data; cat * > ../out", {}, "data/a"),
    "stem of an index": ("", "./tool ref/hg > out", {"tool": "#!/bin/sh\ncat $1.idx"}, "ref/hg.idx"),
    "bare stem": ("", "./tool hg > out", {"tool": "#!/bin/sh\ncat $1.idx"}, "hg.idx"),
    "stem that starts the output": ("", "./tool ./o > out", {"tool": "#!/bin/sh\ncat $1_1.idx"}, "o_1.idx"),
    "index beside an input": ('inputs = "a.bam"', "f={{ inputs }}; cat ${f%m}i > out", {"a.bam": ""}, "a.bai"),
    "inline code": ("", "awk 'BEGIN { while (getline < \\\"d/x\\\") print }' > out", {}, "d/x"),
    "path in an option": ("", "./tool -Id/x > out", {"tool": "#!/bin/sh\ncat ${1#-I}"}, "d/x"),
    "path in a program": ("", "./tool > out", {"tool": "#!/bin/sh\ncat d/x"}, "d/x"),
    "path in a configuration": ("", "cat $(cut -c7- c.yaml) > out", {"c.yaml": "data: d/x\n"}, "d/x"),
    "list of files": ("", "xargs cat < all.txt > out", {"all.txt": "d/x\n"}, "d/x"),
    "program on PATH": ('env = { PATH = "bin:/usr/bin:/bin:../tools" }', "echo | xargs tool > out", {}, "bin/tool"),
    "program of a program": (
        'env = { PATH = "bin:/usr/bin:/bin:../tools" }',
        "./wrapper > out",
        {"wrapper": "#!/bin/sh\ntool"},
        "bin/tool",
    ),
    "PATH in the script": ("", "export PATH=$PWD/bin:$PATH; tool > out", {}, "bin/tool"),
    "import": ("", "python3 -B main.py > out", PYTHON, "lib/base.py"),
    "json_file": ("", "./tool {{ json_file(['x.txt']) }} > out", {"tool": "#!/bin/sh\ncat x.txt"}, "x.txt"),
}


@pytest.mark.parametrize("case", DIFFERENCES.values(), ids=DIFFERENCES)
def test_no_hit_where_something_that_the_script_reaches_differs(local, case):
    keys, run, files, differing = case
    outputs = []
    for name, value in (("one", 1), ("two", 2), ("three", 1)):
        content = f"N = {value}\n" if differing.endswith(".py") else f"#!/bin/sh\necho {value}\n"
        set_up(local, name, ONE_STEP.format(keys=keys, run=run), {**files, differing: content})
        local.run()
        outputs.append(local.read("out"))
    assert outputs[0] == outputs[2] != outputs[1]
    assert local.notes() == ["ran"] * 2


@pytest.mark.parametrize(
    ("run", "variable"),
    [("echo $SEED", "SEED"), ("python3 main.py", "SEED"), ("printenv TZ | cat", "TZ"), ("date -d @0", "TZ")],
)
def test_no_hit_where_a_variable_differs(local, run, variable):
    outputs = set()
    for name in ("UTC1", "UTC2"):
        files = {"main.py": "import os; print(os.environ['SEED'])"}
        set_up(local, name, ONE_STEP.format(keys="", run=run + " > out"), files)
        local.run(env={variable: name})
        outputs.add(local.read("out"))
    assert len(outputs) == 2


def test_no_hit_for_another_task_or_environment_or_an_output_of_an_earlier_step(local):
    workflow = """
        [run]
        cache_dir = "../store"
        [steps.first]
        outputs = ["x.fa", "x.fai"]
        run = "echo > x.fa; cat version > x.fai"
        [steps.sidecar]
        cache = true
        outputs = "out"
        run = "f={{ first.outputs[0] }}; cat ${f%a}ai > out"
        [steps.NAME]
        cache = true
        run = "echo id={{ task.id }} > {{ task.result }}"
        [steps.packages]
        cache = true
        outputs = "packages"
        env = { PATH = "venv/bin:/usr/bin:/bin" }
        run = "tool > packages"
        [steps.last]
        run = "note {{ NAME.id }} $(cat {{ sidecar.outputs }} {{ packages.outputs }})"
    """
    for name in ("one", "two"):
        files = {
            "version": name + "\n",
            "venv/pyvenv.cfg": "",
            "venv/bin/tool": "#!/bin/sh\nls venv/lib/*/*",
            f"venv/lib/python3/site-packages/{name}.dist-info/METADATA": "",
        }
        set_up(local, name, workflow.replace("NAME", name), files)
        assert local.rerun() == [f"{name} {name} {name}.dist-info"]


def test_what_later_steps_put_beside_an_input_is_no_miss(local):
    later = '[steps.b]\noutputs = "ref.sum"\nrun = "cat {{ a.outputs }} | tee ref.log > ref.sum"\n'
    step = ONE_STEP.format(keys="", run="echo {{ params.seed }} | cat - ref.txt > out")
    set_up(local, "one", "[params]\nseed = 1\n" + step + later)
    assert [local.rerun("--set", f"seed={seed}") for seed in (1, 2, 1)] == [["ran"], ["ran"], []]


@pytest.mark.parametrize(
    ("run", "files"),
    [("mkdir -p all", {"all/README": "x"}), ("test -d all", {"ref.txt": ""})],
    ids=["created", "not there yet"],
)
def test_tasks_that_name_the_folder_of_their_outputs_do_not_count_each_other(local, run, files):
    workflow = f"""
        [run]
        cache_dir = "../store"
        [params]
        first = 0
        [steps.a]
        cache = true
        foreach = "i in range(params.first, 4)"
        outputs = "all/{{{{ i }}}}"
        run = "note ran; {run}; echo {{{{ i }}}} > {{{{ outputs }}}}"
    """
    set_up(local, "one", workflow, files)
    assert local.rerun() == ["ran"] * 4
    set_up(local, "two", workflow, files)
    assert local.rerun("--set", "first=1") == []


def test_the_same_list_of_changed_files_cuts_nothing_off(local):
    workflow = """
        [steps.copy]
        outputs = "copy.txt"
        run = "cp ref.txt copy.txt"
        [steps.names]
        cache = true
        outputs = "names.txt"
        run = "ls {{ copy.outputs }} > names.txt"
        [steps.merge]
        outputs = "out"
        run = "xargs cat < {{ names.outputs }} > out"
    """
    set_up(local, "one", workflow)
    local.run()
    local.write("ref.txt", "other\n")
    local.run()
    assert local.read("out") == "other\n"


def test_tasks_of_one_step_never_share_an_entry(local):
    step = '[steps.a]\ncache = true\nforeach = "i in range(3)"\nrun = "note ran; date +%N > {{ task.result }}"\n'
    set_up(local, "one", '[run]\ncache_dir = "../store"\n' + step)
    assert local.rerun() == ["ran"] * 3


def test_an_output_that_holds_the_projects_path_serves_only_that_project(local):
    for name in ("one", "two"):
        set_up(local, name, ONE_STEP.format(keys="", run="realpath ref.txt > out"))
        assert local.rerun() == ["ran"]
        assert local.read("out") == f"{local.folder}/ref.txt\n"
    (local.folder / "out").unlink()
    assert local.rerun() == []


@pytest.mark.parametrize(
    ("run", "words"),
    [
        ("ls ../tools > out", "not in its `inputs`"),
        ("ln -s ref.txt out", "is a link"),
        ("module load tool || :; echo > out", "calls `module`"),
        ("PATH=${TOOLS:-x}/bin:$PATH; echo > out", "on PATH"),
        ("cat ref.txt > out; echo more | tee -a ref.txt", "changed while it ran"),
    ],
)
def test_what_no_key_can_vouch_for_is_not_stored(local, run, words):
    set_up(local, "one", ONE_STEP.format(keys="", run=run))
    local.run().mentions("goes without the cache", words)
    assert entries(local) == []


def test_a_module_needs_a_version_and_counts_by_the_programs_that_it_brings(local):
    init = "module() { PATH=$TEST_FOLDER/modules/bin:$PATH; }\n"
    set_up(local, "one", ONE_STEP.format(keys='modules = "tool"', run="tool > out"))
    local.stint("check", status=2).mentions("stint.toml:6", "has no version")
    for name in ("one", "two"):
        local.move_to("modules")
        local.write("init/bash", init)
        local.write("bin/tool", f"#!/bin/sh\necho {name}").chmod(0o755)
        set_up(local, name, ONE_STEP.format(keys='modules = "tool/1.0"', run="tool > out"))
        local.run(env={"MODULESHOME": local.root / "modules"})
        assert local.read("out") == name + "\n"
    assert len(entries(local)) == 2


def test_an_image_counts_by_its_content_and_not_by_its_address(local):
    workflow = ONE_STEP.format(keys=f'container = "{ADDRESS}"', run="echo $IMAGE > out")
    local.release("tool")
    for name in ("one", "two", "three"):
        set_up(local, name, workflow)
        provide_tools(local)
        if name == "three":
            next(local.images.glob("*.sif")).write_text(ADDRESS.replace("1.0", "2.0") + "\n")
        local.run()
    assert local.notes().count("ran") == 2
    assert local.read("out").endswith("2.0\n")


@pytest.mark.parametrize("pattern", ["store/*/*/*/*.draft.*", "killed/.stint-new.out"], ids=["storing", "restoring"])
def test_a_kill_during_a_copy_leaves_nothing_that_passes_for_a_result(local, pattern):
    workflow = ONE_STEP.format(keys="", run="mkdir out; seq 400 | split -l 1 -a 3 - out/")
    if "draft" not in pattern:
        set_up(local, "first", workflow)
        local.run()
    set_up(local, "killed", workflow)
    run = local.start()
    # If the copy is through before it is seen, the checks below hold all the same.
    while run.running:
        with contextlib.suppress(OSError):
            if any(local.root.glob(pattern)):
                break
        time.sleep(0.001)
    run.kill()
    for command_line in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if bytes(local.state) in command_line.read_bytes():
                os.kill(int(command_line.parent.name), signal.SIGKILL)
    for name in ("other", "killed"):
        set_up(local, name, workflow)
        local.run()
        assert [path.read_text() for path in sorted((local.folder / "out").iterdir())] == [
            f"{n + 1}\n" for n in range(400)
        ]
    assert not any(local.root.glob(pattern))


def test_one_byte_between_the_samples_of_a_large_input_is_a_miss(local):
    set_up(local, "one", ONE_STEP.format(keys='inputs = "large"', run="tail -c +600000001 large | head -c1 > out || :"))
    with (local.folder / "large").open("wb") as large:
        large.truncate((1 << 30) + 4096)
    local.run()
    os.utime(local.folder / "large")
    assert local.rerun() == []
    with (local.folder / "large").open("r+b") as large:
        large.seek(600_000_000)
        large.write(b"x")
    assert local.rerun() == ["ran"]
    assert local.read("out") == "x"


def test_editing_a_restored_file_leaves_the_store_alone_and_force_replaces_the_entry(local):
    set_up(local, "one", ONE_STEP.format(keys="", run="date +%N > out"))
    local.run()
    first = local.read("out")
    for name in ("two", "three"):
        set_up(local, name, local.read("stint.toml"))
        local.run()
        assert local.read("out") == first
        with (local.folder / "out").open("a") as out:
            out.write("edited")
    assert local.rerun("--force", "a") == ["ran"]
    forced = local.read("out")
    set_up(local, "four", local.read("stint.toml"))
    assert local.rerun() == []
    assert local.read("out") == forced != first


@pytest.mark.parametrize("damage", ["bytes", "index", "gone"])
def test_a_damaged_entry_is_made_again(local, damage):
    workflow = ONE_STEP.format(keys="", run="echo right > out")
    set_up(local, "one", workflow)
    local.run()
    victim = entries(local)[0] / ("index" if damage == "index" else "0")
    victim.unlink()
    if damage != "gone":
        victim.write_text("wrong\n")
    for name, ran in (("two", ["ran"]), ("three", [])):
        set_up(local, name, workflow)
        assert local.rerun() == ran
        assert local.read("out") == "right\n"
        assert sorted(os.listdir(local.folder)) == [".stint", "out", "ref.txt", "stint.toml"]


@pytest.mark.parametrize("fault", ["is a file", "vanishes"])
def test_a_store_that_cannot_be_used_fails_nothing(local, fault):
    set_up(local, "one", ONE_STEP.format(keys="", run="hold; echo right > out"))
    if fault == "is a file":
        (local.root / "store").touch()
    run = local.start()
    local.wait_for_note("ran")
    if fault == "vanishes":
        shutil.rmtree(local.root / "store")
        (local.root / "store").symlink_to("/nonexistent/store")
    local.release()
    run.wait().mentions("goes without the cache")
    assert local.read("out") == "right\n"


@pytest.mark.parametrize(
    ("output", "folder", "entry"), [(0o600, 0o755, 0o700), (0o644, 0o700, 0o700), (0o640, 0o755, 0o750)]
)
def test_an_entry_is_no_more_open_than_its_output(local, output, folder, entry):
    set_up(local, "one", ONE_STEP.format(keys="", run=f"echo > out; chmod {output:o} out"))
    local.folder.chmod(folder)
    local.run()
    (made,) = entries(local)
    assert [path for path in (made, *made.iterdir()) if path.stat().st_mode & 0o777 & ~entry] == []


def test_a_read_only_store_still_serves_and_fails_nothing(unprivileged):
    project = unprivileged("[params]\nn = 1\n" + ONE_STEP.format(keys="", run="echo {{ params.n }} > out"))
    project.run()
    subprocess.run(["chmod", "-R", "a-w", project.root / "store"], check=True)
    project.run("--set", "n=2").mentions("goes without the cache", "Permission denied")
    assert project.read("out") == "2\n"
    assert project.rerun("--set", "n=1") == []
    assert project.read("out") == "1\n"
    subprocess.run(["chmod", "-R", "u+w", project.root / "store"], check=True)


def test_a_full_store_fails_nothing_and_keeps_no_half_entry(local):
    # The limit is on the size of a file. The script lifts it for itself, so only the copy meets it.
    set_up(local, "one", ONE_STEP.format(keys="", run="ulimit -f unlimited; truncate -s 400M out"))
    shell = 'trap "" XFSZ; ulimit -S -f 300000; exec "$0" run'
    local.spawn(["bash", "-c", shell, local.binary]).wait().mentions("goes without the cache", "too large")
    assert list((local.root / "store").glob("*/*/*")) == []


def test_runs_that_want_one_entry_make_it_once_though_its_maker_is_killed(project):
    workflow = ONE_STEP.format(keys="", run="note slot $PPID; hold; echo right > out; note complete")
    runs = []
    for number in range(3 if project.cluster else 8):
        set_up(project, f"run{number}", workflow)
        runs.append(project.start())
    slot = project.wait_until(lambda: [note for note in project.notes() if note.startswith("slot")])[0]
    os.kill(int(slot.split()[1]), signal.SIGKILL)
    project.wait_for_note("ran", 2)
    project.release()
    for number, run in enumerate(runs):
        run.wait()
        assert (project.root / f"run{number}/out").read_text() == "right\n"
    assert (project.notes().count("ran"), project.notes().count("complete")) == (2, 1)
    assert [path.name for path in entries(project)[0].parent.iterdir()] == [entries(project)[0].name]


def test_clean_trims_by_age_and_size_and_removes_only_its_own(local):
    workflow = "[params]\nn = 0\n" + ONE_STEP.format(keys="", run="yes {{ params.n }} | head -c 10000 > out || :")
    set_up(local, "one", workflow)
    by_age = []
    for number in range(3):
        local.run("--set", f"n={number}")
        (entry,) = set(entries(local)) - set(by_age)
        by_age.append(entry)
        subprocess.run(
            ["touch", "-d", f"@{time.time() - (30 - 10 * number) * 86400:.0f}", entry, *entry.iterdir()], check=True
        )
    assert local.rerun("--set", "n=0") == []
    mine = [local.root / "store/notes.txt", by_age[2] / "notes.txt"]
    for path in mine:
        path.write_text("mine")

    local.stint("clean", "--cache").mentions("Removed 0 entries", "3 entries")
    local.stint("clean", "--cache", "--older-than", "15d").mentions("Removed 1 entry")
    assert not by_age[1].exists()
    local.stint("clean", "--cache", "--keep", "15K")
    local.stint("clean", "--cache", "--keep", "0")
    assert [path for path in (local.root / "store").rglob("*") if path.is_file()] == sorted(
        mine, key=lambda path: len(path.parts)
    )
    local.stint("clean", "--cache", "--older-than", "30", status=2).mentions("30d")
    local.stint("clean", "--keep", "1G", status=2).mentions("--cache")
