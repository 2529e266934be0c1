"""`status`, `logs`, `explain` and `plan` tell the truth, and every command's JSON is as the manual says."""

import json
import os
import re
import signal

import pytest
from harness import REPOSITORY


def answer(project, *arguments, **options):
    return json.loads(project.stint(*arguments, "--json", **options).stdout)


def report_state(project):
    return re.search(r'"state":"(\w+)"', project.stint("report", "-o", "-").stdout)[1]


def test_the_state_of_a_run(local):
    local.workflow('[steps.a]\nrun = "note a; hold; test -e mended"')
    assert local.status()["state"] == "not_started"
    local.stint("status", "a", status=2).mentions("has not been run")

    run = local.start()
    local.wait_for_state("a", "running")
    assert local.status()["state"] == "running"
    run.signal(signal.SIGINT).wait(128 + signal.SIGINT)
    assert local.status()["state"] == "interrupted"

    run = local.start()
    local.wait_for_note("a", 2)
    local.stint("cancel")
    run.wait(1)
    assert local.status()["state"] == report_state(local) == "cancelled"
    local.stint("status").mentions("stint.toml: cancelled")

    local.release()
    local.run(status=1)
    assert local.status()["state"] == report_state(local) == "failed"
    local.write("mended", "")
    local.run()
    assert local.status()["state"] == "succeeded"
    local.stint("clean", "--all")
    assert local.status()["state"] == "not_started"


def test_a_controller_long_silent_on_another_host_is_not_running(local):
    local.workflow('[steps.a]\nrun = "note a; hold"')
    run = local.start()
    local.wait_for_state("a", "running")
    run.kill_group()
    link = local.state / "lock/1"
    nonce, _, *process = os.readlink(link).split(" ")
    link.unlink()
    link.symlink_to(" ".join([nonce, "login2", *process]))
    assert local.status()["controller"]["host"] == "login2"

    os.utime(local.state / "lock/1.beat", (1e9, 1e9))
    status = local.status("--watch")
    assert (status["state"], status["controller"]) == ("interrupted", None)
    local.stint("logs", "-f", "a").mentions("no controller")
    local.stint("explain", "a").mentions("no controller")


def test_watch_with_json_prints_one_object(local):
    local.workflow('[steps.a]\nrun = "hold"')
    run = local.start()
    local.wait_for_state("a", "running")
    watch = local.spawn([local.binary, "status", "--watch", "--json"])
    local.status()
    local.release()
    run.wait()
    assert json.loads(watch.wait().stdout)["state"] == "succeeded"


def test_following_misses_no_line_of_any_attempt(local):
    local.workflow("""
        [steps.a]
        retries = 2
        run = "echo began {{ task.attempt }}; hold; echo ended {{ task.attempt }}; test {{ task.attempt }} = 3"
    """)
    run = local.start()
    local.wait_for_state("a", "running")
    follow = local.spawn([local.binary, "logs", "-f", "a"])
    follow.wait_to_mention("began 1")
    local.release()
    run.wait()
    assert follow.wait().stdout == "".join(f"began {i}\nended {i}\n" for i in (1, 2, 3))

    (second,) = answer(local, "logs", "a", "--attempt", "2")["tasks"]
    assert (second["attempt"], second["text"], local.read(second["log"])) == (2, *["began 2\nended 2\n"] * 2)
    local.stint("logs", "a", "--attempt", "4", status=2).mentions("3 attempts")
    local.stint("logs", "a", "--attempt", "1.5", status=2).mentions("whole number")
    local.stint("logs", "a", "--follow", "--json", status=2).mentions("does not go with")


def test_dash_f_follows_only_after_the_logs_command(local):
    local.workflow('[steps.logs]\nrun = "echo mine"')
    local.workflow('[steps.logs]\nrun = "echo other"', "other.toml")
    local.write("logs", "a file named like the step")
    local.run("logs", "-f", "stint.toml")
    local.run("-f", "other.toml")
    printed = {
        "logs -f logs -C .": "mine\n",
        "logs logs -f": "mine\n",
        "logs logs -f other.toml": "other\n",
        "logs -f other.toml -f logs": "other\n",
        "logs -f logs -f other.toml": "other\n",
        "-f other.toml logs -f logs": "other\n",
    }
    assert {line: local.stint(*line.split()).stdout for line in printed} == printed


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--json status", "stint status --json"),
        ("clean --all=false", "all"),
        ("status -f .", "-C DIR"),
        ("config -f typo.toml", "no workflow file"),
        ("clean -f typo.toml", "no workflow file"),
    ],
)
def test_a_mistaken_command_line_is_refused(local, line, words):
    local.workflow('[steps.a]\nrun = "true"')
    local.stint(*line.split(), status=2).mentions(words)


def test_help_is_also_a_command(local):
    assert local.stint("help", "run").stdout == local.stint("run", "--help").stdout


def test_the_advice_to_resume_keeps_the_settings_and_tasks(local):
    local.workflow('[steps.a]\nrun = "false"\n[steps.b]\nrun = "true"')
    run = local.run("a", "--executor", "local", "--force", "a", status=1)
    run.mentions("`stint run --executor=local a`")


@pytest.mark.parametrize("loop", ["", 'foreach = "i in first.value"'], ids=["a task", "a loop"])
def test_running_some_tasks_leaves_a_run_unfinished_with_its_parameters(local, loop):
    local.workflow(f"""
        [params]
        size = "small"

        [steps.first]
        run = "test -e mended; echo [1] > {{{{ task.result }}}}"

        [steps.second]
        after = "first"
        {loop}
        run = "note {{{{ params.size }}}}"
    """)
    local.run("--set", "size=large", status=1)
    local.write("mended", "")
    local.run("first")
    assert local.status()["state"] == "interrupted"
    assert local.rerun() == ["large"]
    local.stint("explain", "second").mentions("would run it again", "note large")


def test_clean_keeps_the_finished_tasks_of_a_loop_that_is_not_known(local):
    local.workflow("""
        [steps.scan]
        run = "test ! -e broken; echo [1,2] > {{ task.result }}"

        [steps.work]
        foreach = "i in scan.value"
        run = "note {{ i }}"
    """)
    local.run()
    local.write("broken", "")
    local.run("--force", "scan", status=1)
    local.stint("clean").mentions("unfinished")
    (local.folder / "broken").unlink()
    assert local.rerun("--force", "scan") == []
    local.stint("clean")
    assert local.outcomes("scan") == ["ok"]


def test_explain_and_status_name_the_limits_that_hold_a_task_back(local):
    local.workflow("""
        [limits]
        licence = 3
        disk = 5

        [steps.work]
        foreach = "i in range(2)"
        max_parallel = 1
        uses = { licence = 1 }
        run = "hold"

        [steps.other]
        uses = { disk = 1 }
        run = "true"
    """)
    run = local.start()
    local.wait_for_state("work/0", "running")
    local.stint("limit", "licence", "1")
    local.wait_until(lambda: "`licence` is 1" in local.stint("status").stdout)
    explained = local.stint("explain", "work/1").mentions("`max_parallel of work` is 1", "`licence` is 1")
    assert "disk" not in explained.output
    local.release()
    run.wait()


def test_the_command_that_repeats_a_task_works_after_clean(local):
    local.workflow("""
        [steps.a]
        outputs = "out/a"
        run = 'echo made > "$TMPDIR/a"; cp "$TMPDIR/a" {{ outputs }}; echo 1 > {{ task.result }}'
    """)
    local.run()
    local.stint("clean")
    (local.folder / "out/a").unlink()
    (task,) = answer(local, "explain", "a")["tasks"]
    local.spawn(["env", "-u", "TMPDIR", "bash", "-c", 'mktemp() { echo "$PWD"; }; ' + task["command"]]).wait()
    assert local.read("out/a") == "made\n"


def test_plan_exits_as_the_run_would(local):
    local.workflow('[steps.a]\noutputs = "mine"\nrun = "touch mine"')
    local.stint("plan")
    local.write("mine", "")
    local.stint("plan", status=1).mentions("cannot run", "--accept a")
    local.run("-n", status=1)
    (task,) = answer(local, "plan", "--accept", "a")["tasks"]
    assert (task["forecast"], task["sbatch"]) == ("accepted", None)
    local.edit("run =", "max_failures = 1\nrun =")
    local.stint("plan").mentions("cannot run")
    local.run()


def test_plan_knows_a_failed_task_from_a_new_one(local):
    local.workflow('[steps.a]\nrun = "false"')
    local.run(status=1)
    local.stint("plan").mentions("its last attempt failed")


def test_check_gives_json_whatever_it_finds(local):
    (error,) = answer(local, "check", status=2)["errors"]
    assert error["line"] is None and "no workflow file" in error["message"]
    local.workflow('[steps.a]\nforeach = "file in glob(\'none.*\')"\nrun = "true"')
    (warning,) = answer(local, "check")["warnings"]
    assert warning["line"] == 2
    assert local.run("-q").output == ""


def field_names(value):
    if isinstance(value, list):
        return {name for item in value for name in field_names(item)}
    return set(value) | field_names(list(value.values())) if isinstance(value, dict) else set()


def test_the_manual_has_every_json_field(local):
    local.workflow("""
        [steps.a]
        run = "echo [1] > {{ task.result }}"

        [steps.b]
        foreach = ["i in a.value", "file in glob('none.*')"]
        run = "true"

        [steps.c]
        foreach = "file in glob('none.*')"
        run = "true"
    """)
    local.write("trace.csv", "step,input_bytes,peak_rss_bytes,runtime_s,requested_bytes\na,1,1,1,1\n")
    answers = [answer(local, "plan"), answer(local, "check")]
    local.run()
    lines = ["status", "explain a", "logs a", "offers", "doctor", "replay trace.csv"]
    answers += [answer(local, *line.split()) for line in lines] + list(answer(local, "config").values())
    manual = (REPOSITORY / "docs/json.md").read_text()
    assert field_names(answers) - set(re.findall(r"`(\w+)`", manual)) == set()


def test_logs_says_when_the_output_is_an_earlier_runs(local):
    local.workflow('[params]\nx = {a = 1}\n[steps.show]\nrun = "echo got {{ params.x.a }}"')
    local.run()
    assert local.stint("logs", "show").output == "got 1\n"
    local.edit("x.a }}", "x[task.id] }}")
    local.run(status=1)
    for flags in ([], ["--follow"]):
        assert local.stint("logs", "show", *flags).mentions("earlier run", "no field `show`").stdout == "got 1\n"

    local.edit("{{ params.x[task.id] }}", "2; false")
    local.run(status=1)
    assert local.stint("logs", "show").output == "got 2\n"


def test_failures_are_grouped_by_what_went_wrong_and_not_by_their_last_line_or_file(local):
    local.workflow("""
        [steps.r]
        foreach = ["why in ['disk', 'licence'] by len(why)", "file in ['liver.fq', 'brain.fq'] by file[0]"]
        run = "echo Error: no {{ why }} for {{ file }}; echo Execution halted; false"
    """)
    assert local.run(status=1).output.count("2 tasks failed alike") == 2
