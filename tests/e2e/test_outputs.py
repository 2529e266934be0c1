"""stint destroys only what it made, if that is unchanged and no longer needed. A path has one owner."""

import json
import os
import shutil
import stat
import subprocess

import pytest

FOLDER = """
    [params]
    x = 1
    [steps.make]
    outputs = { folder = "parts" }
    run = "note make; mkdir parts; echo {{ params.x }} > parts/one"
    [steps.use]
    outputs = "listing"
    run = "note use; cat {{ make.folder }}/* > listing"
"""


def hidden(project):
    return sorted(str(path.relative_to(project.folder)) for path in project.folder.rglob(".stint-*"))


@pytest.fixture
def made(local):
    local.workflow(FOLDER)
    local.run()
    return local


def test_an_unchanged_output_is_replaced_without_a_trace(made):
    made.write("parts/__pycache__/cache.pyc", "")
    os.utime(made.folder / "parts/one", (1e9, 1e9))
    assert "parts" not in made.run("--set", "x=2").output
    assert hidden(made) == []


def test_a_changed_output_is_neither_used_nor_overwritten(made):
    made.write("parts/one", "my edit")
    made.stint("explain", "make").mentions("would stop", "parts/one")
    made.stint("plan", status=1).mentions("parts/one", "changed")
    made.new_notes()
    made.run("--force", "use", status=1).mentions("parts/one", "--accept make", "--force make")
    assert (made.new_notes(), made.read("parts/one")) == ([], "my edit")


def test_accepting_an_edit_reruns_its_users_and_keeps_it_the_users(made):
    made.write("parts/one", "my edit")
    made.stint("plan", "--accept", "make").mentions("use: 1 to run")
    assert made.rerun("--accept", "make") == ["use"]
    assert made.read("listing") == "my edit"
    made.run("--set", "x=2", status=1).mentions("parts", "accepted")
    made.run("--set", "x=2", "--force", "make").mentions(".stint-kept.1.parts")
    assert made.read(".stint-kept.1.parts/one") == "my edit"


def test_accepting_a_harmless_edit_of_the_script_reruns_nothing(made):
    made.edit("mkdir parts", "mkdir -p parts")
    assert made.rerun("--accept", "make") == made.rerun() == []
    made.run("--set", "x=2")
    assert hidden(made) == []


def test_plan_foresees_that_accept_needs_the_outputs(made):
    (made.folder / "listing").unlink()
    plan = json.loads(made.stint("plan", "--json", "--force", "make", "--accept", "use", status=1).stdout)
    assert plan["tasks"][1]["forecast"] == "will_fail"
    made.run("--force", "make", "--accept", "use", status=1).mentions("needs the output")


def test_a_users_file_in_an_output_folder_is_not_used_and_outlasts_everything(made):
    made.write("parts/notes", "mine")
    assert made.rerun() == []
    made.run("--force", "use", status=1).mentions("parts/notes")
    made.stint("plan", "--set", "x=2").mentions("sets aside `parts/notes`")
    made.run("--set", "x=2").mentions(".stint-kept.1.parts")
    made.stint("explain", "make").mentions(".stint-kept.1.parts")
    made.run("--set", "x=3")
    made.stint("clean", "--all")
    assert hidden(made) == [".stint-kept.1.parts"]
    assert (made.read(".stint-kept.1.parts/notes"), made.read("listing")) == ("mine", "3\n")


def test_a_folder_that_has_lost_a_file_is_made_again(made):
    (made.folder / "parts/one").unlink()
    assert made.rerun() == ["make", "use"]
    assert hidden(made) == []


def test_an_output_that_was_moved_and_linked_stays_done_and_is_never_deleted(made):
    shutil.move(made.folder / "parts", made.root / "archive")
    (made.folder / "parts").symlink_to(made.root / "archive")
    assert made.rerun() == []
    made.run("--set", "x=2")
    assert made.read(".stint-kept.1.parts/one") == "1\n"


def test_an_output_that_changes_during_the_run_is_not_used(local):
    local.workflow("""
        [steps.make]
        outputs = { rows = "rows" }
        run = "seq 9 > rows"
        [steps.pause]
        after = "make"
        run = "note pause; hold"
        [steps.use]
        after = "pause"
        run = "note use; cat {{ make.rows }}"
    """)
    run = local.start()
    local.wait_for_note("pause")
    local.write("rows", "1\n")
    local.release()
    run.wait(1).mentions("rows", "changed")
    assert local.notes() == ["pause"]


@pytest.mark.parametrize(
    "adder",
    [
        'run = "note add; echo index > {{ make.folder }}/index"',
        'after = "make"\nrun = "note add; sh -c \'echo index > $0/index\' par\\"$(echo ts)\\""',
        'outputs = "{{ make.folder }}/index"\nrun = "note add; echo index > {{ outputs }}"',
    ],
    ids=["named", "found by the program", "declared"],
)
def test_what_a_later_task_adds_to_a_folder_is_its_own(local, adder):
    local.workflow(FOLDER.replace("[steps.use]", '[steps.use]\nafter = "add"') + "[steps.add]\n" + adder)
    local.run()
    assert local.rerun() == []
    assert local.rerun("--force", "add") == ["add", "use"]
    assert local.rerun("--set", "x=2") == ["add", "make", "use"]
    assert (local.read("listing"), hidden(local)) == ("index\n2\n", [])


def test_the_last_good_output_lasts_until_there_is_another(made):
    made.edit("> parts/one", "> parts/one; false")
    for x in (2, 3):
        made.run("--set", f"x={x}", status=1).mentions(".stint-old.parts", ".stint-failed.parts")
    assert not made.exists("parts")
    assert (made.read(".stint-old.parts/one"), made.read(".stint-failed.parts/one")) == ("1\n", "3\n")
    made.stint("clean")
    assert hidden(made) == [".stint-old.parts"]
    made.edit("; false", "")
    made.run()
    assert hidden(made) == []


def test_what_a_killed_job_half_wrote_is_moved_away(local):
    local.workflow('[steps.a]\noutputs = "out"\nrun = "echo half > out; kill -9 $PPID"')
    local.run(status=1)
    assert not local.exists("out")


def test_a_file_that_appears_after_an_unseen_kill_is_kept(local):
    local.workflow('[steps.a]\noutputs = "out"\nrun = "echo half > out; note $PPID; hold; echo whole > out"')
    run = local.start()
    local.wait_for_state("a", "running")
    job = local.wait_until(local.notes)[0]
    run.kill()
    os.kill(int(job), 9)
    local.write("out", "mine")
    local.release()
    local.run().mentions(".stint-kept.1.out")
    assert (local.read("out"), local.read(".stint-kept.1.out")) == ("whole\n", "mine")


def test_a_task_that_can_resume_keeps_its_outputs_and_result_through_a_failure(local):
    local.workflow("""
        [steps.train]
        resume = 1
        outputs = "saved"
        run = "echo epoch | tee -a saved >> {{ task.result }}; [ $(wc -l < saved) = 3 ]"
        [steps.report]
        run = "note {{ train.value }}"
    """)
    for _ in range(2):
        local.run(status=1)
        local.stint("clean")
    assert local.rerun() == ["epoch epoch epoch"]


@pytest.mark.parametrize(("flag", "saved"), [("--accept", "old\nnew\n"), ("--force", "new\n")])
def test_an_edited_program_asks_before_it_drops_checkpoints(local, flag, saved):
    local.write("train.sh", "echo old >> saved; false")
    local.workflow('[steps.train]\nresume = 1\noutputs = "saved"\nrun = "sh train.sh"', "other.toml")
    local.run("-f", "other.toml", status=1)
    local.write("train.sh", "echo new >> saved")
    for command in ("plan", "run"):
        local.stint(command, "-f", "other.toml", status=1).mentions("train.sh", f"stint -f other.toml run {flag} train")
    local.stint("plan", "-f", "other.toml", flag, "train").mentions("1 to run")
    local.run("-f", "other.toml", flag, "train")
    assert local.read("saved") == saved


def test_checkpoints_of_another_script_are_set_aside(local):
    local.workflow('[steps.train]\nresume = 1\noutputs = "saved"\nrun = "echo old >> saved; false"')
    local.run(status=1)
    local.edit("old", "new")
    local.stint("plan").mentions("sets aside its checkpoints")
    local.run(status=1).mentions(".stint-old.saved")
    assert (local.read("saved"), local.read(".stint-old.saved")) == ("new\n", "old\n")


@pytest.mark.parametrize("more", ["", "inputs = 'raw'", "temp = true"])
@pytest.mark.parametrize("end", ["true", "false", "kill -9 $PPID"])
def test_data_that_a_task_moved_into_its_output_is_never_deleted(local, more, end):
    local.write("raw", "the only copy")
    local.workflow(
        f'[steps.a]\n{more}\noutputs.file = "out"\nrun = "mv raw out; {end}"\n[steps.b]\nrun = "cat {{{{ a.file }}}}"'
    )
    local.run(status=(0, 1))
    local.stint("clean")
    local.write("raw", "another delivery")
    local.edit(f"; {end}", "; true")
    local.run()
    texts = [path.read_text() for path in local.folder.glob("*out")]
    assert sorted(texts) == ["another delivery", "the only copy"]


@pytest.mark.parametrize("name", [".stint-old.parts/one", ".stint-failed.parts/one"])
def test_an_edit_of_what_was_set_aside_is_kept_too(made, name):
    made.edit("> parts/one", "> parts/one; false")
    made.run(status=1)
    made.write(name, "mine")
    made.stint("clean")
    made.edit("; false", "")
    made.run().mentions(f".stint-kept.1.{name.split('/')[0]}")
    assert made.read(f".stint-kept.1.{name}") == "mine"


def test_a_remade_output_is_as_private_as_the_old_one_from_the_start(made):
    (made.folder / "listing").chmod(0o600)
    (made.folder / "parts/one").chmod(0o640)
    made.edit("> listing", "> listing; note $(stat -c %a listing)")
    assert "600" in made.rerun("--set", "x=2", umask=0o022)
    modes = [stat.S_IMODE((made.folder / name).stat().st_mode) for name in ("listing", "parts/one", "parts")]
    assert modes == [0o600, 0o640, 0o755]


TEMP = """
    [steps.make]
    outputs = { data = "work" }
    temp = true
    run = "note make; mkdir work; echo 1 > work/file"
"""


@pytest.mark.parametrize("is_middle_temp", [False, True])
def test_a_temp_output_lasts_while_a_link_needs_it(local, is_middle_temp):
    local.workflow(f"""{TEMP}
    [steps.link]
    outputs = {{ link = "middle" }}
    temp = {json.dumps(is_middle_temp)}
    run = "ln -s {{{{ make.data }}}}/file middle"
    [steps.last]
    outputs = "final"
    run = "ln -s {{{{ link.link }}}} final"
    """)
    local.run()
    assert local.rerun() == []
    assert local.read("final") == "1\n"
    local.edit("ln -s {{ link.link }}", "cp {{ link.link }}")
    local.run()
    local.run()
    assert local.exists("work") != is_middle_temp


def test_a_users_file_in_a_temp_folder_is_set_aside(local):
    local.workflow(TEMP + '[steps.use]\nrun = "cat {{ make.data }}/file"')
    local.run("make")
    local.write("work/notes", "mine")
    local.run().mentions(".stint-kept.1.work")
    assert local.read(".stint-kept.1.work/notes") == "mine"


def test_a_kept_output_inside_a_temp_one_is_refused(local):
    local.workflow(TEMP.replace('"work" }', '"work", kept = "work/file" }').replace("true", '"data"'))
    local.stint("check", status=2).mentions("work/file", "temp")


def test_an_input_that_its_task_removes_counts_as_a_deleted_temp(local):
    local.write("raw", "2")
    local.workflow("""
        [steps.make]
        outputs = { file = "table" }
        run = "note make; echo 1 > table"
        [steps.pack]
        inputs = ["raw", "{{ make.file }}"]
        outputs = ["raw.gz", "table.gz"]
        run = "note pack; gzip {{ inputs }}"
    """)
    local.run()
    assert local.rerun() == []
    local.write("raw", "3")
    assert local.rerun() == ["make", "pack"]
    assert local.rerun() == []


def test_a_broken_link_is_named_as_one(local):
    local.workflow('[steps.a]\noutputs = "out/best"\nrun = "ln -s stint.toml out/best"')
    local.run(status=1).mentions("broken link", "ln -sr")


@pytest.mark.parametrize("way", ["absolute", "linked"])
def test_a_copy_of_the_project_leaves_the_originals_outputs_alone(local, way):
    (local.root / "scratch").mkdir()
    (local.folder / "results").symlink_to(local.root / "scratch")
    output = f"{local.root}/scratch/out" if way == "absolute" else "results/out"
    local.workflow(f'[steps.a]\noutputs = "{output}"\nrun = "note a; echo {{{{ params.x }}}} > {{{{ outputs }}}}"')
    local.run("--set", "x=1")
    subprocess.run(["cp", "-r", local.folder, local.root / "copy"], check=True)
    local.move_to("copy")
    local.stint("plan", "--set", "x=2", status=1).mentions("another copy")
    assert local.rerun("--set", "x=1") == []
    local.run("--set", "x=2", status=1).mentions("another copy")
    assert local.read(output) == "1\n"


def test_a_copy_of_a_running_project_runs_by_itself(local):
    local.workflow('[steps.a]\noutputs = "out"\nrun = "echo half > out; note a; hold; pwd > out"')
    original, run = local.folder, local.start()
    local.wait_for_note("a")
    subprocess.run(["cp", "-a", original, local.root / "copy"], check=True)
    local.move_to("copy")
    local.stint("cancel")
    copy = local.start()
    local.wait_for_note("a", times=2)
    local.release()
    run.wait()
    copy.wait()
    assert ((original / "out").read_text(), local.read("out")) == (f"{original}\n", f"{local.folder}\n")


def test_a_renamed_step_waits_for_the_job_of_its_old_name(local):
    local.workflow('[steps.old]\noutputs = "out"\nrun = "note in; hold; echo 1 >> out; note out"')
    run = local.start()
    local.wait_for_note("in")
    run.kill()
    local.edit("steps.old", "steps.new")
    run = local.start()
    local.wait_for_task("new", lambda task: "`old`" in (task["reason"] or ""))
    local.release()
    run.wait()
    assert (local.notes(), local.read("out")) == (["in", "out", "in", "out"], "1\n")
