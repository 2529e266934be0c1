"""`[use.NAME]`, `here()`, `--workdir` and `params_file`."""

import json
import shutil
import subprocess

import pytest

SHOUT = """
    [params]
    ending = "!"

    [let]
    folder = "'out/' + params.label"

    [steps.shout]
    foreach = "name in params.names"
    outputs = { text = "{{ folder }}/{{ name }}" }
    run = "note {{ task.id }}; echo {{ upper(name) }}{{ params.ending }} > {{ outputs.text }}"

    [steps.all]
    outputs = { text = "{{ folder }}.txt" }
    run = "note {{ task.id }}; cat {{ shout.text }} > {{ outputs.text }}"
"""


@pytest.fixture
def two_parts(local):
    local.workflow(SHOUT, "lib/shout.toml")
    local.workflow("""
        [params]
        names = ["a", "b"]

        [use.loud]
        from = "lib/shout.toml"
        params = { label = "'loud'", names = "params.names" }

        [use.loudest]
        from = "lib/shout.toml"
        params = { label = "'loudest'", names = ["c"], ending = "'!!'" }

        [steps.both]
        outputs = "{{ loud.folder }}-both"
        run = "note both; cat {{ loud.shout[name = 'b'].text }} {{ loudest.all.text }} > {{ outputs }}"
    """)
    return local


def test_one_file_serves_as_two_parts(two_parts):
    two_parts.assert_runs_once()
    assert two_parts.read("out/loud-both") == "B!\nC!!\n"
    assert two_parts.rerun("--set", 'names=["a", "b", "d"]') == ["loud.all", "loud.shout/d"]


def test_a_parts_name_selects_its_tasks_and_no_others(two_parts):
    own = ["loud.all", "loud.shout/a", "loud.shout/b"]
    assert sorted(task["id"] for task in json.loads(two_parts.stint("plan", "--json", "loud").stdout)["tasks"]) == own
    assert two_parts.rerun("loud") == own
    two_parts.run()
    assert sorted(two_parts.tasks("loud")) == own
    assert two_parts.rerun("--force", "loud") == ["both", *own]
    two_parts.run("lou", status=2).mentions("there is no step `lou`")


def test_a_dot_in_a_label_is_no_part(local):
    local.workflow("""
        [steps.a]
        foreach = "f in ['x', 'x.fq']"
        run = "note {{ f }}"
    """)
    local.run()
    assert list(local.tasks("a/x")) == ["a/x"]
    assert local.rerun("--force", "a/x") == ["x"]


def test_graph_report_and_completion_know_of_parts(two_parts):
    dot = two_parts.stint("graph").stdout
    inside = dot.split('subgraph "cluster_loud"')[1].split("}")[0]
    assert ('"loud.shout"' in inside, '"loudest.shout"' in inside) == (True, False)
    assert '"loudest.all" -> "both"' in dot
    offered = [line.split("\t")[0] for line in two_parts.stint("__complete", "run", "loud").stdout.splitlines()[1:]]
    assert offered == ["loud", "loudest", "loud.shout", "loud.all", "loudest.shout", "loudest.all"]
    two_parts.run()
    two_parts.stint("report", "-o", "report.html")
    assert "loudest.shout" in two_parts.read("report.html")


def test_tasks_wait_only_for_what_they_name(local):
    local.workflow(
        """
        [steps.early]
        run = "note early"

        [steps.each]
        foreach = "s in ['quick', 'slow']"
        run = "note {{ params.said }} {{ [x + params.prefixed[0] for x in ['>']] }}"

        [steps.picked]
        after = "params.step[s = 'quick']"
        run = "note picked {{ params.step[s = 'quick'].word }}"
        """,
        "inner.toml",
    )
    local.workflow(
        """
        [use.inner]
        from = "inner.toml"
        params = { said = "params.step.word", step = "params.step", prefixed = "[s + params.step.word for s in ['+']]" }
        """,
        "outer.toml",
    )
    local.workflow("""
        [steps.make]
        foreach = "s in ['quick', 'slow']"
        run = "echo word=w{{ s }} > {{ task.result }}"
        after = "gate[s = s]"

        [steps.gate]
        foreach = "s in ['slow']"
        run = "test -e open"

        [use.outer]
        from = "outer.toml"
        params = { step = "make" }
    """)
    local.run(status=1)
    assert local.new_notes() == ["early", "picked wquick", "wquick >+wquick"]
    local.write("open", "")
    assert local.rerun() == ["wslow >+wslow"]
    assert "outer.inner.each/slow" in local.tasks("outer.inner")


def test_a_name_means_what_it_does_in_its_own_file(local):
    local.workflow(
        """
        [let]
        word = "'inner'"

        [defaults]
        env = { B = "{{ word }}" }

        [steps.show]
        foreach = "make in [1]"
        run = "note {{ word }} {{ params.given }} {{ params.absent ?? 'none' }} {{ keys(params) }} $A $B"
        """,
        "part.toml",
    )
    local.workflow("""
        [let]
        word = "'outer'"

        [defaults]
        env = { A = "{{ word }}", B = "{{ word }}" }
        when = false

        [steps.make]
        when = true
        let = { n = 7 }

        [use.p]
        from = "part.toml"
        params = { given = "word + str(make.n)" }
    """)
    assert local.rerun() == ["inner outer7 none given outer inner"]


def test_a_part_brings_its_pools_and_workers(local):
    local.workflow(
        """
        [limits]
        licence = 1
        [workers.few]
        max = 1
        [steps.a]
        uses = { licence = 2 }
        workers = "few"
        run = "true"
        """,
        "part/stint.toml",
    )
    local.workflow('[use.p]\nfrom = "part"\n')
    local.stint("check", status=2).mentions("licence")
    local.workflow('[limits]\nlicence = 2\n[use.p]\nfrom = "part"\n')
    local.stint("check")


def test_a_pool_of_two_parts_has_the_smaller_size(local):
    for name, size in (("wide", 2), ("narrow", 1)):
        local.workflow(f'[limits]\ndb = {size}\n[steps.a]\nuses = {{ db = {size} }}\nrun = "true"', f"{name}.toml")
    local.workflow('[use.wide]\nfrom = "wide.toml"\n[use.narrow]\nfrom = "narrow.toml"')
    local.stint("check", status=2).mentions("wide.toml", "db")


def test_a_parameter_can_have_a_part_learn(local):
    local.workflow('[params]\nmem = "1G"\n[steps.a]\nmem = "params.mem"\nrun = "true"', "part.toml")
    local.workflow('[use.p]\nfrom = "part.toml"\nparams = { mem = "learn(200M)" }')
    local.run()
    local.stint("explain", "p.a").mentions("200M is the guess")


def test_a_loop_over_the_same_rows_under_another_name_and_label_is_refused(local):
    local.workflow(
        '[steps.a]\nforeach = "row in params.rows by row.sample"\nlet = { n = "row.sample" }\nrun = "true"', "part.toml"
    )
    local.workflow("""
        [let]
        rows = [{ sample = "x" }, { sample = "y" }]
        [use.p]
        from = "part.toml"
        params = { rows = "rows" }
        [steps.b]
        foreach = "s in rows"
        run = "note {{ p.a.n }}"
    """)
    local.stint("check", status=2).mentions("loop over the same values", "p.a[row = s]")
    local.edit("p.a.n", "p.a[row = s].n")
    assert local.rerun() == ["x", "y"]


STEP = '[steps.a]\nrun = "note ran"\n'
SHOW = '[steps.a]\nrun = "note {{ params.x }}"\n'
USE = '[use.p]\nfrom = "part.toml"\n'


@pytest.mark.parametrize(
    ("top", "part", "said"),
    [
        ('[use.p]\nfrom = "gone.toml"', "", ["stint.toml:2:8", "no workflow file `gone.toml`"]),
        ('[use.p]\nfrom = "/dev/zero"', "", ["stint.toml:2:8", "no workflow file"]),
        ("[use.p]", "", ["stint.toml:1:6", "names no workflow file"]),
        ('[use.p]\nfrom = "{{ params.x }}"', "", ["stint.toml:2:8", "plain path"]),
        (USE + "parms = {}", STEP, ["stint.toml:3:1", "did you mean `params`"]),
        (USE, '[use.q]\nfrom = "./stint.toml"', ["part.toml:2:8", "stint.toml -> part.toml -> stint.toml"]),
        (USE, "[steps.a\n", ["part.toml:1", "in part `p`, used at stint.toml:2:8"]),
        (USE, STEP + "[slurm]\nfiel_wait = 1", ["part.toml:4:1", "file_wait"]),
        (USE + "params = { dpeth = 1 }", "[params]\ndepth = 2\n" + STEP, ["stint.toml:3:12", "did you mean `depth`"]),
        (USE, '[steps.a]\nrun = "note {{ params.x }}"', ["part.toml:2", "given no parameter `x`", "in part `p`"]),
        ("[let]\nx = 1\n" + USE, '[steps.a]\nrun = "note {{ x }}"', ["part.toml:2", "sees only its parameters"]),
        (USE + '[steps.b]\nafter = "p"', STEP, ["stint.toml:4", "whole part", "p.a"]),
        (USE + '[steps.b]\nrun = "note {{ p.aa }}"', STEP, ["no step `p.aa`", "did you mean `p.a`"]),
        (USE + '[steps.b]\nafter = "p.a.x"', STEP, ["stint.toml:4", "no step `p.a.x`"]),
        (USE + "params = { x = 1 }", STEP + 'after = "params.x"', ["part.toml:3", "must stand for a step"]),
        (USE + 'params = { x = "2024-11-12" }', SHOW, ["stint.toml:3", "as a difference"]),
        (USE + 'params = { x = ["{{ 1 }}"] }', SHOW, ["stint.toml:3", "`{{ 1 }}` would be passed as text"]),
        (USE + 'params = { x = { y = "b.n" } }\n[steps.b]\nlet = { n = 1 }', SHOW, ["`b.n` would be passed as text"]),
        (USE + 'params = { x = ["params.n"] }\n[params]\nn = 1', SHOW, ["`params.n` would be passed as text"]),
        (USE + "[steps.p]", STEP, ["cannot name a part"]),
        (USE + 'params = { x = "p.a.n" }', '[steps.a]\nrun = "note {{ params.x }}"', ["cycle: p.a -> p.a"]),
        (USE + USE.replace("use.p", "use.q"), STEP + 'outputs = "same"', ["`p.a`", "`q.a`", "same"]),
    ],
)
def test_a_mistake_is_located_before_anything_runs(local, top, part, said):
    local.write("stint.toml", top)
    local.write("part.toml", part)
    local.run(status=2).mentions(*said)
    assert local.notes() == []


def test_an_error_during_the_run_names_the_chain_of_uses(local):
    local.write("lib/leaf.toml", '[steps.a]\nrun = "true"\n[steps.b]\nrun = "echo {{ a.n }}"')
    local.write("lib/middle.toml", '\n[use.leaf]\nfrom = "leaf.toml"')
    local.write("stint.toml", '[use.middle]\nfrom = "lib/middle.toml"')
    local.run(status=1).mentions(
        "lib/leaf.toml:4:16",
        "note: in part `middle.leaf`, used at lib/middle.toml:3:8",
        "note: in part `middle`, used at stint.toml:2:8",
    )


@pytest.mark.parametrize(
    ("level", "said"),
    [
        ('[use.a]\nfrom = "{0}.toml"\n[use.b]\nfrom = "{0}.toml"', "at most 10000 parts"),
        ('[use.a]\nfrom = "{0}.toml"\nparams = {{ x = "[params.x, params.x, params.x]" }}', "grows too large"),
    ],
)
def test_files_that_multiply_one_another_are_refused(local, level, said):
    for number in range(25):
        local.write(f"{number}.toml", "[params]\nx = 1\n" + level.format(number + 1))
    local.write("25.toml", "[params]\nx = 1\n" + STEP)
    local.write("stint.toml", STEP + '[use.p]\nfrom = "0.toml"\nparams = { x = "a" }')
    local.stint("check", status=2).mentions(said)


@pytest.fixture
def pipeline(project):
    project.move_to("pipeline")
    project.workflow("""
        [run]
        params_file = "config.yaml"

        [params]
        greeting = "hello"
        name = "nobody"

        [use.lib]
        from = "lib"
        params = { words = "[params.greeting, params.name]" }
    """)
    project.workflow(
        """
        [steps.greet]
        inputs = "data"
        outputs = "greeting"
        run = "note started; hold gate; {{ here('bin/greet') }} {{ params.words }} $(cat data) > greeting"
        """,
        "lib/stint.toml",
    )
    project.write("lib/bin/greet", '#!/bin/sh\necho "$@"').chmod(0o755)
    for name in ("two", "one"):
        project.move_to(name)
        project.write("config.yaml", f"name: {name}\n")
        project.write("data", f"data-{name}")
    return project.root / "pipeline/stint.toml"


def test_one_pipeline_serves_two_projects_at_once(project, pipeline):
    def listing():
        return [(path, path.stat().st_mtime_ns) for path in (pipeline.parent, *sorted(pipeline.parent.rglob("*")))]

    before = listing()
    runs = [project.start("--workdir", project.root / name, cwd=pipeline.parent) for name in ("one", "two")]
    project.wait_for_note("started", times=2)
    project.release()
    for run, name in zip(runs, ("one", "two")):
        run.wait()
        assert (project.root / name / "greeting").read_text() == f"hello {name} data-{name}\n"
    assert listing() == before
    assert project.states() == {"lib.greet": "done"}


@pytest.mark.parametrize("project", ["local"], indirect=True)
def test_a_project_remembers_its_pipeline_and_can_move(project, pipeline):
    project.release()
    project.run("-f", pipeline, "--workdir", ".")
    project.assert_runs_once()
    project.folder.rename(project.root / "moved")
    project.move_to("moved")
    assert project.rerun() == []
    with (pipeline.parent / "lib/bin/greet").open("a") as program:
        program.write(" again")
    project.run()
    assert project.read("greeting") == "hello one data-one again\n"

    shutil.copytree(pipeline.parent, project.root / "other")
    project.run("-f", "../other/stint.toml", "--workdir", ".", status=2).mentions("belongs to", str(pipeline))
    project.run("-f", pipeline, "--workdir", "../two", "--state-dir", ".stint", status=2).mentions("belongs to")
    project.run("-f", pipeline, "--workdir", "data", status=2).mentions("is a file")
    project.run("-f", pipeline, "--workdir", "../new", status=2).mentions("stint.toml:2:15", "config.yaml` does not")


def test_a_copy_runs_its_own_pipeline_and_reruns_nothing(local):
    local.workflow("""[steps.a]\nrun = "note one; : {{ '--in=' + here('x') }}" """, "pipeline/calls.toml")
    assert local.rerun("-f", "pipeline/calls.toml", "--workdir", ".") == ["one"]
    shutil.copytree(local.folder, local.root / "copy", symlinks=True)
    local.move_to("copy")
    assert local.rerun() == []
    local.edit("one", "two", "pipeline/calls.toml")
    assert local.rerun() == ["two"]


def test_a_new_name_gets_the_pipeline_of_the_other_runs_if_they_have_one(local):
    for name in ("one", "two"):
        local.workflow(f'[steps.a]\nrun = "note {name}"', f"../{name}/stint.toml")
    local.stint("each", "true", ":::", "item")
    assert local.rerun("-f", "../one/stint.toml", "--workdir", ".", "--name", "a") == ["one"]
    assert local.rerun("--name", "b") == ["one"]
    assert local.rerun("-f", "../two/stint.toml", "--workdir", ".", "--name", "c") == ["two"]
    assert local.rerun("--name", "c", "--force", "a") == ["two"]
    local.run("--name", "d", status=2).mentions("no workflow file")


def test_params_file_is_always_read_and_gives_way(local):
    local.workflow("""
        [run]
        params_file = "config.yaml"
        [params]
        a = "declared"
        depth = 1
        [steps.show]
        run = "note {{ [params.a, params.b, params.c, params.depth] }}"
    """)
    local.write("config.yaml", "b: file\nc: file\ndepth: 2\n").chmod(0o600)
    local.write("more.json", '{"c": "flag", "depth": 3}')
    assert local.rerun() == ["declared file file 2"]
    assert local.state.stat().st_mode & 0o077 == 0
    local.edit("b: file", "b: edited", "config.yaml")
    assert local.rerun() == ["declared edited file 2"]
    assert local.rerun("--params", "more.json", "--set", "depth=4") == ["declared edited flag 4"]
    local.edit("depth", "dpeth", "config.yaml")
    local.stint("check", status=2).mentions("config.yaml", "did you mean `depth`")


def test_a_list_of_commands_needs_no_params_file(local):
    local.write("config.toml", '[run]\nparams_file = "absent.yaml"')
    local.stint("--config", "config.toml", "each", "note", ":::", "ran")
    assert local.notes() == ["ran"]


def test_here_starts_from_the_target_of_a_linked_workflow(local):
    local.workflow("""[steps.a]\nrun = "note {{ read(here('word.txt')) }}" """, "../shared/stint.toml")
    local.write("../shared/word.txt", "found")
    subprocess.run(["ln", "-s", "../shared/stint.toml"], cwd=local.folder, check=True)
    assert local.rerun() == ["found"]
