"""A parameter or variable that would have no effect stops the run, and a spare key in a file does not."""

import json

import pytest

WORKFLOW = '''
    [params]
    depth = 1
    spare = 0
    max_length = 9
    filter = { quality = 10 }
    model = { rate = 1, beta1 = 2 }
    samples = [{ name = "demo" }]

    [steps.use]
    run = """
    note {{ params.depth }} {{ params.filter['quality'] }} {{ params.samples.name }} {{ params.Seed ?? 0 }}
    : {{ params.max_length }} {{ json_file(params.model) }}
    """
'''


@pytest.mark.parametrize(
    ("setting", "hint"),
    [
        ("dept=2", "`depth`"),
        ("Depth=2", "`depth`"),
        ("quality=2", "`filter`"),
        ("spare=2", "does not use"),
        ("filter.qaulity=2", "`quality`"),
        ("filter.other=2", "`quality`"),
        ("model.rat=2", "`rate`"),
    ],
)
def test_a_setting_that_has_no_effect_is_refused(local, setting, hint):
    local.workflow(WORKFLOW)
    local.run("--set", setting, status=2).mentions(f"`{setting.split('=')[0]}`", hint)
    assert local.notes() == []


def test_a_setting_counts_however_the_workflow_reaches_it(local):
    local.workflow(WORKFLOW)
    settings = ["filter.quality=30", "samples.0.name=real", "seed=7", "model.beta2=1", "model.dropout=1"]
    assert "warning" not in local.run(*(f"--set={setting}" for setting in settings)).output
    assert local.notes() == ["1 30 real 7"]


@pytest.mark.parametrize(
    ("content", "word"),
    [
        ({"dpeth": 2, "seed": 1}, "`dpeth`"),
        ({"max-length": 2, "seed": 1}, "`max_length`"),
        ({"filter": {"qualtiy": 2}}, "`filter.qualtiy`"),
        ({"config": {"depth": 2}}, "uses nothing"),
        (["a", "b"], "`params.study`"),
    ],
)
def test_a_misspelt_key_or_an_unused_file_is_refused(local, content, word):
    local.workflow(WORKFLOW)
    local.write("study.json", json.dumps(content))
    local.run("--params", "study.json", status=2).mentions("study.json", word)
    assert local.notes() == []


def test_spare_keys_in_a_file_are_fine(local):
    local.workflow(WORKFLOW)
    spare = {"author": "me", "min_length": 1, "depths": [1], "samples2": [], "filter": {"quality": 5, "note": ""}}
    local.write("study.json", json.dumps({"depth": 2, **spare}))
    assert "warning" not in local.run("--params", "study.json").output
    assert local.notes() == ["2 5 demo 0"]


def test_only_a_misspelling_is_refused_where_params_is_used_whole(local):
    local.workflow('[params]\ndepth = 1\n[steps.use]\nrun = ": {{ json_file(params) }}"\n')
    local.stint("check", "--set", "anything=1")
    local.stint("check", "--set", "dpeth=1", status=2).mentions("`depth`", "declare it")


def test_a_misspelt_variable_is_refused(local):
    local.workflow('[steps.use]\nrun = "true"\n')
    for name, meant in [("STINT_FAILFAST", "STINT_FAIL_FAST"), ("STINT_JOB", "STINT_JOBS")]:
        local.run(env={name: 1}, status=2).mentions(f"`{name}`", meant)
    assert "warning" not in local.run(env={"STINT_FAILFAST": "", "STINT_MY_OWN": 1, "STINT_JOB_ID": 1}).output
