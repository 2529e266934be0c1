"""A state folder that a release wrote opens, whole, in this one. The files in released/ must never change."""

import contextlib
import sqlite3

import pytest
from harness import HERE


@pytest.mark.parametrize("release", sorted((HERE / "released").iterdir()), ids=lambda path: path.name)
def test_a_released_state_resumes_without_redoing_finished_work(local, release):
    local.write("stint.toml", (release / "stint.toml").read_bytes())
    for name in ("out/1.5.txt", "out/2.txt", "go"):
        local.write(name, "")
    local.state.mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(local.state / "state.db")) as database:
        database.executescript((release / "state.sql").read_text())

    assert local.rerun() == ["last 4"]
    assert local.outcomes("last") == ["error", "ok"]
    assert local.outcomes("make/a%20b") == ["ok"]
