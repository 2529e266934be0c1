"""A mistake is refused early, with its place and its cause, and costs no finished work."""

import json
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


def test_a_broken_name_is_one_mistake_however_often_it_is_used(local):
    local.workflow('[steps.a]\nforeach = "x in [1,"\nlet.y = "1 +"\nrun = "echo {{ x }} {{ y }} {{ x }}"')
    assert local.stint("check", status=2).output.count("error:") == 2


def test_check_warns_of_a_limit_that_would_quietly_do_nothing(local):
    local.workflow(GOOD_STEP)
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


def test_a_column_of_yes_and_no_picks_the_rows_and_na_is_neither(local):
    local.write("sheet.csv", "id,use\na,Y\nb,N\nc,FALSCH\nd,NA\n")
    local.workflow("""
        [steps.each]
        foreach = "row in read('sheet.csv')"
        when = "row.use"
        run = "true"
    """)
    local.run(status=1).mentions('"NA" is neither true nor false')
    assert local.states() == {"each/a": "done", "each/b": "skipped", "each/c": "skipped", "each/d": "failed"}


@pytest.mark.parametrize("diverged", ['{"loss": NaN}', "loss=nan"])
@pytest.mark.parametrize("best", ["sorted(train, 'loss')[0].loss", "min(train.loss)", "min([t.loss for t in train])"])
def test_a_nan_is_traced_to_its_task(local, best, diverged):
    for seed, result in enumerate(["loss=10", "loss=9", "loss=11", "loss=12", diverged]):
        local.write(f"given{seed}", result)
    local.workflow("""
        [steps.train]
        foreach = "seed in range(5)"
        run = "cp given{{ seed }} {{ task.result }}"

        [steps.pick]
        run = "note {{ BEST }}"
    """)
    local.edit("BEST", best)
    local.run(status=1).mentions("cannot compare", "isfinite")
    pick = local.tasks()["pick"]
    assert re.findall(r"the result of `(.*?)`", pick["detail"]) == ["train/4"]
    assert pick["reason"].endswith("item 5 of the list" if " for " in best else "the `loss` of `train/4`")

    local.edit(best, "min([t.loss for t in train if isfinite(t.loss)])")
    assert local.rerun() == ["9"]


WAITS_WITH_A_MISTAKE = """
    [params]
    ops = [{ name = "blur", gpu = false }, { name = "crop" }]

    [steps.prepare]
    run = "echo 1 > made"

    [steps.apply]
    foreach = "op in params.ops"
    after = "prepare"
    gpus = "1 if op.gpu else 0"
    run = "true"

    [steps.last]
    after = "apply"
    run = "true"
"""


def test_plan_and_run_foresee_a_mistake_in_a_task_that_waits(local):
    local.workflow(WAITS_WITH_A_MISTAKE)
    plan = json.loads(local.stint("plan", "--json", status=1).stdout)
    assert [task["id"] for task in plan["tasks"] if task["forecast"] == "will_fail"] == ["apply/crop", "last"]
    local.stint("plan", status=1).mentions("no field `gpu`", "`??`")
    local.run(status=1).mentions("warning", "`apply/crop` will fail")


def test_a_file_that_is_still_to_be_made_is_no_mistake_ahead(local):
    local.workflow("""
        [steps.prepare]
        run = "echo 1 > made; echo 2 > {{ task.result }}"

        [steps.use]
        cpus = "read('made')"
        run = "echo {{ prepare.value }}"
    """)
    local.stint("plan").mentions("2 to run")
    assert "warning" not in local.run().output


@pytest.mark.parametrize(
    ("arguments", "counterpart"),
    [
        ("run -j 4", "--jobs N"),
        ("-j4", "--jobs N"),
        ("run --cores 4", "--cpus N"),
        ("run -k", "--fail-fast"),
        ("run --keep-going", "--fail-fast"),
        ("run --forceall", "--force STEP"),
        ("--unlock", "dead controller"),
        ("run -resume", "always resumes"),
        ("run -params-file p.json", "--params FILE"),
        ("run --config depth=3", "--set depth=3"),
    ],
)
def test_a_flag_of_another_tool_is_told_its_counterpart(local, arguments, counterpart):
    local.workflow(GOOD_STEP)
    local.stint(*arguments.split(), status=2).mentions(counterpart)


def test_what_is_no_task_gets_a_hint_and_starts_no_run(local):
    local.workflow("""
        [steps.call]
        foreach = ["sample in ['S1']", "chrom in ['chr1']"]
        outputs = { vcf = "call/{{ sample }}.vcf" }
        run = "touch {{ outputs.vcf }}"

        [steps.joint]
        when = "len(call) > 0"
        outputs = "all.vcf"
        run = "cat {{ call.vcf }} > {{ outputs }}"
    """)
    hints = {
        "jiont": "did you mean `joint`",
        "call/S1.vcf": "is made by `call/S1/chr1`",
        "./all.vcf": "is made by `joint`",
        "call/*/chr1": "such as `call`, selects",
    }
    for typed, hint in hints.items():
        assert local.run(typed, status=2).mentions(hint).stdout == ""
    assert "running stint.toml" in local.run("joint").stdout.splitlines()[0]
    for typed, hint in hints.items():
        local.stint("explain", typed, status=2).mentions(hint)
