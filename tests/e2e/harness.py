"""Drives the real stint in a folder of its own.

Task scripts can call the programs in tools/: `note` writes to a journal that the test reads, `hold` waits until
the test opens a gate, and `span` records overlap. With them a test orders events, and never has to time them.
"""

import contextlib
import fnmatch
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import textwrap
import time
from collections import Counter, namedtuple
from itertools import accumulate, count
from pathlib import Path

from cluster import SCRIPTS

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parents[1]
STINT = Path(os.environ.get("STINT") or REPOSITORY / "build/stint").resolve()

# Only a hang should reach this, even on a machine that is busy with other work.
DEADLINE = int(os.environ.get("STINT_TEST_DEADLINE", "240"))
SITE = "[slurm]\nqueue_check_interval = 2\nfile_wait = 5\n"

Call = namedtuple("Call", "time command arguments")


def wait_until(condition, describe=lambda: "", deadline=DEADLINE):
    """Waits until the condition gives something true, and returns that."""
    end = time.monotonic() + deadline
    while not (value := condition()):
        assert time.monotonic() < end, f"still waiting after {deadline} s\n{describe()}"
        time.sleep(0.25)
    return value


def assert_mentions(text, *words):
    missing = [word for word in words if word.lower() not in text.lower()]
    assert not missing, f"no mention of {missing} in:\n{text}"


def gaps(calls):
    return [later.time - earlier.time for earlier, later in zip(calls, calls[1:])]


class Process:
    """One stint command, running or ended."""

    def __init__(self, command, log, **options):
        self.command = command
        self.logs = [log.with_suffix(".out"), log.with_suffix(".err")]
        with self.logs[0].open("wb") as out, self.logs[1].open("wb") as err:
            options = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err, **options}
            self.child = subprocess.Popen(command, start_new_session=True, **options)

    @property
    def stdout(self):
        return self.logs[0].read_text(errors="replace")

    @property
    def output(self):
        return self.stdout + self.logs[1].read_text(errors="replace")

    @property
    def running(self):
        return self.child.poll() is None

    def describe(self):
        return f"$ {shlex.join(self.command)}\n{self.output[-6000:]}"

    def wait(self, status=0, deadline=DEADLINE):
        """Waits for the end, and checks the exit status against one number or several."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.child.wait(deadline)
        assert not self.running, f"still running after {deadline} s\n{self.describe()}"
        self.status = self.child.returncode
        assert self.status in ((status,) if isinstance(status, int) else status), self.describe()
        return self

    def signal(self, number):
        self.child.send_signal(number)
        return self

    def kill(self):
        """`kill -9` for the controller alone. Its children live on."""
        self.child.kill()
        self.child.wait()

    def kill_group(self):
        """`kill -9` for the controller and the children in its process group."""
        os.killpg(self.child.pid, signal.SIGKILL)
        self.child.wait()

    def mentions(self, *words):
        assert_mentions(self.output, *words)
        return self

    def wait_to_mention(self, *words):
        wait_until(lambda: all(word.lower() in self.output.lower() for word in words), self.describe)


class Project:
    """A workflow's folder, with a home folder, a site file and a Slurm spy that no other test shares."""

    def __init__(self, root, system_path, cluster=None):
        self.root = root
        self.cluster = cluster
        self.binary = STINT
        self.user = {}
        self.processes = []
        self.serial = count(1)
        self.notes_taken = 0
        for name in ("home", "gates", "site-bin", "output", "tmp"):
            (root / name).mkdir()
        shutil.copytree(HERE / "tools", root / "tools")
        (root / "journal").touch()
        self.move_to("project")
        self.site()

        self.env = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
        self.env.update(
            HOME=root / "home",
            XDG_CONFIG_HOME=root / "home/.config",
            XDG_CACHE_HOME=root / "home/.cache",
            TMPDIR=root / "tmp",
            STINT_SITE_CONFIG=root / "site.toml",
            TEST_FOLDER=root,
            LANG="C.UTF-8",
            PATH=f"{root}/site-bin:{root}/spy/bin:{root}/tools:{system_path}",
        )
        if cluster:
            cluster.command(SCRIPTS / "slurm-spy", root / "spy")
            self.env["SLURM_CONF"] = cluster.conf

    def close(self):
        self.release("all")
        for process in self.processes:
            if process.running:
                process.kill_group()
        if self.cluster and (jobs := self.cluster.live_jobs(self.root, check=False)):
            self.cluster.command("scancel", *jobs, check=False)
        # Each state folder has a copy of the program, and hundreds of those can fill a disk.
        # os.walk, unlike glob, passes over a folder that a dying task removes.
        for folder, _, names in os.walk(self.root):
            if Path(folder).name == "bin":
                for name in fnmatch.filter(names, "stint-*"):
                    Path(folder, name).unlink(missing_ok=True)

    # Files

    def move_to(self, name):
        self.folder = self.root / name
        self.folder.mkdir(exist_ok=True)
        self.state = self.folder / ".stint/stint"

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name):
        return (self.folder / name).read_bytes().decode()

    def exists(self, name):
        return (self.folder / name).exists()

    def edit(self, old, new, name="stint.toml"):
        text = self.read(name)
        assert old in text
        self.write(name, text.replace(old, new))

    def workflow(self, text, name="stint.toml"):
        """Writes the workflow less its indentation and its first line break, so that line numbers start at 1."""
        self.write(name, textwrap.dedent(text).lstrip("\n"))

    def site(self, more=""):
        """Writes the site's file. `more` follows on in its [slurm] table."""
        (self.root / "site.toml").write_text(SITE + more)

    def example(self, name):
        left_by_runs = shutil.ignore_patterns(".stint", "out", "*.png")
        shutil.copytree(REPOSITORY / "examples" / name, self.folder, ignore=left_by_runs, dirs_exist_ok=True)

    def hand_over_to(self, user):
        """Gives this user the files that exist by now, and runs later commands as that user."""
        self.binary = Path(shutil.copy(STINT, self.root / "stint"))
        subprocess.run(["chown", "-hR", f"{user.pw_uid}:{user.pw_gid}", self.root], check=True)
        self.user = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}

    # Commands

    def spawn(self, command, env=None, **options):
        env = {name: str(value) for name, value in {**self.env, **(env or {})}.items()}
        log = self.root / "output" / str(next(self.serial))
        process = Process(list(map(str, command)), log, env=env, **{"cwd": self.folder, **self.user, **options})
        self.processes.append(process)
        return process

    def stint(self, *arguments, status=0, **options):
        return self.spawn([self.binary, *arguments], **options).wait(status)

    def start(self, *arguments, **options):
        """`stint run` in the background."""
        return self.spawn([self.binary, "run", *arguments], **options)

    def run(self, *arguments, status=0, **options):
        return self.start(*arguments, **options).wait(status)

    def wait_until(self, condition):
        def describe():
            return "\n".join(process.describe() for process in self.processes if "status" not in process.command)

        return wait_until(condition, describe)

    # What stint reports

    def status(self, *arguments):
        return json.loads(self.stint("status", "--json", *arguments).stdout)

    def tasks(self, *arguments):
        return {task["id"]: task for task in self.status(*arguments)["tasks"]}

    def states(self, *arguments):
        return {name: task["state"] for name, task in self.tasks(*arguments).items()}

    def outcomes(self, task):
        return [attempt.get("outcome") for attempt in self.tasks()[task]["attempts"]]

    def attempt(self, task):
        return self.tasks()[task]["attempts"][-1]

    def wait_for_task(self, name, condition):
        def matching():
            # The controller may not have published anything yet.
            status = self.stint("status", "--json", status=(0, 1, 2))
            tasks = json.loads(status.stdout)["tasks"] if status.status == 0 else []
            return next((task for task in tasks if task["id"] == name and condition(task)), None)

        return self.wait_until(matching)

    def wait_for_state(self, name, *states):
        return self.wait_for_task(name, lambda task: task["state"] in states)

    def wait_for_job(self, name):
        """The id of the job that the task's latest attempt has, once it has one."""
        task = self.wait_for_task(name, lambda task: task["attempts"] and task["attempts"][-1].get("job_id"))
        return task["attempts"][-1]["job_id"]

    # What the tasks did

    def notes(self):
        return (self.root / "journal").read_text().splitlines()

    def new_notes(self):
        """The notes since the last call, sorted."""
        notes = self.notes()[self.notes_taken :]
        self.notes_taken += len(notes)
        return sorted(notes)

    def rerun(self, *arguments, **options):
        """Runs stint, and gives the sorted notes of that run alone."""
        self.new_notes()
        self.run(*arguments, **options)
        return self.new_notes()

    def assert_runs_once(self, *arguments):
        """A run gives no warning. Another does nothing, nor does one after a `touch` of every file, or in a copy."""
        lines = self.run(*arguments).output.splitlines()
        assert [line for line in lines if re.search(r"warning|\.stint-|changed|going without", line)] == []
        attempts = {name: len(task["attempts"]) for name, task in self.tasks().items()}
        home = self.folder.name
        for command in ("true", "find . -exec touch -c {} +", "cp -r . ../copy"):
            subprocess.run(command.split(), cwd=self.folder, check=True)
            self.move_to("copy" if "copy" in command else home)
            assert len(self.run(*arguments).mentions("Nothing to do").output.splitlines()) <= 2
            assert attempts == {name: len(task["attempts"]) for name, task in self.tasks().items()}
        self.move_to(home)

    def wait_for_note(self, note, times=1):
        self.wait_until(lambda: self.notes().count(note) >= times)

    def most_at_once(self, group):
        steps = {f"+{group}": 1, f"-{group}": -1}
        return max(accumulate(steps.get(note, 0) for note in self.notes()))

    def assert_each_ran_once(self, total):
        """For a loop over range(total) whose tasks each note their number."""
        assert Counter(self.notes()) == Counter(map(str, range(total)))
        assert set(self.states().values()) == {"done"}

    def release(self, gate="gate"):
        (self.root / "gates" / gate).touch()

    # Slurm

    def calls(self, command=None):
        lines = (self.root / "spy/calls").read_text(errors="replace").splitlines()
        calls = [Call(float(when), name, arguments) for when, name, arguments in (line.split(" ", 2) for line in lines)]
        return [call for call in calls if command in (None, call.command)]

    def submissions(self, step):
        return [call.arguments for call in self.calls("sbatch") if f"stint:{step}:" in call.arguments]

    def wait_for_polls(self, more):
        target = len(self.calls("squeue")) + more
        self.wait_until(lambda: len(self.calls("squeue")) >= target)

    def fault(self, command, fault, times=1):
        """Makes the next calls of a Slurm command go wrong. tests/cluster/slurm-spy lists the faults."""
        (self.root / f"spy/{command}.{fault}").write_text(f"{times}\n")

    def faults_left(self, command, fault):
        # The spy may be rewriting the file.
        return int(wait_until((self.root / f"spy/{command}.{fault}").read_text))

    def wrap(self, command, script):
        """Puts a site's own script in front of a Slurm command. In it, `real` is the command itself."""
        path = self.root / "site-bin" / command
        real = shlex.quote(f"{self.root}/spy/bin/{command}")
        path.write_text(f'#!/bin/bash\nset -o pipefail\nreal() {{ {real} "$@"; }}\n{textwrap.dedent(script)}\n')
        path.chmod(0o755)

    def live_jobs(self):
        return self.cluster.live_jobs(self.root)

    def job(self, task):
        """What Slurm says of the job of the task's last attempt."""
        return self.cluster.job(self.attempt(task)["job_id"])
