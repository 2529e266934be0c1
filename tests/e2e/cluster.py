"""Private Slurm clusters, made by tests/cluster/slurm-sandbox."""

import os
import random
import shutil
import socket
import subprocess
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parents[1] / "cluster"
PROGRAMS = ["slurmctld", "slurmd", "slurmdbd", "sbatch", "munged", "mariadbd"]
PORTS_USED = 10


def missing_programs():
    return [name for name in PROGRAMS if not shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")]


def is_free(port):
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True


def free_ports():
    """The first of a run of free ports, below the range that the kernel hands out by itself."""
    firsts = random.SystemRandom().sample(range(10000, 32000, PORTS_USED), 100)
    return next(first for first in firsts if all(map(is_free, range(first, first + PORTS_USED))))


class Cluster:
    def __init__(self, conf):
        self.conf = Path(conf)

    def command(self, *arguments, check=True, **env):
        """Runs a command against this cluster, unseen by the spy, and gives its output."""
        env = {"PATH": os.environ["PATH"], "SLURM_CONF": str(self.conf), **env}
        done = subprocess.run(arguments, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=400)
        assert not check or done.returncode == 0, f"{arguments} failed:\n{os.fsdecode(done.stderr)}"
        return os.fsdecode(done.stdout)

    def sandbox(self, action, **env):
        self.command(SCRIPTS / "slurm-sandbox", action, self.conf.parent, **env)

    def up(self, conf="", accounting=True):
        self.sandbox("up", SANDBOX_PORT=str(free_ports()), SANDBOX_CONF=conf, SANDBOX_ACCOUNTING=str(int(accounting)))

    def live_jobs(self, folder, check=True):
        """The queued and running jobs that work in this folder or below it."""
        # Other tests' jobs are listed too, and their folders' names hold line breaks. No path holds `//`.
        listing = self.command("squeue", "-hr", "-o", "%i|%Z//", check=check)
        rows = (row.split("|", 1) for row in listing.split("//\n")[:-1])
        return [job for job, workdir in rows if Path(workdir).is_relative_to(folder)]

    def job(self, job_id):
        """What `scontrol show job` says, for the fields that hold no blank."""
        words = self.command("scontrol", "--oneliner", "show", "job", job_id).split()
        return dict(word.split("=", 1) for word in words if "=" in word)

    def sacct(self, job_id, field):
        return self.command("sacct", "-nPX", "--noconvert", "-j", job_id, "-o", field).strip()
