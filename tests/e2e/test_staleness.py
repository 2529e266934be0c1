"""A task is done only while this script has made these outputs from these inputs, and nothing less reruns it."""

import contextlib
import json
import os
import shutil
import signal
import sqlite3
import subprocess

import pytest
from needs import need


def forecast(project, task, *arguments, **options):
    plan = json.loads(project.stint("plan", "--json", *arguments, status=(0, 1), **options).stdout)
    return next((each["forecast"], each["reason"]) for each in plan["tasks"] if each["id"] == task)


def one_step(project, script, more=""):
    project.write("stint.toml", f"[steps.a]\n{more}\nrun = '''note a; {script}'''")


@pytest.mark.parametrize(
    ("script", "more"),
    [
        ("./sub/file", ""),
        ("sh sub/file", ""),
        ("cd sub && ./file", ""),
        ("cat < sub/file", ""),
        (": --config=sub/file", ""),
        ("F=sub; cat $F/file", ""),
        ('cat "$PLACE/file"', ""),
        ("bash -c 'cat sub/file' ", ""),
        ("cat {{ row.path }}", "foreach = \"row in [{name: 'x', path: 'sub/file'}]\""),
        ("cat {{ json_file({path: 'sub/file'}) }}", ""),
        ("cat {{ 'sub/file' if task.cpus > 0 else '' }}", ""),
        ("cat $CONFIG", "env.CONFIG = 'sub/file'"),
        ("cat sub/*", "inputs = 'sub'"),
        ("ln -s sub/f* link", "outputs = 'link'"),
    ],
)
def test_a_file_that_the_script_names_counts_by_its_content(local, script, more):
    local.env["PLACE"] = "sub"
    file = local.write("sub/file", "#!/bin/sh\n: one\n")
    file.chmod(0o755)
    one_step(local, script, more)
    assert local.rerun() == ["a"]
    os.utime(file, (1e9, 1e9))
    assert local.rerun() == []
    os.utime(local.write("sub/file", "#!/bin/sh\n: two\n"), (1e9, 1e9))
    local.stint("plan").mentions("`sub", "changed")
    assert local.rerun() == ["a"]
    assert local.rerun() == []


@pytest.mark.parametrize(
    "script",
    [
        "echo x >> log",
        "echo x | tee -a log",
        "cp /proc/uptime log",
        "ls . > /dev/null; touch log",
        "date +%N > log; cat log",
    ],
)
def test_a_file_that_tasks_write_is_no_input(local, script):
    one_step(local, script, 'foreach = "i in range(3)"\nmax_parallel = 1')
    local.run()
    assert local.rerun("--force", "a/1") == ["a"]
    assert local.rerun() == []
    (local.folder / "log").unlink()
    assert local.rerun() == []


def test_a_file_that_a_later_task_clears_away_stops_nothing(local):
    local.workflow("""
        [steps.a]
        run = "note a; echo 1 > scratch.txt"
        [steps.b]
        after = "a"
        run = "note b; cat scratch.txt"
        [steps.c]
        after = "b"
        run = "note c; rm scratch.txt"
    """)
    local.run()
    assert local.rerun() == []


def test_a_file_that_only_the_node_has_stops_nothing(slurm):
    database = slurm.root / "node-disk"
    # It appears after both tasks are submitted, and before the second starts.
    one_step(slurm, "hold; ls {{ path }}", f"foreach = \"path in ['.', '{database}']\"\npack = 2\nmax_parallel = 1")
    run = slurm.start()
    slurm.wait_for_note("a")
    database.touch()
    slurm.release()
    run.wait()
    database.unlink()
    assert slurm.rerun() == []


def test_a_named_file_that_is_gone_stops_the_task_and_leaves_its_result(local):
    local.write("reads.fq", "1")
    one_step(local, "cat reads.fq > out || true", "outputs = 'out'")
    local.run()
    (local.folder / "reads.fq").unlink()
    assert forecast(local, "a")[0] == "will_fail"
    local.run(status=1).mentions("reads.fq", "gone", "--accept a")
    assert local.read("out") == "1"
    assert local.rerun("--accept", "a") == local.rerun() == []


@pytest.mark.parametrize(
    ("script", "more", "name"),
    [("sh ./tool", "", "tool"), (":", "inputs = 'tool'", "tool"), (":", "inputs = 'data'", "data/file")],
)
@pytest.mark.parametrize("is_undone", [False, True])
def test_an_edit_while_the_task_runs_is_not_missed(local, script, more, name, is_undone):
    local.write(name, ": one")
    one_step(local, f"{script}; hold", more)
    run = local.start()
    local.wait_for_note("a")
    local.write(name, ": two")
    local.release()
    run.wait()
    if is_undone:
        local.write(name, ": one")
    assert local.rerun() == ["a"]
    assert local.rerun() == []


@pytest.mark.parametrize("is_edited", [False, True])
def test_after_a_crash_an_input_folder_is_still_judged_by_its_content(local, is_edited):
    local.write("data/file", "one")
    local.workflow("""
        [steps]
        a = { inputs = "data", run = "note a; hold a" }
        b = { after = "a", run = "note b; hold b" }
    """)
    run = local.start()
    local.wait_for_note("a")
    if is_edited:
        local.write("data/file", "two")
    local.release("a")
    local.wait_for_note("b")
    run.kill()
    local.release("b")
    local.write("data/file", "one")
    assert ("a" in local.rerun()) == is_edited


@pytest.mark.parametrize("order", ["", 'after = "a",'], ids=["together", "in turn"])
def test_a_crash_does_not_hide_an_undone_edit_from_a_folders_second_user(local, order):
    local.write("data/file", "one")
    local.workflow(f"""
        [steps]
        a = {{ inputs = "data", priority = 1, run = "note a" }}
        b = {{ inputs = "data", {order} run = "hold b; note b $(grep -rh o data)" }}
        c = {{ after = "a", run = "note c" }}
        d = {{ after = "b", run = "note d; hold d" }}
    """)
    run = local.start()
    local.wait_for_note("c")
    local.write("data/file", "two")
    local.release("b")
    local.wait_for_note("d")
    run.kill()
    local.release("d")
    local.write("data/file", "one")
    assert "b one" in local.rerun()


@pytest.mark.parametrize("tasks", [1, 2])
def test_one_edit_during_a_run_does_not_end_the_tracking_of_a_named_file(local, tasks):
    local.write("config.yaml", "rate: 1")
    one_step(
        local,
        "cp config.yaml {{ outputs }}; note read; hold",
        f"foreach = 'i in range({tasks})'\nmax_parallel = 1\noutputs = 'out{{{{ i }}}}'",
    )
    run = local.start()
    local.wait_for_note("read")
    local.write("config.yaml", "rate: 2")
    local.release()
    run.wait()
    # A later task that left it alone shows that the step does not write it.
    local.run()
    assert local.read("out0") == f"rate: {tasks}"
    local.write("config.yaml", "rate: 3")
    local.run()
    assert local.read("out0") == "rate: 3"


@pytest.mark.parametrize("tasks", [1, 3])
@pytest.mark.parametrize("script", ["echo x | tee -a state", "cp /proc/self/stat state"])
def test_a_file_that_was_there_before_may_be_a_working_file_too(local, script, tasks):
    local.write("state", "old\n")
    later = '[steps.b]\nafter = "a"\nrun = "echo y >> state"\n' if "tee" in script else ""
    local.workflow(f'{later}[steps.a]\nforeach = "i in range({tasks})"\nrun = "note a; {script}"')
    local.run()
    assert local.rerun() == []


def test_a_named_file_that_the_task_removed_counts_when_it_is_back(local):
    local.write("raw", "one")
    one_step(local, "gzip raw", "outputs = 'raw.gz'")
    local.run()
    assert local.rerun() == []
    local.write("raw", "two")
    assert local.rerun() == ["a"]


@pytest.mark.parametrize("link", ["ln -s data made", "mkdir made; ln -s ../data/deep made/deep"])
def test_a_file_behind_another_tasks_link_counts(local, link):
    local.write("data/deep/x", "one")
    one_step(local, "cat {{ b.link }}/deep/x")
    local.write("stint.toml", local.read("stint.toml") + f'\n[steps.b]\noutputs.link = "made"\nrun = "{link}"')
    local.run()
    assert local.rerun() == []
    local.write("data/deep/x", "two")
    assert local.rerun() == ["a"]


def test_a_log_inside_an_input_folder_is_no_part_of_it(local):
    local.write("src/a.txt", "one")
    one_step(local, "date +%N >> src/run.log", "inputs = 'src'")
    local.run()
    assert local.rerun() == []
    local.write("src/a.txt", "two")
    assert local.rerun() == ["a"]


def test_a_touch_while_the_task_runs_changes_nothing(local):
    file = local.write("config.txt", "one")
    one_step(local, "cat config.txt; hold")
    run = local.start()
    local.wait_for_note("a")
    os.utime(file, (1e9, 1e9))
    local.release()
    run.wait()
    assert local.rerun() == []
    local.write("config.txt", "two")
    assert local.rerun() == ["a"]


def test_a_variable_counts_if_the_script_reads_it(local):
    one_step(local, 'OWN=1; echo "$GENOME ${DEPTH:-1} $OWN $HOSTNAME $USER"')
    local.env.update(GENOME="hg19", USER="one")
    local.run()
    assert local.rerun(env={"OWN": 2, "OTHER": 1, "USER": "two"}) == []
    assert "GENOME" in forecast(local, "a", env={"GENOME": "hg38"})[1]
    assert local.rerun(env={"DEPTH": 2}) == ["a"]
    # cron sets neither.
    del local.env["GENOME"]
    assert local.rerun("--once", "--continue") == []
    assert local.rerun(env={"GENOME": "hg19"}) == ["a"]


@pytest.mark.parametrize("record", ["conda-meta/tool-2.json", "lib/python3.12/site-packages/tool-2.dist-info/RECORD"])
@pytest.mark.parametrize("name", ["tools", "~/.conda/envs/tools"])
def test_a_conda_environment_counts_by_its_packages(local, name, record):
    conda = local.root / "site-bin/conda"
    conda.write_text("#!/bin/sh\n")
    conda.chmod(0o755)
    prefix = "../home/.conda/envs/tools"
    local.write(f"{prefix}/conda-meta/tool-1.json", "{}")
    one_step(local, ":", f"conda = '{name}'")
    local.run()
    local.write(f"{prefix}/conda-meta/tool-1.json", "{ }")
    assert local.rerun() == []
    local.write(f"{prefix}/{record}", "")
    assert "packages" in forecast(local, "a")[1]
    assert local.rerun() == ["a"]


@pytest.mark.parametrize(
    ("old", "new"), [("'a b'", "raw('a b')"), ("task.cpus > 8 and true", "task.cpus > 8 or true")], ids=["raw", "or"]
)
def test_an_edit_of_an_expression_alone_counts(local, old, new):
    one_step(local, f"echo {{{{ {old} }}}}")
    local.run()
    local.edit(old, new)
    assert local.rerun() == ["a"]


MAKER = """
[steps.make]
foreach = "n in {items}"
outputs = "out/rows.txt"
run = "note make; seq {{{{ params.rows }}}} > {{{{ outputs }}}}"
"""
READER = '[steps.count]\noutputs = "count"\nrun = "note count; wc -l < out/rows.txt > count"\n'


@pytest.mark.parametrize("arguments", [[], ["count"]])
@pytest.mark.parametrize("is_reader_first", [False, True])
def test_a_path_that_another_task_makes_is_waited_for(local, is_reader_first, arguments):
    steps = [MAKER.format(items="[1]"), READER]
    local.workflow("".join(reversed(steps) if is_reader_first else steps))
    local.run("--set", "rows=3")
    assert local.read("count") == "3\n"
    local.run("--set", "rows=5", *arguments)
    assert local.read("count") == "5\n"
    assert local.rerun("--set", "rows=5") == []


def test_a_path_whose_maker_turns_up_too_late_is_an_error(local):
    listing = '[steps.list]\nrun = "echo [1] > {{ task.result }}"\n'
    local.workflow(listing + MAKER.format(items="list.value") + READER)
    local.run("--set", "rows=3", status=1).mentions("out/rows.txt", "does not wait", 'after = "make"')


def test_naming_a_later_tasks_output_is_no_dependency(local):
    local.workflow("""
        [steps.first]
        run = "note first; ls report.html || true"
        [steps.last]
        after = "first"
        outputs = "report.html"
        run = "note last; date +%N > report.html"
    """)
    assert local.rerun() == local.rerun("--force", "first") == ["first", "last"]
    assert local.rerun() == []


def test_an_input_folder_may_hold_the_outputs_of_earlier_and_later_steps(local):
    local.write("data/raw", "1")
    local.workflow("""
        [steps.use]
        inputs = "data"
        outputs = { file = "data/sum" }
        run = "note use; cat data/raw data/extra > data/sum"
        [steps.fetch]
        outputs = "data/extra"
        run = "note fetch; echo 2 > data/extra"
        [steps.later]
        outputs = "data/copy"
        run = "note later; cp {{ use.file }} data/copy"
    """)
    local.run()
    assert local.rerun() == []
    local.edit("echo 2", "echo 3")
    assert local.rerun() == ["fetch", "later", "use"]
    assert local.read("data/copy") == "13\n"


@pytest.mark.parametrize(("outputs", "pattern"), [("out/{{ x }}.txt", "out/*.txt"), ("out/{{ x }}/n", "out/*")])
@pytest.mark.parametrize("edit", [("['a', 'b']", "['a']"), ("true", "x == 'a'")], ids=["removed", "skipped"])
def test_a_glob_takes_no_output_of_a_task_that_is_out(local, outputs, pattern, edit):
    local.workflow(f"""
        [steps.make]
        foreach = "x in ['a', 'b']"
        when = "true"
        outputs = "{outputs}"
        run = "touch {{{{ outputs }}}}"
        [steps.gather]
        after = "make"
        run = "note {{{{ len(glob('{pattern}')) }}}}"
    """)
    assert local.rerun() == ["2"]
    local.edit(*edit)
    assert local.rerun() == ["1"]
    assert local.exists(outputs.replace("{{ x }}", "b"))


def test_a_glob_takes_no_output_of_its_own_step_or_a_later_one(local):
    local.write("a.txt", "")
    local.workflow("""
        [steps.sort]
        foreach = "file in glob('*.txt') by stem(file)"
        outputs = { sorted = "{{ stem(file) }}.sorted.txt" }
        run = "note {{ file }}; touch {{ outputs.sorted }}"
        [steps.join]
        outputs = "all.txt"
        run = "cat {{ sort.sorted }} > all.txt"
    """)
    assert local.rerun() == ["a.txt"]
    assert local.rerun() == []
    local.stint("check").mentions("2 tasks")


def test_a_glob_over_the_outputs_of_an_unrelated_step_is_an_error(local):
    local.workflow(MAKER.format(items="[1]") + "[steps.gather]\nrun = \"cat {{ glob('out/*') }}\"")
    local.run("--set", "rows=1", "make")
    local.run("--set", "rows=1", status=(1, 2)).mentions("out/rows.txt", 'after = "make"')


IN_PLACE = """
    [steps.make]
    outputs = {{ data = "{output}" }}
    run = "note make; mkdir -p store; echo 100 > store/well"
    [steps.correct]
    inputs = "{{{{ make.data }}}}"
    retries = 1
    run = "note correct; value=$(cat store/well); echo $((value - 10)) > store/well; {end}"
"""


@pytest.mark.parametrize("output", ["store", "store/well"])
def test_a_task_never_changes_anothers_output_twice(local, output):
    local.workflow(IN_PLACE.format(output=output, end=":"))
    local.run()
    assert local.rerun() == []
    local.run("--force", "correct", status=1).mentions("store", "second time", "--force make")
    assert local.read("store/well") == "90\n"
    assert local.rerun("--force", "make") == ["correct", "make"]
    assert local.read("store/well") == "90\n"


@pytest.mark.parametrize("output", ["store", "store/well"])
def test_nor_does_a_retry(local, output):
    local.workflow(IN_PLACE.format(output=output, end="false"))
    local.run(status=1).mentions("second time")
    assert local.read("store/well") == "90\n"


@pytest.mark.parametrize(
    ("script", "is_done"),
    [
        ("sleep 600 > out &", False),
        ("touch out; tail -f out &", False),
        ("touch out; (sleep 600; echo > out) &", False),
        ("touch out; work() { sleep 600; echo > out; }; work &", False),
        ("touch out; sleep 600 | gzip > out &", False),
        ("while true; do date >> monitor.log; sleep 1; done & touch out", True),
        ("touch out; tail -f out & kill $!", True),
    ],
)
def test_work_that_is_left_in_the_background_fails_the_task(local, script, is_done):
    one_step(local, script, "outputs = 'out'")
    run = local.run(status=0 if is_done else 1)
    assert ("background" in run.output) != is_done
    assert local.exists("out") == is_done


def test_exit_0_after_the_notice_earns_one_more_attempt(local):
    one_step(
        local,
        "[ -e model ] && exit; echo half > model; trap 'exit 0' USR1; note $PPID; while sleep 0.1; do :; done",
        "outputs = 'model'\nresume = 1",
    )
    run = local.start()
    job = local.wait_until(lambda: next((note for note in local.notes() if note.isdigit()), None))
    os.kill(int(job), signal.SIGUSR1)
    run.wait()
    assert local.outcomes("a") == ["error", "ok"]
    assert "notice" in local.tasks()["a"]["attempts"][0]["cause"]


def test_an_interrupted_force_is_finished_by_the_next_run(local):
    one_step(local, "hold", 'foreach = "i in range(3)"\nmax_parallel = 1')
    local.release()
    local.run()
    (local.root / "gates/gate").unlink()
    run = local.start("--force", "a")
    local.wait_for_note("a", times=4)
    run.signal(signal.SIGTERM).wait(143)
    local.release()
    assert forecast(local, "a/2") == ("will_run", "--force was given")
    assert local.rerun() == ["a"] * 3


@pytest.mark.parametrize("command", ["cp -r", "mv"])
def test_a_path_into_the_project_may_move_with_it(local, command):
    local.write("in.txt", "1")
    one_step(
        local,
        "cat {{ inputs }} > {{ outputs }}",
        "inputs = '{{ params.top }}/in.txt'\noutputs = '{{ params.top }}/out'",
    )
    local.run("--set", f"top={local.folder}")
    subprocess.run([*command.split(), local.folder, local.root / "other"], check=True)
    local.move_to("other")
    assert local.rerun("--set", f"top={local.folder}") == []


def test_a_shared_folder_is_walked_a_fixed_number_of_times_and_a_rerun_reads_nothing(local):
    strace = need("strace")
    for i in range(20):
        local.write(f"reference/file{i}", str(i))
    one_step(local, "echo > {{ outputs }}", "foreach = 'i in range(20)'\ninputs = 'reference'\noutputs = 'out/{{ i }}'")

    def calls():
        trace = local.root / "trace"
        local.spawn([strace, "-f", "-o", trace, "-e", "trace=%file", local.binary, "run"]).wait()
        lines = trace.read_text().splitlines()
        opens = [line for line in lines if " open" in line and ("reference/file" in line or "/out/" in line)]
        return sum('reference/file7"' in line and "stat" in line for line in lines), opens

    looks, opens = calls()
    assert looks <= 3
    assert sum('reference/file7"' in line for line in opens) == 1
    assert calls() == (1, [])
    shutil.copytree(local.folder, local.root / "copy", copy_function=shutil.copy, symlinks=True)
    local.move_to("copy")
    assert local.rerun() == []
    assert calls() == (1, [])


PANEL = """
[let]
panel = "glob('panel/*')"
[steps.a]
foreach = "i in range(4)"
inputs = ["{{ panel }}", "own/{{ i }}"]
outputs = "out/{{ i }}"
run = "note {{ i }}; xargs cat < {{ list_file(panel) }} > {{ outputs }}"
"""


def with_panel(project):
    for name in [f"panel/{i}" for i in range(100)] + [f"own/{i}" for i in range(4)]:
        project.write(name, "old\n")
    project.write("stint.toml", PANEL)
    return project


def test_each_file_of_a_long_list_that_tasks_share_counts_for_each_of_them(local):
    everything = ["0", "1", "2", "3"]
    assert sorted(with_panel(local).rerun()) == everything
    os.utime(local.folder / "panel/50", (1e9, 1e9))
    assert local.rerun() == []
    local.write("own/3", "new\n")
    assert local.rerun() == ["3"]

    local.write("panel/50", "new\n")
    assert local.rerun("a/2") == ["2"]
    assert [forecast(local, f"a/{i}")[0] for i in (1, 2, 3)] == ["will_run", "up_to_date", "will_run"]
    assert "panel/50" in forecast(local, "a/3")[1]
    local.stint("clean")
    assert sorted(local.rerun()) == ["0", "1", "3"]
    local.stint("clean")
    assert local.rerun() == []
    local.stint("why", "out/3", "--json").mentions("panel/99", "own/3")


def test_the_last_task_to_share_a_long_list_still_has_its_own_inputs_checked(local):
    (with_panel(local).folder / "own/3").unlink()
    local.run(status=1).mentions("`own/3` does not exist")
    assert sorted(local.notes()) == ["0", "1", "2"]


def test_a_long_list_of_inputs_is_kept_once(local):
    with_panel(local).edit("range(4)", "range(60)")
    local.edit(', "own/{{ i }}"', "")
    local.run()
    with contextlib.closing(sqlite3.connect(local.state / "state.db")) as state:
        assert state.execute("SELECT count(*), max(length(used)) < 500 FROM tasks").fetchone() == (60, 1)
