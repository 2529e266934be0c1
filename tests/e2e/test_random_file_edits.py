"""One small project under random things that people do to files.

After a run that exits 0 the outputs are those of a fresh run. After any run, all that the user wrote is still there.
A touch, a copy or a move reruns nothing. $STINT_TEST_SEEDS=FIRST-LAST tries other seeds.
"""

import contextlib
import json
import os
import random
import shutil
import signal
import subprocess
from itertools import count

import pytest

FIRST_SEED, LAST_SEED = map(int, os.environ.get("STINT_TEST_SEEDS", "1-4").split("-"))
ROUNDS = 8
WORKFLOW = """
    [steps.split]
    foreach = "row in read('samples.csv')"
    outputs = { parts = "out/{{ row.id }}.parts" }
    run = '''
    echo {{ task.id }} | tee -a tasks.log >> "$TEST_FOLDER/journal"
    mkdir {{ outputs.parts }}
    ./tool.sh {{ row.file }} > {{ outputs.parts }}/one
    trip {{ task.id }}
    echo mark0 > {{ outputs.parts }}/two
    '''

    [steps.sum]
    foreach = "row in read('samples.csv')"
    inputs = "reference"
    outputs = { total = "out/{{ row.id }}.sum" }
    temp = true
    run = '''
    note {{ task.id }}
    echo mark1 > {{ outputs.total }}
    trip {{ task.id }}
    cat {{ split.parts }}/* reference/* | cksum >> {{ outputs.total }}
    '''

    [steps.keep]
    foreach = "row in read('samples.csv')"
    outputs = "out/{{ row.id }}.txt"
    run = "note {{ task.id }}; echo mark2 > {{ outputs }}; trip {{ task.id }}; cat {{ sum.total }} >> {{ outputs }}"

    [steps.gather]
    after = "keep"
    outputs = "out/all"
    run = "note gather; echo mark3 > out/all; trip gather; cat /dev/null {{ glob('out/*.txt') }} >> out/all"

    [steps.publish]
    outputs = "out/published"
    run = "note publish; cksum < out/all > {{ outputs }}"
"""
# Ends the task that the test has chosen in the way that it has chosen, halfway through its output.
TRIP = """#!/bin/bash
read -r task way < "$TEST_FOLDER/trap" && [[ $task == "$1" ]] || exit 0
: > "$TEST_FOLDER/trap"
[[ $way == fail ]] && exit 1
note "tripped $(cut -d' ' -f4 /proc/$PPID/stat)"
exec hold never
"""
EDITS = ["script", "program", "input", "reference", "samples", "rename", "link-input"]
EDITS += ["output", "notes", "delete", "truncate", "link-output"]
SOURCES = ["stint.toml", "samples.csv", "tool.sh", "raw", "reference"]


class User:
    def __init__(self, project, seed):
        self.project = project
        self.dice = random.Random(seed)
        self.serial = count(1)
        self.written = set()
        self.samples = {"a": "raw/a", "b": "raw/b"}
        project.workflow(WORKFLOW)
        for name in ("raw/a", "raw/b", "raw/c", "reference/genes"):
            project.write(name, name)
        project.write("tool.sh", '#!/bin/sh\ncat "$1"\n').chmod(0o755)
        (project.root / "site-bin/trip").write_text(TRIP)
        (project.root / "site-bin/trip").chmod(0o755)
        (project.root / "trap").touch()
        self.write_sheet()

    def write_sheet(self):
        self.project.write("samples.csv", "id,file\n" + "".join(f"{k},{v}\n" for k, v in self.samples.items()))

    def outputs(self):
        """The files that a fresh run would have too."""
        names = ["all", "published", *(f"{i}.{end}" for i in self.samples for end in ("txt", "parts/one", "parts/two"))]
        return [f"out/{name}" for name in names]

    def own_words(self):
        words = f"the user's own {next(self.serial)};"
        self.written.add(words)
        return words

    def append(self, name, text):
        with (self.project.folder / name).open("a") as file:
            file.write(text)

    def link_elsewhere(self, path):
        if path.exists() and not path.is_symlink():
            path.symlink_to(shutil.move(path, self.project.root / f"storage{next(self.serial)}"))

    def edit(self):
        project, dice = self.project, self.dice
        output = project.folder / dice.choice(self.outputs())
        sample = dice.choice("abc")
        kind = dice.choice(EDITS)
        print("edit:", kind, output, sample)
        if kind == "script":
            mark = f"mark{dice.randrange(4)}"
            project.edit(mark, mark + "x")
        elif kind == "program":
            self.append("tool.sh", f"echo {next(self.serial)}\n")
        elif kind == "input":
            # Neither its size nor its time changes.
            path = project.folder / self.samples.get(sample, "raw/c")
            before = path.stat()
            path.write_text(f"{next(self.serial):5}")
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        elif kind == "reference":
            project.write(f"reference/{dice.choice(['genes', 'more'])}", str(next(self.serial)))
        elif kind == "samples" and sample == "c":
            self.samples.pop("c", None) or self.samples.update(c="raw/c")
        elif kind == "rename" and sample != "c":
            name = f"raw/{sample}{next(self.serial)}"
            (project.folder / self.samples[sample]).rename(project.folder / name)
            self.samples[sample] = name
        elif kind == "output" and output.parent.exists():
            self.append(output, self.own_words())
        elif kind == "notes" and project.exists(f"out/{sample}.parts"):
            self.append(f"out/{sample}.parts/notes", self.own_words())
        elif kind in ("delete", "truncate") and output.exists() and "own" not in output.read_text():
            output.unlink() if kind == "delete" else output.write_text("")
        elif kind == "link-input":
            self.link_elsewhere(project.folder / dice.choice([*self.samples.values(), "reference/genes"]))
        elif kind == "link-output":
            self.link_elsewhere(output)
        self.write_sheet()

    def interrupt(self):
        project, dice = self.project, self.dice
        task = dice.choice(["gather", *(f"{step}/a" for step in ("split", "sum", "keep"))])
        way = dice.choice(["fail", "stop", "kill job", "kill all"])
        print("interruption:", task, way)
        (project.root / "trap").write_text(f"{task} {way}\n")
        project.new_notes()
        run = project.start("--force", task)

        def tripped():
            return [note for note in project.notes()[project.notes_taken :] if note.startswith("tripped")]

        project.wait_until(lambda: tripped() or not run.running)
        if tripped() and way == "stop":
            run.signal(signal.SIGTERM)
        elif tripped():
            if way == "kill all":
                project.wait_for_state(task, "running")  # `plan` knows only what has been published.
                run.kill()
            os.kill(int(tripped()[0].split()[1]), signal.SIGKILL)
        run.wait((0, 1, 143, -9))
        (project.root / "trap").write_text("")

    def do_something_harmless(self):
        project = self.project
        kind = self.dice.choice(["touch", "cp -r", "mv"])
        print("harmless:", kind)
        if kind == "touch":
            subprocess.run(["find", project.folder, "-exec", "touch", "-c", "{}", "+"], check=True)
        else:
            name = f"project{next(self.serial)}"
            subprocess.run([*kind.split(), project.folder, project.root / name], check=True)
            project.move_to(name)

    def run_to_the_end(self):
        """Follows stint's hints, as long as it stops."""
        project, arguments = self.project, []
        for _ in range(8):
            plan = json.loads(project.stint("plan", "--json", *arguments, status=(0, 1)).stdout)["tasks"]
            project.new_notes()
            run = project.run(*arguments, status=(0, 1))
            ran = project.new_notes()
            self.assert_nothing_is_lost()
            for task in plan:
                assert task["forecast"] != ("up_to_date" if task["id"] in ran else "will_run") or run.status, task
                assert task["forecast"] != "will_fail" or run.status, task
            if run.status == 0:
                return
            hints = [hint.split("`")[0] for hint in run.output.split("stint run --force ")[1:]]
            assert hints, run.describe()
            arguments = [word for task in hints for word in ("--force", task)]
        pytest.fail("the hints lead nowhere")

    def assert_nothing_is_lost(self):
        texts = []
        for place in (self.project.folder, *self.project.root.glob("storage*")):
            for path in (place, *place.rglob("*")):
                with contextlib.suppress(OSError, UnicodeError):
                    texts.append("" if "/.stint/" in str(path) else path.read_text())
        assert [words for words in self.written if words not in "".join(texts)] == []

    def assert_equals_a_fresh_run(self):
        project, home = self.project, self.project.folder
        made = {name: project.read(name) for name in self.outputs()}
        project.move_to("fresh")
        subprocess.run(["cp", "-rL", *SOURCES, project.folder], cwd=home, check=True)
        project.run()
        assert made == {name: project.read(name) for name in self.outputs()}
        shutil.rmtree(project.folder)
        project.move_to(home.name)


@pytest.mark.parametrize("seed", range(FIRST_SEED, LAST_SEED + 1))
def test_results_are_fresh_and_nothing_is_lost(local, seed):
    user = User(local, seed)
    local.run()
    for _ in range(ROUNDS):
        for _ in range(user.dice.randint(1, 3)):
            user.interrupt() if user.dice.random() < 0.25 else user.edit()
        user.run_to_the_end()
        user.assert_equals_a_fresh_run()
        user.do_something_harmless()
        assert local.rerun() == []
