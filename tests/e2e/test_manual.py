"""The manual's examples are true, and its links lead somewhere.

Words after a code fence's language say what a block is for: `file=NAME` is a file that the page's examples use,
and `run` is a workflow that needs no other program. Every other workflow is checked.
"""

import re
from collections import namedtuple

import pytest
from harness import REPOSITORY

DOCS = REPOSITORY / "docs"
MANUAL = [
    "workflow",
    "parts",
    "runs",
    "software",
    "expressions",
    "commands",
    "settings",
    "sizing",
    "gpus",
    "recipes",
    "troubleshooting",
    "migrating",
]
FENCE = re.compile(r"^```(\w*)([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

Block = namedtuple("Block", "language file runs text line")


def page(name):
    return (DOCS / f"{name}.md").read_text()


def blocks(name):
    text = page(name)
    for match in FENCE.finditer(text):
        marks = dict(mark.partition("=")[::2] for mark in match[2].split())
        yield Block(match[1], marks.get("file"), "run" in marks, match[3], text.count("\n", 0, match.start()) + 1)


def write_files(project, name):
    for block in blocks(name):
        if block.file:
            project.write(block.file, block.text)


def shell(project, script):
    return project.spawn(["bash", "-ec", f'stint() {{ "$STINT" "$@"; }}\n{script}'], env={"STINT": project.binary})


def test_tutorial_prints_what_it_shows(local):
    for block in blocks("tutorial"):
        if block.file:
            local.write(block.file, block.text)
        elif block.language == "sh":
            shell(local, block.text).wait()
        elif block.language == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block.text, re.MULTILINE):
                assert shell(local, command).wait().stdout == shown, command
    assert list(local.states().values()) == ["done"] * 7


def test_the_readme_processes_a_folder_of_files(slurm):
    _, commands, workflow = (match[3] for match in FENCE.finditer((REPOSITORY / "README.md").read_text()))
    for name in ("sample1.fq", "sample 2.fq"):
        slurm.write(name, "b\na\n")
    shell(slurm, commands).wait()
    slurm.workflow(workflow)
    slurm.run()
    assert slurm.read("sorted/sample1.fq") == slurm.read("sorted/sample 2.fq") == "a\nb\n"


@pytest.mark.parametrize(
    ("name", "block"),
    [
        pytest.param(name, block, id=f"{name}:{block.line}")
        for name in MANUAL
        for block in blocks(name)
        if block.language == "toml" and not block.file
    ],
)
def test_toml_block(local, name, block):
    write_files(local, name)
    if "[steps." not in block.text:
        local.stint("config", "--config", local.write("config.toml", block.text)).mentions("config.toml")
        return
    local.workflow(block.text)
    (local.folder / "reads").mkdir(exist_ok=True)
    local.stint("check")
    if block.runs:
        local.assert_runs_once()
        last_step = re.findall(r"\[steps\.(\w+)\]", block.text)[-1]
        assert set(local.states(last_step).values()) == {"done"}


def test_the_recipe_for_a_sample_sheet_runs_with_stand_ins(local):
    write_files(local, "recipes")
    local.workflow(next(block.text for block in blocks("recipes") if block.language == "toml"))
    for name in ("S1_1", "S1_2", "007_1"):
        local.write(f"reads/{name}.fq", name)
    for name in ("align", "count", "matrix"):
        local.write(name, '#!/bin/bash\ncat "$@"').chmod(0o755)
    local.write("merge", """#!/bin/bash\ncat "${@:2}" > "$1"; echo '{"depth": 30}'""").chmod(0o755)
    local.assert_runs_once()
    local.write("reads/007_1.fq", "new")
    local.run()
    assert local.read("matrix.tsv") == "S1_1S1_2new"


def test_expressions_give_the_stated_values(local):
    examples = re.findall(r"\| `([^`]+)` \| `([^`]+)` \|$", page("expressions"), re.MULTILINE)
    assert len(examples) > 50
    write_files(local, "expressions")
    script = "".join(f"echo {{{{ {example} }}}}\n" for example, _ in examples)
    local.workflow(f"[steps.show]\nrun = '''\n{script}'''\n")
    local.run()
    printed = local.stint("logs", "show").stdout.splitlines()
    assert [(example, line) for (example, _), line in zip(examples, printed)] == examples


def test_every_function_is_described():
    source = "".join(path.read_text() for path in REPOSITORY.glob("src/expr/*functions.cpp"))
    described = re.findall(r"^\| `(\w+)\(", page("expressions"), re.MULTILINE)
    assert sorted(described) == sorted(re.findall(r'Function\{"(\w+)"', source))


def anchors(path):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", path.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_resolve():
    broken = []
    for path in (*REPOSITORY.glob("*.md"), *DOCS.glob("*.md")):
        prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", path.read_text()))
        for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose):
            file, _, anchor = link.partition("#")
            target = path.parent / file if file else path
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{path.name}: {link}")
    assert broken == []
