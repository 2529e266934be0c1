"""A run that nobody watches: under cron, in CI, or with a state folder that something has damaged."""

import os
import re
import shutil
import signal
import subprocess
import sys

import pytest
from harness import REPOSITORY

HELD = "[steps.work]\nrun = 'note ran; hold'\n"
# It commits a change that the copy lacks, and dies halfway through the next.
KILLED_WRITER = """
import os, sqlite3, sys
state = sqlite3.connect(sys.argv[1], isolation_level=None)
state.execute("PRAGMA cache_size = 2")
state.execute("CREATE TABLE filler AS SELECT id, randomblob(900) AS bytes FROM tasks")
state.execute("BEGIN")
state.execute("UPDATE filler SET bytes = randomblob(900)")
os._exit(0)
"""


def test_the_manuals_cron_line_finishes_a_run_with_one_mail(slurm):
    (command,) = re.findall(r"^\*/5 \* \* \* \* (.*)$", (REPOSITORY / "docs/commands.md").read_text(), re.M)
    slurm.move_to("home/project")
    slurm.workflow("""
        run.on_exit = 'note mail'
        steps.a = { run = 'hold' }
        steps.b = { after = 'a', run = 'note ${SLURM_JOB_ID:+job}' }
    """)
    slurm.write("../.bash_profile", f"export PATH={slurm.binary.parent}:{slurm.env['PATH']}\n")
    bare = {"PATH": slurm.env["PATH"].split(":")[-1]}

    def tick():
        return slurm.spawn(["/bin/sh", "-c", command], bare, cwd="/").wait((0, 75))

    assert tick().status == 75
    slurm.run("--once", "--continue", env=bare, status=2).mentions("began on Slurm", "sbatch")
    slurm.release()
    slurm.wait_until(lambda: tick().status == 0)
    assert tick().stdout == ""
    assert slurm.notes() == ["job", "mail"]


def test_a_continued_run_keeps_its_tools_or_stops(local):
    local.workflow("steps.a.run = 'hold'\nsteps.b = { after = 'a', run = 'note ${VIRTUAL_ENV:-none}' }")
    shell = {"LOADEDMODULES": "gcc/12:py/1", "VIRTUAL_ENV": "/venv"}
    local.run("--once", env=shell, status=75)
    cron = local.run("--once", "--continue", env={"LOADEDMODULES": "gcc/12"}, status=2)
    assert "gcc" not in cron.mentions("module `py/1`", "virtual environment `/venv`").output
    local.run("--once", "--continue", env={**shell, "CONDA_PREFIX": "/more"}, status=75)
    local.release()
    local.run()
    assert local.notes() == ["none"]
    local.run("--once", "--continue")


def test_a_failed_run_is_told_of_once(local):
    local.workflow("[run]\non_exit = 'note mail'\n[steps.a]\nrun = 'false'")
    local.run(status=1)
    local.run("--once", "--continue", status=1)
    assert local.notes() == ["mail"]


def test_a_call_that_is_itself_a_job_stays_for_its_local_tasks(local):
    local.workflow("[steps.a]\nrun = 'sleep 1; note done'")
    local.run("--once", env={"SLURM_JOB_ID": 7})
    assert local.notes() == ["done"]


def test_on_exit_can_cancel_the_jobs(slurm):
    slurm.workflow(HELD)
    run = slurm.start("--on-exit", f"{slurm.binary} cancel && note cancelled")
    slurm.wait_for_note("ran")
    run.signal(signal.SIGTERM).wait(128 + signal.SIGTERM)
    assert slurm.notes() == ["ran", "cancelled"]
    slurm.wait_until(lambda: not slurm.live_jobs())


@pytest.mark.parametrize("lost", ["snapshot.db", "state.db"])
def test_cancel_finds_the_jobs_in_either_database(slurm, lost):
    slurm.workflow(HELD)
    slurm.run("--once", status=75)
    job = slurm.wait_for_job("work")
    if lost == "state.db":
        (slurm.state / lost).unlink()
        slurm.stint("cancel", status=2).mentions(f"scancel {job}")
    else:
        (slurm.state / lost).write_text("")
        slurm.stint("cancel")
        slurm.wait_until(lambda: not slurm.live_jobs())


def test_the_hint_restores_a_database_that_left_a_journal(local):
    local.workflow("[steps.a]\nforeach = 'i in range(300)'\npack = 300\nrun = 'echo >>ran'")
    local.run()
    database = local.state / "state.db"
    subprocess.run([sys.executable, "-c", KILLED_WRITER, database], check=True)
    assert (local.state / "state.db-journal").stat().st_size > 0
    database.unlink()
    remedy = re.search("restore the last copy with `(.*?)`", local.run(status=2).output)[1]
    local.spawn(["sh", "-c", remedy]).wait()
    local.run()
    assert local.read("ran") == "\n" * 300


def test_a_task_reports_though_the_empty_inbox_was_removed(local):
    local.workflow(HELD)
    run = local.start()
    local.wait_for_task("work", lambda task: task["attempts"] and task["attempts"][0]["started_at"])
    shutil.rmtree(local.state / "inbox")
    local.release()
    run.wait()
    assert local.notes() == ["ran"]


def test_a_job_whose_name_was_replaced_is_known_by_its_id(slurm):
    slurm.workflow(HELD)
    slurm.wrap("sbatch", 'real "${@/#--job-name=*/--job-name=project|42}"')
    run = slurm.start("--file-wait", "0")
    slurm.wait_for_polls(4)
    slurm.release()
    run.wait()
    assert slurm.outcomes("work") == ["ok"]


def test_a_job_on_a_node_that_slurm_gave_up_stops_before_the_retry(private_slurm):
    slurm = private_slurm()
    slurm.workflow("""
        [steps.work]
        run = '''
        exec 9>lock
        flock -n 9 || note overlap
        test -e node || { echo $SLURMD_NODENAME >node; note ran; hold; }
        '''
    """)
    run = slurm.start("--file-wait", "0")
    slurm.wait_for_note("ran")
    node = slurm.read("node").strip()
    os.kill(int((slurm.cluster.conf.parent / f"slurmd-{node}.pid").read_text()), signal.SIGKILL)
    slurm.cluster.command("scontrol", "update", f"nodename={node}", "state=down", "reason=silent")
    run.wait()
    assert (slurm.notes(), slurm.outcomes("work")) == (["ran"], ["node_failure", "ok"])


def test_a_job_that_a_restored_database_lacks_stops_before_its_task_runs_again(local):
    local.workflow("""
        steps.first = { run = 'true' }
        steps.work = { run = 'exec 9>lock; flock -n 9 || note overlap; test -e again || { note ran; hold; }' }
    """)
    local.run("first")
    backup = {path: path.read_bytes() for path in local.state.glob("*.db")}
    local.run("--once", status=75)
    local.wait_for_note("ran")
    for path, content in backup.items():
        path.write_bytes(content)
    local.write("again", "")
    local.run().mentions("restored")
    assert local.notes() == ["ran"]


def test_a_damaged_copy_of_the_program_is_replaced(local):
    local.workflow("steps.a = { run = 'note ran' }")
    local.run()
    (copy,) = local.state.glob("bin/stint-*")
    size = copy.stat().st_size
    copy.unlink()
    copy.write_bytes(bytes(size))
    copy.chmod(0o755)
    assert local.rerun("--force", "a") == ["ran"]


def test_only_a_run_copies_the_program(local):
    local.workflow("steps.one = { run = 'true' }")
    local.run()
    shutil.rmtree(local.state / "bin")
    for command in ("cancel", "clean"):
        local.stint(command)
        assert not (local.state / "bin").exists()
    local.run("--force", "one")
    assert len(list((local.state / "bin").iterdir())) == 2


def test_clean_frees_a_full_disk(local):
    if subprocess.run(["unshare", "--mount", "true"], check=False, capture_output=True).returncode != 0:
        pytest.skip("a small filesystem needs the right to mount")
    local.workflow("steps.talk = { run = 'seq 500000' }")
    script = f"""
        mkdir .stint && mount -t tmpfs -o size={local.binary.stat().st_size + 12_000_000} tmpfs .stint
        for _ in 1 2 3; do "$0" run --force talk; done
        cat /dev/zero >.stint/other || "$0" clean
        note $(find .stint -name '*.log' -size +1M | wc -l)
    """
    local.spawn(["unshare", "--mount", "sh", "-ec", script, local.binary]).wait()
    assert local.notes() == ["1"]
