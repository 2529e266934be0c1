"""The man pages, the schema and the completions say what the real program does."""

import functools
import json
import re
import subprocess

import pytest
from harness import REPOSITORY, STINT
from needs import need

BUILD = STINT.parent
COMPLETIONS = REPOSITORY / "share/completions"


@functools.cache
def help_of(*command):
    return subprocess.run([STINT, *command, "--help"], capture_output=True, text=True, check=True).stdout


def commands():
    return set(re.findall(r"^  ([a-z]+) ", help_of(), re.M))


def flags(*command):
    return {flag for names in re.findall(r"^  (-\S+)", help_of(*command), re.M) for flag in names.split(",")}


def settings(local):
    """Each setting's section and key."""
    return {tuple(name.split(".")) for name in json.loads(local.stint("config", "--json").stdout)}


def sections(text, mark):
    parts = re.split(rf"^{mark} (\w+).*\n", text, flags=re.M)
    return dict(zip(parts[1::2], parts[2::2]))


def generate(local, source):
    if not (BUILD / "write_reference").exists():
        pytest.skip("$STINT is not in a build folder")
    subprocess.run([BUILD / "write_reference", source, local.root / "generated"], check=True)
    return (local.root / "generated").read_text()


def man_page(local, name):
    return sections(generate(local, REPOSITORY / f"man/{name}.scd").replace("\\", ""), "#")


def terms(text):
    """The bold words in the lines that head an indented paragraph."""
    return {term for line in re.findall(r"^(\*.*)\n\t", text, re.M) for term in re.findall(r"\*(.+?)\*", line)}


def test_the_man_page_has_each_command_with_exactly_its_flags(local):
    page = man_page(local, "stint.1")
    described = sections(page["COMMANDS"], "##")
    setting_flags = {"--" + key.replace("_", "-") for _, key in settings(local)} & flags("run")
    assert set(described) == commands()
    assert terms(page["OPTIONS"]) == flags()
    assert terms(page["SETTINGS"]) == setting_flags
    for command, text in described.items():
        assert flags(command) - flags() - setting_flags <= terms(text) <= flags(command), command


def test_the_man_page_has_each_setting(local):
    described = sections(man_page(local, "stint.toml.5")["SETTINGS"].replace("## [", "## "), "##")
    for table, key in settings(local):
        assert table == "defaults" or key in terms(described[table])


@pytest.mark.parametrize("name", ["workflow.md", "parts.md", "settings.md", "workers.md"])
def test_the_manual_has_the_current_keys(local, name):
    page = REPOSITORY / "docs" / name
    assert page.read_text() == generate(local, page), "run `cmake --build build --target manual`"


@pytest.fixture
def schema_accepts(local):
    jsonschema, tomllib = pytest.importorskip("jsonschema"), pytest.importorskip("tomllib")
    schema = json.loads(generate(local, "schema"))
    jsonschema.Draft7Validator.check_schema(schema)
    return lambda text: jsonschema.Draft7Validator(schema).is_valid(tomllib.loads(text))


def test_the_examples_fit_the_schema(schema_accepts):
    examples = list(REPOSITORY.glob("examples/*/stint.toml"))
    assert examples
    assert [path for path in examples if not schema_accepts(path.read_text())] == []


@pytest.mark.parametrize(
    "mistake",
    ["memory = 4", "retries = -1", "local = 'yes'", "mem = [1]", "pack = 0", "[run]\nexecutor = 'pbs'", "[step.b]"],
)
def test_the_schema_refuses_what_stint_refuses(local, schema_accepts, mistake):
    local.workflow(f"[steps.a]\nrun = 'true'\n{mistake}\n")
    local.stint("check", status=2)
    assert not schema_accepts(local.read("stint.toml"))


# Each script completes the lines that are its arguments, and prints the candidates and then `==` for each.
DRIVERS = {
    "bash": r"""
        source "$COMPLETIONS/stint.bash"
        for COMP_LINE; do
          COMP_POINT=${#COMP_LINE}
          _stint stint "${COMP_LINE##*[ =]}"
          printf '%s\n' "${COMPREPLY[@]}" ==
        done
    """,
    "fish": r"""
        source $COMPLETIONS/stint.fish
        for line in $argv
            complete -C $line | string replace -r '\t.*' '' | string replace -r -- '^--.*=' ''
            echo ==
        end
    """,
    # zsh completes only in its line editor, so this types into one and records what compadd is given.
    "zsh": r"""
        ln -s $COMPLETIONS/stint.zsh $TMPDIR/_stint
        >$TMPDIR/setup <<'END'
        fpath=($TMPDIR $fpath); autoload compinit; compinit -u -D
        compadd() {
          local -a found
          (( ${@[(I)-[ODA]]} )) || builtin compadd -O found "$@"
          print -rl -- $found >>$TMPDIR/found
          builtin compadd "$@"
        }
        try() { zle complete-word; print '==' >>$TMPDIR/found; BUFFER=; print FINI''SHED }
        zle -N try; bindkey '^I' try; unsetopt auto_list; print REA''DY
END
        zmodload zsh/zpty
        TERM=vt100 zpty editor zsh -fi
        zpty -w editor 'source $TMPDIR/setup'
        zpty -r editor seen '*READY*'
        for line; do
          zpty -wn editor $line$'\t'
          zpty -r editor seen '*FINISHED*'
        done
        cat $TMPDIR/found
    """,
}


def complete(local, shell, lines):
    (local.root / "site-bin/stint").symlink_to(STINT)
    script = local.root / "driver"
    script.write_text(DRIVERS[shell])
    process = local.spawn([need(shell), script, *lines], env={"COMPLETIONS": COMPLETIONS}).wait()
    assert process.output == process.stdout
    answers = process.stdout.split("==\n")
    return {line: {word.rstrip("/") for word in answer.split()} for line, answer in zip(lines, answers)}


@pytest.mark.parametrize("shell", DRIVERS)
def test_completion_offers_commands_flags_files_and_steps(local, shell):
    local.workflow("[steps.align]\n[steps.align.env]\n  [steps.'call']  # variants\n[limits]\nseats = 2\n")
    local.write("other.toml", "[steps.other]\n")
    local.write("sub/stint.toml", "[steps.below]\n")
    local.write("broken.toml", "[steps.a\n")
    steps = {"align", "call"}
    expected = {
        "stint ": commands(),
        "stint -C sub ": commands(),
        "stint run ": steps,
        "stint run --force ": steps,
        "stint run --set a=1 --detach ": steps,
        "stint run --jobs ": set(),
        "stint run --executor ": {"slurm", "local", "auto", "allocation"},
        "stint graph --format ": {"dot", "mermaid"},
        "stint report -o ot": {"other.toml"},
        "stint run --params ot": {"other.toml"},
        "stint -f other.toml explain ": {"other"},
        "stint plan --file=other.toml ": {"other"},
        "stint status -C sub ": {"below"},
        "stint logs -f al": {"align"},
        "stint limit ": steps | {"jobs", "cpus", "mem", "gpus", "seats"},
        "stint limit jobs ": set(),
        "stint run --executor=l": {"local"},
        "stint run --params=ot": {"other.toml"},
        "stint -f broken.toml run ": set(),
        "stint replay ot": {"other.toml"},
        "stint -C s": {"sub"},
    }
    for command in commands():
        long_flags = {flag for flag in flags() | flags(command) if flag.startswith("--")}
        expected[f"stint {command} --"] = long_flags - {"--version"}
    assert complete(local, shell, list(expected)) == expected
