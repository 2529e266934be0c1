"""Others can neither change what a job runs nor read what was private, and no value steers the terminal."""

import json
import os
import pty
import stat

import pytest

WORKFLOW = """
    [params]
    token = ""
    [steps.first]
    outputs = { text = "out/first.txt" }
    run = "echo {{ params.token }} {{ json_file(params) }} | tee {{ outputs.text }}; echo 1 > {{ task.result }}; hold"
    [steps.second]
    outputs = "out/second.txt"
    run = "cp {{ first.text }} {{ outputs }}"
"""
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def set_up(project, file=0o644, folder=0o755):
    project.workflow(WORKFLOW)
    (project.folder / "stint.toml").chmod(file)
    project.folder.chmod(folder)


def writable_by_group(folder):
    entries = [path for path in folder.iterdir() if not path.is_symlink()]
    entered = [path for path in entries if path.is_dir() and mode(path) & stat.S_IXGRP]
    return [path for path in entries if mode(path) & stat.S_IWGRP] + sum(map(writable_by_group, entered), [])


@pytest.mark.parametrize("executor", ["local", "slurm"])
def test_a_wide_umask_opens_the_outputs_and_not_the_state(request, executor):
    project = request.getfixturevalue(executor)
    set_up(project)
    run = project.start(umask=0o002)
    project.wait_for_state("first", "running")
    project.wait_until(lambda: project.exists("out/first.txt"))
    assert writable_by_group(project.state.parent) == []
    project.release()
    run.wait()
    assert writable_by_group(project.state.parent) == []
    assert [mode(path) for path in (project.state.parent, project.state)] == [0o755, 0o755]
    assert [mode(project.folder / name) for name in ("out", "out/first.txt")] == [0o775, 0o664]


def test_the_state_follows_the_workflow_when_that_is_closed(local):
    set_up(local, 0o664, 0o775)
    local.release()
    local.run(umask=0o002)
    assert mode(local.state / "state.db") == 0o664
    set_up(local)
    local.run(umask=0o002)
    assert writable_by_group(local.state.parent) == []
    set_up(local, 0o640)
    local.run().mentions("now closed")
    assert mode(local.state) == 0o750


@pytest.mark.parametrize(
    ("file", "folder", "state"), [(0o644, 0o755, 0o755), (0o600, 0o755, 0o700), (0o644, 0o700, 0o700)]
)
def test_the_state_is_no_more_open_than_a_parameter_file(local, file, folder, state):
    set_up(local)
    local.release()
    secrets = local.write("keys/secrets.json", '{"token": "abc"}')
    secrets.chmod(file)
    secrets.parent.chmod(folder)
    assert "closed" not in local.run("--params", secrets, umask=0o022).output
    assert mode(local.state) == state
    local.run("--set", "token=public", umask=0o022)
    assert mode(local.state) == state


@pytest.mark.parametrize(("has_other_uses", "after"), [(False, 0o755), (True, 0o1777)])
def test_no_one_can_swap_the_state_for_another(local, has_other_uses, after):
    set_up(local)
    local.release()
    home = local.root / "states"
    home.mkdir()
    home.chmod(0o777)
    if has_other_uses:
        (home / "notes").touch()
    local.run("--state-dir", home)
    assert mode(home) == after


@as_root
@pytest.mark.parametrize("planted", ["states", "states/stint"])
def test_another_users_state_folder_is_refused(local, planted):
    set_up(local)
    (local.root / "states/stint").mkdir(parents=True)
    os.chown(local.root / planted, 61001, 61001)
    local.run("--state-dir", local.root / "states", status=2).mentions(planted, "another user")


@as_root
def test_a_group_that_shares_the_workflow_shares_the_run(unprivileged):
    local = unprivileged(WORKFLOW)
    set_up(local, 0o664, 0o2775)
    local.release()
    for folder in (local.root, local.root / "home", local.root / "tmp"):
        folder.chmod(0o777)
    for path in (local.folder, local.folder / "stint.toml"):
        os.chown(path, -1, 61000)
    for user, arguments in [(61001, ["first"]), (61002, []), (61001, ["--force", "second"])]:
        local.run(*arguments, user=user, group=61000, extra_groups=[], umask=0o002)
    assert local.read("out/second.txt") == local.read("out/first.txt")


NAME = "Größe\x1b]0;title\x07\x1b[31m\x9b2J\u202e\r"


def failing_task(project):
    project.write("names.json", json.dumps([NAME]))
    project.workflow("""
        [steps.align]
        foreach = "name in read('names.json')"
        outputs = "{{ name }}.bam"
        run = "printf '%s.' {{ name }}"
    """)


def test_control_characters_are_shown_as_text(local):
    failing_task(local)
    for command in ("run", "status -v", "explain align", "plan -v"):
        shown = local.stint(*command.split(), status=(0, 1)).mentions("Größe").output
        assert not set(shown) & set("\x1b\x07\x9b\u202e"), command
    answer = local.stint("logs", "align", "--json").stdout
    assert "\x9b" not in answer
    assert json.dumps(NAME)[1:-1] in json.dumps(json.loads(answer))
    assert NAME.encode() in local.stint("logs", "align").logs[0].read_bytes()


def test_a_long_log_is_whole_and_harmless_in_json(local):
    local.write("text", "\x9bx" * 100_000)
    local.workflow('[steps.a]\nrun = "cat text"')
    local.run()
    answer = local.stint("logs", "a", "--json").stdout
    assert "\x9b" not in answer
    assert json.loads(answer)["tasks"][0]["text"] == "\x9bx" * 100_000


def test_a_value_cannot_pass_for_a_colour(local):
    failing_task(local)
    local.run(status=1)
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as terminal, open(theirs, "wb") as screen:
        local.stint("status", stdout=screen, env={"TERM": "xterm"})
        shown = b""
        while b"log:" not in shown:
            shown += terminal.read(65536)
    assert b"\x1b[31malign/" in shown
    assert rb"\x1b[31m" in shown
