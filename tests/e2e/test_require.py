"""`[require]`, and a step's `require`."""

import pytest


@pytest.mark.parametrize(
    ("condition", "values"),
    [
        ("len(unique(sheet.id)) == len(sheet)", "(`len(unique(sheet.id))` is 2, and `len(sheet)` is 3)"),
        ("len(sheet) > 0 and params.depth >= 30", "(`params.depth` is 12)"),
        ("params.depth < 0 and params.absent > 1", "(`params.depth` is 12)"),
        ("not (params.depth == 12 or params.absent)", "(`params.depth` is 12)"),
        ("exists(params.genome)", '(`params.genome` is "hg.fa")'),
        ("all(n != 'a' for n in sheet.id)", '(it is false where `n` is "a", and for 1 more)'),
    ],
)
def test_a_false_requirement_stops_the_run_with_its_values(local, condition, values):
    local.write("sheet.csv", "id,n\na,1\nb,2\na,3\n")
    local.workflow(f"""
        [require]
        "The sheet is sound" = "{condition}"
        [params]
        depth = 12
        genome = "hg.fa"
        [let]
        sheet = "read('sheet.csv')"
        [steps.a]
        foreach = "row in sheet"
        run = "note ran"
    """)
    for command in ("run", "plan", "check"):
        local.stint(command, status=2).mentions("stint.toml:2:25", f"requirement not met: The sheet is sound {values}")
    assert local.notes() == []


@pytest.mark.parametrize(
    ("condition", "said"),
    [("a.n > 1", "cannot use step `a`"), ("cluster.max_cpus > 1", "before the run"), ("params.x", "no field `x`")],
)
def test_a_requirement_that_cannot_be_known_is_a_mistake(local, condition, said):
    local.workflow(f'[require]\nok = "{condition}"\n[steps.a]\nrun = "note ran"')
    local.run(status=2).mentions("stint.toml:2", said)


def test_a_gate_fails_with_its_sentence_and_holds_back_what_follows(local):
    local.workflow("""
        [params]
        least = 30
        [steps.call]
        foreach = "depth in [10, 15]"
        run = "note call"
        [steps.gate]
        require = { "The calls are deep enough" = "mean(call.depth) >= params.least" }
        [steps.publish]
        after = "gate"
        run = "note publish"
    """)
    cause = "The calls are deep enough (`mean(call.depth)` is 12.5, and `params.least` is 30)"
    local.run("--junit", "results.xml", status=1).mentions(cause, "stint.toml:7")
    assert cause in local.tasks()["gate"]["reason"]
    assert "The calls are deep enough" in local.read("results.xml")
    assert local.new_notes() == ["call", "call"]
    assert local.rerun("--set", "least=12") == ["publish"]
    assert local.rerun("--set", "least=11") == []


def test_a_requirement_guards_the_script_and_counts_toward_max_failures(local):
    local.workflow("""
        [steps.a]
        foreach = "n in [0, 2]"
        require = { "There are reads" = "n > 0" }
        max_failures = 1
        run = "note {{ 4 / n }}"
    """)
    local.run().mentions("There are reads (`n` is 0)")
    assert local.notes() == ["2"]


def test_a_later_tasks_requirement_is_told_as_soon_as_it_is_known(local):
    local.workflow("""
        [steps.first]
        run = "true"
        [steps.later]
        after = "first"
        foreach = "n in [0, 2]"
        require = { "There are reads" = "n > 0" }
        run = "true"
    """)
    local.stint("check", status=2).mentions("There are reads (`n` is 0)", "later/0")
    local.stint("plan", status=1).mentions("There are reads")
    local.run(status=1).mentions("`later/0` will fail on this when its turn comes")


def test_a_parts_requirement_waits_for_the_step_that_it_is_given(local):
    local.write("part.toml", '[require]\n"Rows are given" = "params.rows > 0"\n[steps.a]\nrun = "note ran"')
    local.workflow("""
        [steps.count]
        run = "echo rows={{ params.n }} > {{ task.result }}"
        [use.p]
        from = "part.toml"
        params = { rows = "count.rows" }
    """)
    local.run("--set", "n=0", status=1).mentions("Rows are given (`count.rows` is 0)", "in part `p`")
    assert local.notes() == []
    assert local.rerun("--set", "n=1") == ["ran"]
