"""A mistake is refused early, with its place and its cause, and costs no finished work."""

import re

import pytest

GOOD_STEP = '[steps.good]\nrun = "note ran"\n'

# The text after GOOD_STEP, the lines that may be blamed, and what the message must name.
MISTAKES = {
    "misspelt key": ('[steps.a]\nrun = "true"\nmax_paralel = 2', [5], ["max_paralel", "max_parallel"]),
    "unknown step": ('[steps.a]\nrun = "true"\nafter = "godo"', [5], ["godo", "good"]),
    "unknown name": ('[steps.a]\nrun = "echo {{ goood.x }}"', [4], ["goood"]),
    "cycle": ('[steps.hen]\nrun = "echo {{ egg.x }}"\n[steps.egg]\nrun = "echo {{ hen.x }}"', [3, 4, 5, 6], ["cycle"]),
    "mixed units": ('[steps.a]\nrun = "true"\nmem = "4G + 2h"', [5], ["4G + 2h"]),
    "no unit": ('[steps.a]\nrun = "true"\nmem = "3 * 4000"', [5], ["unit"]),
    "bad interval": ('[slurm]\nqueue_check_interval = "soon"', [4], ["queue_check_interval", "soon"]),
    "key in the wrong table": ("[slurm]\nmem = 4", [4], ["mem", "[defaults]"]),
    "typed GPUs": ('[steps.a]\nrun = "true"\ngpus = "a100:2"', [5], ["gpu_type"]),
    "Snakemake's name": ('[steps.a]\nrun = "echo {{ threads }}"', [4], ["task.cpus"]),
    "unused pool": ("[limits]\nlicense = 2", [4], ["license"]),
    "second parse": ('[params]\nx = "a"\n[steps.a]\nrun = "eval {{ params.x }}"', [6], ["eval"]),
}


@pytest.mark.parametrize("mistake", MISTAKES)
@pytest.mark.parametrize("command", ["check", "run"])
def test_a_mistake_in_the_workflow_is_shown_in_place(local, command, mistake):
    text, lines, words = MISTAKES[mistake]
    local.workflow(GOOD_STEP + text + "\n")
    refusal = local.stint(command, status=2).mentions("hint", *words)
    line = int(re.search(r"stint\.toml:(\d+):\d+", refusal.output)[1])
    assert line in lines
    refusal.mentions(local.read("stint.toml").splitlines()[line - 1])
    assert local.notes() == []


def test_check_reports_every_mistake_at_once(local):
    local.workflow('[steps.a]\nrun = "true"\nmemm = 1\n[steps.b]\nrun = "true"\ncpuss = 1\n')
    local.stint("check", status=2).mentions("memm", "cpuss")


def test_check_passes_a_good_workflow_without_running_it(local):
    local.workflow(GOOD_STEP)
    local.stint("check")
    assert local.notes() == []


def test_check_warns_of_loops_that_share_no_variable(local):
    local.workflow("""
        [steps.first]
        foreach = "sample in [1, 2]"
        run = "echo 1 > {{ task.result }}"

        [steps.second]
        foreach = "smaple in [1, 2]"
        run = "echo {{ first.value }}"
    """)
    local.stint("check").mentions("warning", "first", "second")


def test_a_broken_name_is_one_mistake_however_often_it_is_used(local):
    local.workflow('[steps.a]\nforeach = "x in [1,"\nlet.y = "1 +"\nrun = "echo {{ x }} {{ y }} {{ x }}"')
    assert local.stint("check", status=2).output.count("error:") == 2


def test_check_warns_of_what_would_quietly_do_nothing(local):
    local.workflow("""
        [params]
        depth = 1
        model = { rate = 1 }

        [steps.a]
        foreach = "sample in [1]"
        outputs = "{sample}.txt"
        run = "echo {{ params.depth }} {{ params.model.rate }} ${sample}"
    """)
    assert local.stint("check").mentions("single braces", "{{ sample }}").output.count("warning:") == 1
    local.stint("check", "--set", "model.rat=2").mentions("`model.rat`", "did you mean `rate`")
    local.write("p.json", '{"dept": 2}')
    local.stint("check", "--params", "p.json").mentions("`dept`", "did you mean `depth`")
    local.write("mine.toml", "[limits]\njob = 2")
    local.stint("check", "--config", "mine.toml").mentions("mine.toml:2", "did you mean `jobs`")


def test_nothing_is_submitted_for_a_workflow_with_a_mistake(slurm):
    slurm.workflow(GOOD_STEP + MISTAKES["mixed units"][0])
    slurm.run(status=2)
    slurm.workflow(GOOD_STEP)
    slurm.run(status=2, env={"SLURM_QUEUE_CHECK_INTERVAL": "soon"}).mentions("SLURM_QUEUE_CHECK_INTERVAL", "soon")
    assert slurm.calls("sbatch") == []


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        (["frobnicate"], "frobnicate"),
        (["run", "--no-such-flag"], "--no-such-flag"),
        (["run", "--executor", "cloud"], "cloud"),
        (["run", "--queue-check-interval=-3"], "-3"),
        (["run", "--set", "nonsense"], "nonsense"),
        (["run", "--params", "absent.json"], "absent.json"),
        (["run", "-f", "absent.toml"], "absent.toml"),
        (["run", "godo"], "godo"),
    ],
)
def test_bad_usage_exits_2_and_names_the_word(local, arguments, word):
    local.workflow(GOOD_STEP)
    local.stint(*arguments, status=2).mentions(word)
    assert local.notes() == []


READS_A_RESULT = """
    [steps.measure]
    run = "note measure; [ ! -e next.json ] || cp next.json {{ task.result }}"

    [steps.use]
    mem = "measure.width * 1M"
    run = "note use"

    [steps.bystander]
    after = "measure"
    run = "note bystander"
"""


@pytest.mark.parametrize("content", [None, "", '{"width": 90'], ids=["missing", "empty", "malformed"])
def test_an_unreadable_result_fails_its_reader_and_is_remade(local, content):
    local.workflow(READS_A_RESULT)
    if content is not None:
        local.write("next.json", content)
    local.run(status=1).mentions("use", "measure", "result")
    assert local.states() == {"measure": "done", "use": "failed", "bystander": "done"}

    local.write("next.json", '{"width": 90}')
    assert {"measure", "use"} <= set(local.rerun())


@pytest.mark.parametrize(
    ("content", "value"),
    [
        ('{"height": 90}', "height"),
        ('{"width": 0}', "0"),
        ('{"width": -17}', "-17"),
        ('{"width": NaN}', "nan"),
        ('{"width": "broad"}', "broad"),
    ],
    ids=["missing field", "zero", "negative", "NaN", "text"],
)
def test_a_bad_value_fails_the_task_that_needs_it_and_no_other(local, content, value):
    local.workflow(READS_A_RESULT)
    local.edit("[steps.measure]", '[steps.measure]\nresult = "size.json"')
    local.write("next.json", content)
    local.run(status=1).mentions("use", "size.json", "width", value)
    assert local.states() == {"measure": "done", "use": "failed", "bystander": "done"}

    local.edit("measure.width * 1M", "100M")
    assert local.rerun() == ["use"]


TOO_MUCH = {
    "range": '[steps.a]\nforeach = "i in range(1e12)"\nrun = "true"',
    "tasks": '[steps.a]\nforeach = ["i in range(100000)", "j in range(100000)"]\nrun = "true"',
    "expression depth": '[steps.a]\nrun = "true"\ncpus = "' + "(" * 50_000 + "1" + ")" * 50_000 + '"',
    "workflow depth": "[params]\nx = " + "[" * 50_000 + "]" * 50_000,
    "result depth": """
        [steps.a]
        run = '''python3 -c 'print("[" * 50000 + "]" * 50000)' > {{ task.result }}'''
        [steps.b]
        run = "echo {{ len(a.value) }}"
    """,
    "result size": """
        [steps.a]
        run = "truncate -s 20G {{ task.result }}"
        [steps.b]
        run = "echo {{ a.value }}"
    """,
}


@pytest.mark.parametrize("what", TOO_MUCH)
def test_input_past_a_limit_is_refused(local, what):
    local.workflow(TOO_MUCH[what])
    refusal = local.run(status=(1, 2))
    assert re.search("limit|at most|more than|too (many|large|deep|long)|maximum", refusal.output), refusal.describe()


def test_a_huge_workflow_file_is_refused(local):
    with local.write("stint.toml", GOOD_STEP).open("ab") as file:
        file.truncate(20 << 30)
    local.stint("check", status=2).mentions("stint.toml")
