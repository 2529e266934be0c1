"""An older state folder, with a job in flight, becomes one of today's format and loses nothing."""

import contextlib
import json
import os
import shutil
import sqlite3

import pytest
from harness import HERE

RELEASED = HERE / "released"
SOURCES = {"small.txt": "small\n", "large.bin": bytes(2 << 20), "data/a": "a\n", "tool.sh": 'echo "$@"\n'}
OUTPUTS = {"parts/a": "a\n", "list.txt": "--min 5\n", "curated.txt": "curated\n", "slow.txt": "slow\n--min 5\n"}


def query(project, sql):
    with contextlib.closing(sqlite3.connect(project.state / "state.db")) as database, database:
        return database.execute(sql).fetchall()


def restore(project, release):
    """Lays out what a release left when its controller was killed, with the report that came afterwards."""
    project.write("stint.toml", (release / "stint.toml").read_bytes())
    for name, content in SOURCES.items():
        os.utime(project.write(name, content), (1.7e9, 1.7e9))
    for name, content in {**OUTPUTS, "go": "", "log": ""}.items():
        project.write(name, content)
    report = json.loads((release / "letter").read_text())
    token = report["token"]
    for name, place in {"manifest": "manifest", "orders": "0.orders"}.items():
        if (release / name).exists():
            project.write(f".stint/stint/jobs/{token}/{place}", (release / name).read_bytes())
    project.write(f".stint/stint/inbox/{token}.0-00000001", (release / "letter").read_bytes())
    with contextlib.closing(sqlite3.connect(project.state / "state.db")) as database:
        database.executescript((release / "state.sql").read_text())
    shutil.copy(project.state / "state.db", project.state / "snapshot.db")
    _, modified_ns, _ = report["outputs"][0][1]
    os.utime(project.folder / "slow.txt", ns=(modified_ns, modified_ns))
    return project


@pytest.fixture
def old(local):
    restore(local, RELEASED / "schema-1/in-flight").write("curated.txt", "mine\n")
    return local


def ran(project, *arguments, **options):
    project.write("log", "")
    project.run(*arguments, **options)
    return project.read("log").split()


@pytest.mark.parametrize("release", sorted(RELEASED.glob("*/in-flight")), ids=lambda path: path.parent.name)
def test_finished_work_and_a_job_in_flight_do_not_run_again(local, release):
    old = restore(local, release)
    assert ran(old) == ["last"]
    assert old.read("last.txt") == "7\n"
    assert ran(old) == []


def test_a_migrated_database_has_the_tables_of_a_new_one(old):
    def tables():
        columns = "SELECT t.name, c.* FROM sqlite_master t, pragma_table_info(t.name) c ORDER BY 1, 2"
        kinds = "SELECT name, wr FROM pragma_table_list ORDER BY 1"
        indexes = "SELECT tbl_name, replace(sql, '\"', '') FROM sqlite_master WHERE type = 'index' ORDER BY 1, 2"
        return [query(old, sql) for sql in (columns, kinds, indexes)]

    old.run()
    migrated = tables()
    shutil.rmtree(old.state)
    old.workflow('[steps.one]\nrun = "true"')
    old.run()
    assert tables() == migrated


def test_an_old_state_is_read_without_being_changed(old):
    before = (old.state / "snapshot.db").read_bytes()
    assert old.states()["split"] == "done"
    old.stint("plan").mentions("split: 1 up to date")
    assert (old.state / "snapshot.db").read_bytes() == before
    assert query(old, "PRAGMA user_version") == [(1,)]


@pytest.mark.parametrize("name", ["small.txt", "large.bin", "data/a"])
def test_an_input_that_changed_around_the_upgrade_still_counts(old, name):
    old.write(name, "changed")
    assert "split" in ran(old)
    assert old.read("parts/a") == old.read("data/a")


def test_old_records_come_under_the_new_rules(old):
    old.run()
    for path in old.folder.glob("*"):
        path.touch()
    assert ran(old) == []
    old.write("tool.sh", "echo new")
    assert ran(old) == ["split", "slow", "last"]
    old.edit("echo curated", "echo other")
    old.run(status=1).mentions("curated.txt", "did not make")
    assert old.read("curated.txt") == "mine\n"


def test_a_file_in_an_old_output_folder_is_never_deleted(old):
    old.write("parts/notes", "a week of work")
    old.run("--force", "split").mentions(".stint-kept.1.parts")
    assert old.read(".stint-kept.1.parts/notes") == "a week of work"


def test_a_migration_that_breaks_off_leaves_the_old_state_whole(old):
    # The migration makes this table last, so it fails with all else done.
    query(old, "CREATE TABLE changes (x)")
    tasks = query(old, "SELECT * FROM tasks")
    old.run(status=2)
    assert query(old, "PRAGMA user_version") == [(1,)]
    assert query(old, "SELECT * FROM tasks") == tasks
    query(old, "DROP TABLE changes")
    assert ran(old) == ["last"]


def test_an_output_that_a_later_task_had_changed_in_place_stands(old):
    old.run()
    # As schema 1 would have left it, had `slow` added to its input.
    query(old, "UPDATE files SET stamp = NULL")
    query(old, "UPDATE tasks SET output_marks = 0")
    [(during,)] = query(old, "SELECT started_at + wall / 2 FROM attempts WHERE task = 'slow'")
    os.utime(old.write("list.txt", "--min 5\nmore\n"), (during, during))
    assert ran(old) == []
    old.run("--force", "slow", status=1).mentions("list.txt", "second time")
