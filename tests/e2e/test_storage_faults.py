"""Trouble with the disk is survived or explained, and finished work is kept."""

import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

CHAIN = """
    [steps.first]
    run = "note first"

    [steps.second]
    after = "first"
    run = "note second; hold"

    [steps.third]
    after = "second"
    run = "note third"
"""


def test_a_full_disk_is_named_and_loses_nothing_finished(local, faulty_filesystem):
    local.workflow(CHAIN)
    run = local.start(env=faulty_filesystem("full"))
    local.wait_for_note("second")
    full = local.write("../full", "")
    local.release()
    run.wait_to_mention("No space left")
    full.unlink()
    run.wait((0, 1, 2))
    local.run()
    assert set(local.states().values()) == {"done"}
    assert (local.notes().count("first"), local.notes().count("third")) == (1, 1)


def test_a_read_only_state_folder_is_named_and_can_still_be_read(unprivileged):
    project = unprivileged(CHAIN)
    project.run("first")
    subprocess.run(["chmod", "-R", "a-w", project.state], check=True)
    project.run(status=2).mentions(".stint", "Permission denied")
    assert project.states()["first"] == "done"

    subprocess.run(["chmod", "-R", "u+w", project.state], check=True)
    project.release()
    assert project.rerun() == ["second", "third"]


@pytest.mark.parametrize("damage", [lambda data: b"rubbish " * 1000, lambda data: data[:5000]], ids=["junk", "cut"])
def test_a_damaged_database_is_named_or_recovered_and_nothing_reruns(local, damage):
    local.workflow(CHAIN)
    local.run("first")
    database = local.state / "state.db"
    database.write_bytes(damage(database.read_bytes()))
    local.run("first", status=(0, 2)).mentions("state.db")
    assert local.notes() == ["first"]


@pytest.mark.parametrize("command", [["run", "--force", "first"], ["clean"], ["cancel"]])
def test_damage_in_a_table_that_is_not_read_stops_a_command_before_it_changes_anything(local, command):
    local.workflow(CHAIN)
    local.run("first")
    database = local.state / "state.db"
    with closing(sqlite3.connect(database)) as tables:
        (page,) = tables.execute("SELECT rootpage FROM sqlite_master WHERE name = 'side_files'").fetchone()
    with database.open("r+b") as file:
        file.seek(4096 * (page - 1))
        file.write(b"rubbish " * 512)
    damaged = database.read_bytes()
    local.stint(*command, status=2).mentions("state.db` is damaged", "restore the last copy")
    assert local.notes() == ["first"]
    assert database.read_bytes() == damaged


def test_a_damaged_snapshot_and_litter_in_the_inbox_are_survived(local):
    local.workflow(CHAIN)
    local.run("first")
    (local.state / "snapshot.db").write_text("rubbish")
    (local.state / "inbox/.nfs000042").write_text("rubbish")
    local.stint("status", status=2).mentions("snapshot.db")
    local.release()
    assert local.rerun() == ["second", "third"]
    assert set(local.states().values()) == {"done"}


def test_a_reader_starts_over_when_nfs_takes_the_snapshot_away(local, faulty_filesystem):
    local.workflow(CHAIN)
    local.run("first")
    status = local.stint("status", "--json", "first", env=faulty_filesystem("stale")).mentions("made a read stale")
    assert json.loads(status.stdout)["tasks"][0]["state"] == "done"


def test_a_path_too_long_for_sqlite_is_named(local):
    local.workflow(CHAIN)
    local.run("--state-dir", "/".join(["d" * 200] * 3), status=2).mentions("bytes long", "at most 504", "--state-dir")


def test_state_from_a_newer_stint_is_refused_and_left_alone(local):
    local.workflow(CHAIN)
    local.run("first")
    with closing(sqlite3.connect(local.state / "state.db")) as database:
        database.execute("PRAGMA user_version = 9999")
    shutil.copy(local.state / "state.db", local.state / "snapshot.db")
    before = (local.state / "state.db").read_bytes()
    for command in ("run", "status"):
        local.stint(command, status=2).mentions("newer", ".stint")
    assert (local.state / "state.db").read_bytes() == before


def test_an_output_that_is_hidden_until_its_folder_is_listed_is_found(local, faulty_filesystem):
    local.workflow("""
        [steps.make]
        outputs = { file = "late/data.late" }
        run = "echo four > {{ outputs.file }}"

        [steps.use]
        inputs = "{{ make.file }}"
        run = "note {{ size(make.file) / 1B }}"
    """)
    assert local.rerun(env=faulty_filesystem("late")) == ["5"]
    assert local.rerun(env=faulty_filesystem("late")) == []


def test_a_job_waits_for_an_upstream_file_that_reaches_its_node_late(slurm):
    slurm.workflow("""
        [steps.make]
        outputs = { file = "data" }
        run = "echo new > data"

        [steps.use]
        run = "note $(cat {{ make.file }})"
        sbatch_args = ["--hold"]
    """)
    run = slurm.start("--file-wait", "100")
    job = slurm.wait_for_job("use")
    current = (slurm.folder / "data").rename(slurm.folder / "elsewhere")
    os.utime(slurm.write("data", "stale"), (0, 0))
    slurm.cluster.command("scontrol", "release", job)
    slurm.wait_until(lambda: slurm.cluster.job(job)["JobState"] != "PENDING")
    slurm.wait_for_polls(1)
    current.rename(slurm.folder / "data")
    run.wait()
    assert slurm.notes() == ["new"]


def test_a_file_that_appears_while_a_job_is_queued_outlives_a_kill_before_the_script(slurm):
    slurm.workflow("""
        [steps.make]
        outputs = { file = "data" }
        run = "echo new > data"

        [steps.use]
        outputs = "out"
        run = "cp {{ make.file }} out"
        sbatch_args = ["--hold"]
    """)
    run = slurm.start("--file-wait", "15")
    job = slurm.wait_for_job("use")
    # The job waits for its input, so the kill comes before it has looked at the output.
    away = (slurm.folder / "data").rename(slurm.folder / "away")
    slurm.write("out", "mine")
    slurm.wait_until(lambda: len(list(slurm.state.glob("jobs/*"))) == 1)
    slurm.cluster.command("scontrol", "release", job)
    [claim] = slurm.wait_until(lambda: list(slurm.state.glob("jobs/*/*.claim")))
    os.kill(int(os.readlink(claim).split()[-2]), 9)
    away.rename(slurm.folder / "data")
    retried = slurm.wait_for_task("use", lambda task: task["attempts"][-1].get("job_id") not in (None, "", job))
    slurm.cluster.command("scontrol", "release", retried["attempts"][-1]["job_id"])
    run.wait()
    assert slurm.read("out") == "new\n"
    assert [path.read_text() for path in slurm.folder.glob(".stint-kept.*")] == ["mine"]


def test_cancel_on_a_full_disk_gives_the_command_that_stops_the_jobs(slurm, faulty_filesystem):
    slurm.workflow('[steps.work]\nrun = "hold"')
    slurm.run("--once", status=75)
    job = slurm.wait_for_job("work")
    slurm.write("../full", "")
    slurm.stint("cancel", env=faulty_filesystem("full"), status=2).mentions("No space left", f"`scancel {job}`")


def test_two_workflows_never_share_a_state_folder(local):
    local.workflow('[steps.a]\nrun = "note ran"', "one/stint.toml")
    for copy in ("two", "one/stint"):
        subprocess.run(["cp", "-a", "one" if copy == "two" else "one/stint.toml", copy], cwd=local.folder, check=True)
    shared = local.folder / "shared"
    local.run("-C", "one", "--state-dir", shared)
    local.run("-C", "two", "--state-dir", shared, status=2).mentions("belongs to")
    local.run("-C", "one")
    local.run("-C", "one", "-f", "stint", status=2).mentions("belongs to")
    (local.folder / "link").symlink_to("one")
    assert local.rerun("-f", "link/stint.toml", "--state-dir", shared) == []
