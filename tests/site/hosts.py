"""Drives stint on the hosts of tests/cluster/slurm-site, through its commands and the workflow's files alone.

As in the end-to-end tests, scripts can call `note WORD...` to tell the test something, and `hold` to wait for it.
"""

import json
import secrets
import shlex
import subprocess
import textwrap
import time

from cluster import SCRIPTS
from harness import REPOSITORY

# Only a hang should reach this, though the hosts are emulated and Slurm takes minutes to miss one.
DEADLINE = 900
CLIENTS = ("login", "n1", "n2")

# Each note is a file of its own, since appends from two hosts can overwrite each other.
NOTE = '#!/bin/sh\necho "$*" >"$(mktemp -p "$TEST_FOLDER/notes")"\n'
HOLD = '#!/bin/sh\nuntil [ -n "$(ls "$TEST_FOLDER/gate")" ]; do sleep 2; done\n'

# The home once more, where a host trusts its cache for an hour. A stale answer is then certain, and not a race.
MOUNT_CACHED = """
mkdir -p /cached
if [[ $HOSTNAME == head ]]; then options=(--bind /home); else options=(-o actimeo=3600,nosharecache head:/home); fi
flock /run/cached.lock sh -c 'mountpoint -q /cached || mount "$@" /cached' - "${options[@]}"
"""


class Site:
    def __init__(self, folder):
        self.folder = folder

    def control(self, action, *arguments, stdin=b""):
        command = [SCRIPTS / "slurm-site", action, self.folder, *arguments]
        return subprocess.run(command, input=stdin, capture_output=True, timeout=DEADLINE)

    def run(self, host, script, status=0, stdin=b""):
        """Runs bash as ada, or as root on `root@HOST`, and gives its output. With no status, any is fine."""
        done = self.control("on", host, "bash", "-c", script, stdin=stdin)
        said = (done.stdout + done.stderr).decode(errors="replace")
        assert status in (None, done.returncode), f"{host}$ {script}\n{said[-6000:]}"
        return done.stdout.decode(errors="replace")

    def cut_power(self, host):
        self.control("kill", host).check_returncode()

    def boot(self, host):
        self.control("boot", host).check_returncode()


class Work:
    """A workflow's folder in the user's home. The test's own files are beside it."""

    def __init__(self, site, program_folder):
        self.site = site
        self.program_folder = program_folder
        self.root = f"/home/ada/test-{secrets.token_hex(4)}"
        site.run("head", f"mkdir -p {self.root}/{{project,notes,gate,tools}}")
        self.write("../tools/note", NOTE)
        self.write("../tools/hold", HOLD)

    def close(self):
        self.on("login", "timeout 120 stint cancel", status=None)
        self.site.run("head", f"rm -rf {self.root}", status=None)

    def cache_for_an_hour(self):
        for host in ("head", *CLIENTS):
            self.site.run(f"root@{host}", MOUNT_CACHED)
        self.root = self.root.replace("/home/", "/cached/")

    def on(self, host, script, **options):
        """head serves the files, so it always sees them as they are."""
        variables = {
            "PATH": f"{self.program_folder}:{self.root}/tools:$PATH",
            "TEST_FOLDER": self.root,
            "XDG_CACHE_HOME": f"{self.root}/cache",
            "SLURM_QUEUE_CHECK_INTERVAL": 5,
        }
        exports = " ".join(f"{name}={value}" for name, value in variables.items())
        return self.site.run(host, f"cd {self.root}/project || exit; export {exports}\n{script}", **options)

    def stint(self, *arguments, host="login", status=0):
        return self.on(host, f"stint {shlex.join(arguments)} 2>&1", status=status)

    def write(self, name, text):
        self.on("head", f"install /dev/stdin {name}", stdin=textwrap.dedent(text).lstrip("\n").encode())

    def read(self, name):
        return self.on("head", f"cat {name}")

    def workflow(self, text):
        self.write("stint.toml", text)

    def example(self, name):
        folder = REPOSITORY / "examples" / name
        files = [path.name for path in folder.iterdir() if path.is_file() and path.suffix != ".png"]
        archive = subprocess.run(["tar", "-C", folder, "-c", *files], capture_output=True, check=True)
        self.on("head", "tar -xm", stdin=archive.stdout)

    def status(self, host="login"):
        return json.loads(self.on(host, "stint status --json"))

    def attempts(self, host="login"):
        return {task["id"]: task["attempts"] for task in self.status(host)["tasks"]}

    def wait_for_end(self, state="succeeded"):
        """For a run that was detached."""
        said = self.stint("status", "--watch", status=None)
        assert self.status()["state"] == state, said

    def notes(self):
        return sorted(self.on("head", "find ../notes -type f -exec cat {} +").splitlines())

    def wait_for_notes(self, start, count=1):
        """Gives the notes that start with this word, split into their other words."""
        end = time.monotonic() + DEADLINE
        while len(found := [note.split()[1:] for note in self.notes() if note.split()[:1] == [start]]) < count:
            assert time.monotonic() < end, "\n".join([*self.notes(), self.stint("status", status=None)])
            time.sleep(3)
        return found

    def release(self):
        self.on("head", "touch ../gate/open")
