"""A run under cron, where no controller lives long enough to learn much by itself."""

import os
import re
import signal
import time
from pathlib import Path

from test_slurm_faults import HELD, ONE, POLICY, refusal

BOOT = Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def tick_until_done(project):
    def tick():
        return project.run("--once", "--continue", status=(0, 1, 75)).status != 75

    project.wait_until(tick)


def test_a_dead_job_is_noticed_though_another_workflow_has_just_polled(slurm):
    for name in ("first", "second"):
        slurm.move_to(name)
        slurm.workflow(HELD)
        slurm.run("--once", status=75)
    slurm.wait_for_note("ran", 2)
    slurm.cluster.command("scancel", slurm.wait_for_job("work"))
    time.sleep(17)  # More than two intervals.
    slurm.move_to("first")
    slurm.run("--once", "--queue-check-interval", "8", status=75)
    slurm.move_to("second")
    slurm.run("--once", "--queue-check-interval", "8", status=1)
    assert slurm.outcomes("work") == ["cancelled"]


def test_a_submit_limit_is_remembered(slurm):
    slurm.workflow('[steps.work]\nforeach = "i in range(1000)"\nrun = "true"')
    slurm.wrap("sbatch", 'note "$*"; ' + refusal(POLICY, "QOSMaxSubmitJobPerUserLimit"))
    for _ in range(2):
        before = len(slurm.notes())
        run = slurm.start("--once")
        slurm.wait_until(lambda before=before: len(slurm.notes()) > before)
        run.signal(signal.SIGINT).wait(128 + signal.SIGINT)
    sizes = [int(re.search(r"--array=0-(\d+)", note)[1]) for note in slurm.notes()]
    assert sizes == sorted(set(sizes), reverse=True)


def test_a_job_that_can_never_start_is_rejected(slurm):
    slurm.workflow(ONE + 'time = "9h"')
    tick_until_done(slurm)
    assert slurm.outcomes("work") == ["rejected"]


def test_a_local_task_that_died_on_another_host_runs_again(local):
    local.workflow('[steps.work]\nrun = "note ran; [ -e again ] || { ps -o sid= $$ > job; hold; }"')
    local.run("--once", "--file-wait", "1", status=75)
    job = int(local.wait_until(lambda: local.exists("job") and local.read("job")))
    os.killpg(job, 9)
    (claim,) = local.state.rglob("*.claim")
    owner = os.readlink(claim).replace(f" {os.uname().nodename} ", " elsewhere ").replace(BOOT, "other")
    claim.unlink()
    claim.symlink_to(owner)
    local.write("again", "")
    tick_until_done(local)
    assert local.outcomes("work") == ["lost", "ok"]
