"""`stint each`: a command for each item of a list, with no workflow file."""

import json
import shutil

import pytest
from harness import assert_mentions
from needs import need

NAMES = [
    "plain.txt",
    "two words.txt",
    "it's.tar.xz",
    'say "hi".txt',
    "$(touch hit).txt",
    "`touch hit`;&|.txt",
    "[a,b]",
    "{}.txt",
    "{{ 1 }}",
    "star*.txt",
    "back\\slash",
    ".hidden",
    "sub.d/no extension",
]


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and ".stint" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


@pytest.mark.parametrize(
    "words",
    [
        ["gzip -n9 {}", ":::", *NAMES],
        ["gzip", "-n", "--keep", ":::", *NAMES],
        ["printf '%s|' {} {.} {/} {/.} {//} x{.}y {#} > out-{#}; cp {} {.}.copy", ":::", *NAMES],
        [
            "printf '%s|' {} {2/} {1.} {3} {-2/} > out-{#}",
            ":::",
            "a b.c",
            "d",
            "d",
            ":::",
            "x/y",
            "$z",
            ":::+",
            "1",
            "2",
        ],
        ["awk '{{print $1}}' {} > {#}.out; echo {{a,b},c} {x,{}} >> {#}.out", ":::", "plain.txt", "two words.txt"],
    ],
)
def test_it_makes_the_same_files_as_gnu_parallel(local, words):
    for name in NAMES:
        local.write(name, name)
    before = files_in(local.folder)
    theirs = shutil.copytree(local.folder, local.root / "parallel")
    local.spawn([need("parallel"), "--will-cite", *words], cwd=theirs, env={"SHELL": "/bin/bash"}).wait()
    local.stint("each", *words)
    assert before != files_in(local.folder) == files_in(theirs)
    assert not local.exists("hit")


def test_an_item_stays_text_inside_quotes(local):
    item = "a 'b' \"c\" $(touch hit)"
    local.stint("each", """printf '%s\\n' "<{}>" '<{}>' > out""", ":::", item)
    assert local.read("out") == f"<{item}>\n" * 2


def test_an_item_keeps_its_bytes(local):
    local.write("items", b"new\nline\0latin\xe9\0")
    local.stint("each", "-0", "printf %s {} > {#}", "::::", "items")
    assert [(local.folder / name).read_bytes() for name in "12"] == [b"new\nline", b"latin\xe9"]
    local.run("--name", "each").mentions("Nothing to do")


def test_a_second_call_runs_only_what_failed_and_the_other_commands_answer(project):
    command = ["each", "--mem", "50M", "note {/}; cat {}", ":::", "a", "in/b c", "d"]
    project.write("a", "first")
    project.write("d", "last")
    project.stint(*command, status=1).mentions("2 done, 1 failed", "No such file")
    assert project.new_notes() == ["a", "b c", "d"]
    assert project.states() == {"each/a": "done", "each/in%2Fb%20c": "failed", "each/d": "done"}
    assert project.attempt("each/a")["mem_mib"] == 50
    project.stint("logs", "in/b c").mentions("No such file")
    project.stint("explain", "a").mentions("cat a")

    project.write("in/b c", "second")
    project.stint(*command)
    assert project.new_notes() == ["b c"]
    project.write("d", "edited")
    assert project.rerun("--name", "each") == ["d"]
    project.stint(*command).mentions("Nothing to do")
    project.stint("each", "--force", *command[1:])
    assert project.new_notes() == ["a", "b c", "d"]
    assert project.stint("logs", "d").stdout == "edited"
    assert (project.folder / ".stint/stint@each").stat().st_mode & 0o077 == 0
    project.stint("clean").mentions("stint@each")


def test_flags_become_the_request(slurm):
    flags = ["--cpus", "2", "--time=7", "--partition", "gpu", "--gpus", "1", "--share-gpu", "--workers", "off"]
    slurm.stint("each", *flags, "--sbatch-args=--comment=a b", "--sbatch-args", "--nice=3", "true", ":::", "a")
    (call,) = slurm.submissions("each/each")
    assert_mentions(call, "--cpus-per-task=2", "--time=7", "--partition=gpu", "gpu:1", "--comment=a b", "--nice=3")


def test_many_items_take_few_jobs(slurm):
    with slurm.write("items", "".join(f"{i}\n" for i in range(300))).open() as items:
        slurm.stint("each", "note", stdin=items)
    slurm.assert_each_ran_once(300)
    assert len(slurm.calls("sbatch")) <= 3


@pytest.mark.parametrize(
    ("content", "flags"),
    [(b"a b\nc", []), (b"\xef\xbb\xbfa b \r\n\r\nc\r\n", []), (b"a b\rc\r", []), (b"a b\0c\0", ["-0"])],
)
def test_items_come_from_standard_input_or_a_file(local, content, flags):
    with local.write("items", content).open() as items:
        local.stint("each", *flags, "note", stdin=items)
    assert local.new_notes() == ["a b", "c"]
    local.stint("each", *flags, "note", "::::", "items").mentions("Nothing to do: 2 done")


def test_a_file_of_commands_keeps_its_progress_through_an_edit(local):
    local.write("data", "1")
    local.write("jobs.txt", "# The first\r\nnote a | cat\r\n\r\nnote b; cat data\nnote a | cat\nnote '{}' && false\n")
    local.stint("each", "--commands", "jobs.txt", status=1)
    assert local.new_notes() == ["a", "a", "b", "{}"]
    local.write("jobs.txt", "note c\nnote a | cat\nnote b; cat data\nnote a | cat\n")
    local.stint("each", "--commands", "jobs.txt")
    assert local.new_notes() == ["c"]
    local.write("data", "2")
    local.stint("each", "--commands", "jobs.txt")
    assert local.new_notes() == ["b"]


def test_jobs_caps_the_tasks_and_a_dry_run_only_prints(local):
    assert local.stint("each", "-n", "note {.}", ":::", "a.x", "b.y").stdout == "note a\nnote b\n"
    assert not local.exists(".stint")
    local.stint("each", "-j", "1", "span all sleep 0.2; : {}", ":::", *"abc")
    assert local.most_at_once("all") == 1


def test_a_second_list_leaves_the_running_one_alone(local):
    first = local.spawn([local.binary, "each", "note {}; hold", ":::", "a"])
    local.wait_for_note("a")
    local.stint("each", "note", ":::", "b", status=2).mentions("controller already", "--name")
    local.stint("status").mentions("`note {}; hold` for 1 item: running")
    local.release()
    first.wait()
    local.stint("each", "--name", "other", "note", ":::", "b")
    assert [run["name"] for run in json.loads(local.stint("ls", "--json").stdout)["runs"]] == ["each", "other"]


def test_it_leaves_a_workflow_in_the_folder_alone(local):
    local.workflow('[defaults]\nenv = { X = "set" }\n[steps.own]\nrun = "note own"')
    local.run()
    local.run("--name", "mine")
    local.stint("each", "note {}${X:-}", ":::", "a")
    state = local.folder / ".stint/stint@mine"
    mode = state.stat().st_mode
    local.stint("each", "--name", "mine", "note", ":::", "b", status=2).mentions("another `--name`")
    assert state.stat().st_mode == mode
    local.stint("-f", "stint.toml", "run", "--name", "each", status=2).mentions("is a list of `stint each`")
    assert local.notes() == ["own", "own", "a"]
    assert local.states() == local.states("--name", "mine") == {"own": "done"}
    assert local.states("--name", "each") == {"each/a": "done"}


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([], "needs a command"),
        ([":::", "a"], "needs a command"),
        (["note {}", ":::", "a", "--mem", "1G"], "`--mem` comes after the command"),
        (["note {}", "--time=5", ":::", "a"], "`--time` comes after the command"),
        (["note {}", ":::", "a", "-n"], "`-n` comes after the command"),
        (["note {}", "-j4", ":::", "a"], "`-j` comes after the command"),
        (["note a;", ":::", "note"], "would not be an argument"),
        (["note a |\n", ":::", "note"], "would not be an argument"),
        (["note a # all", ":::", "b"], "would not be an argument"),
        (["-n", "note $(( {} ))", ":::", "x"], "needs a whole number"),
        (["--commands", "script"], "script:2: `cd sub` would have no effect"),
        (["--meme", "1G", "note", ":::", "a"], "did you mean `--mem`"),
        (["--mem", "0", "note", ":::", "a"], "mem"),
        (["note {%}", ":::", "a"], "`{%}`"),
        (["bash -c 'note {}'", ":::", "a"], "shell code"),
        (["note", ":::", "a", "b", ":::+", "c"], "list 2 has 1 item"),
        (["note", *[":::", *map(str, range(200))] * 3], "8000000 tasks"),
        (["note", "::::", "gone"], "`gone` does not exist"),
        (["note", "::::", "wide"], "NUL bytes"),
        (["--commands", "continued"], "continued:2: this command goes on"),
        (["--commands", "batch"], "batch:2: sbatch never sees"),
        (["--commands", "batch", "note"], "no other command"),
    ],
)
def test_a_mistake_runs_nothing(local, words, said):
    local.write("wide", "a\n".encode("utf-16"))
    local.write("continued", "note a\nnote \\\n  b\n")
    local.write("batch", "#!/bin/bash\n#SBATCH --mem=4G\nnote a\n")
    local.write("script", "cd sub && note a\ncd sub\nnote b\n")
    local.stint("each", *words, status=2).mentions(said)
    assert local.notes() == []


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["-j", "50%", "note"], "`--jobs` takes a whole number"),
        (["-j", "0", "note"], '--jobs "0"'),
        (["--mem", "lots", "note"], "hint: `--mem`: "),
        (["--retries", "x", "note"], '--retries "x"'),
        (["bash -c 'note {}'"], "_ {}`"),
        (["note {item}"], "`{}` stands for the item"),
    ],
)
def test_a_mistake_is_told_in_terms_of_the_command_line(local, words, said):
    answer = local.stint("each", *words, ":::", "a", status=2)
    answer.mentions(said)
    assert not any(text in answer.output for text in ("{{", "raw(", "each:3", "each:4"))


def test_an_item_that_would_be_code_fails_alone(local):
    answer = local.stint("each", "awk 'BEGIN { print \"{}\" }'", ":::", "plain", 'a" b', status=1)
    answer.mentions("1 done, 1 failed", "as code", "`awk -v name={}`")
    assert "{{" not in answer.output


def test_an_item_goes_on_the_last_line_of_the_command(local):
    local.stint("each", "note\n", ":::", "a", "b-n")
    assert local.new_notes() == ["a", "b-n"]
