"""Images are pulled once, and conda environments are built once."""

import io
import json
import os
import shutil
import signal
import tarfile

import pytest
from needs import need
from test_environments import module_tool

ADDRESS = "docker://registry.invalid/aligner:1.0"

# Each makes half of its work, waits at the gate `tool`, and then fails if there is a file `broken`.
APPTAINER = """#!/bin/bash
if [[ $1 == pull ]]; then
  echo half >"$2"; note "pull $3${PASSWORD:+ $PASSWORD}"; echo $$ >"$TEST_FOLDER/tool-pid"; hold tool
  if [[ -e broken ]]; then echo "INFO: asking"; echo "FATAL: manifest unknown" >&2; exit 255; fi
  echo "$3" >"$2"; exit
fi
echo "$*" >"$TEST_FOLDER/arguments"
while [[ $1 != *.sif ]]; do shift; done
IMAGE=$(cat "$1") exec "${@:2}"
"""
CONDA = """#!/bin/bash
if [[ $1 != env ]]; then echo "export PACKAGES=$(cat "$3/packages")"; exit; fi
mkdir -p "$4/conda-meta"; note build; echo $$ >"$TEST_FOLDER/tool-pid"; hold tool
if [[ -e broken ]]; then echo "INFO: asking"; echo "FATAL: manifest unknown" >&2; exit 1; fi
head -n 1 "$6" | cut -d ' ' -f 2 >"$4/packages"
"""
KEYS = {"image": f'container = "{ADDRESS}"', "environment": 'conda = "env.yaml"'}


def provide_tools(project):
    for name, text in (("apptainer", APPTAINER), ("conda", CONDA)):
        project.write(f"../site-bin/{name}", text).chmod(0o755)
    project.write("env.yaml", "one\n")
    project.images = project.root / "home/.cache/stint/images"
    return project


@pytest.fixture
def tools(local):
    return provide_tools(local)


def installed(project):
    return sorted(path.name for path in project.images.iterdir() if path.name != ".locks")


def is_running(pid):
    try:
        with open(f"/proc/{pid}/stat") as status:
            return status.read().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_fifty_tasks_in_two_runs_cause_one_pull_and_one_build(project):
    runs = []
    for name in ("one", "two"):
        project.move_to(name)
        provide_tools(project).workflow(f"""
            [defaults]
            workers = "auto"
            [steps.inside]
            foreach = "i in range(13)"
            container = "{ADDRESS}"
            run = "note in $IMAGE"
            [steps.with]
            foreach = "i in range(12)"
            conda = "env.yaml"
            run = "note with $PACKAGES"
        """)
        runs.append(project.start())
        project.wait_for_note("build")
        project.wait_for_note(f"pull {ADDRESS}")
    runs[1].wait_to_mention("waiting for another run to pull", "waiting for another run to build")
    project.release("tool")
    for run in runs:
        run.wait()
    assert project.new_notes() == ["build", *[f"in {ADDRESS}"] * 26, f"pull {ADDRESS}", *["with one"] * 24]
    assert project.images.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("kind", KEYS)
def test_other_tasks_go_on_meanwhile(tools, kind):
    tools.workflow(f"""
        [steps.waits]
        {KEYS[kind]}
        run = "true"
        [steps.first]
        run = "true"
        [steps.second]
        after = "first"
        run = "true"
    """)
    run = tools.start("--once")
    tools.wait_for_state("second", "done")
    assert tools.tasks()["waits"]["reason"].startswith(f"waits for the {kind}")
    tools.release("tool")
    run.wait((0, 75))
    tools.run()
    assert len(tools.notes()) == 1


@pytest.mark.parametrize("kind", KEYS)
def test_a_failure_shows_the_tools_words_and_leaves_nothing(tools, kind):
    tools.workflow(f'[steps.a]\n{KEYS[kind]}\nforeach = "i in range(3)"\nmax_failures = 3\nrun = "true"')
    tools.release("tool")
    tools.write("broken", "")
    for command in ("run", "prepare"):
        tools.stint(command, status=1).mentions("cannot", "| INFO: asking", "| FATAL: manifest unknown")
        assert (len(tools.new_notes()), installed(tools)) == (1, [])
    assert tools.tasks()["a/2"]["reason"].endswith(": FATAL: manifest unknown")
    (tools.folder / "broken").unlink()
    tools.run()


@pytest.mark.parametrize("kind", KEYS)
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["interrupted", "killed"])
def test_a_stopped_run_leaves_no_tool_and_nothing_that_counts(tools, kind, number):
    tools.workflow(f'[steps.a]\n{KEYS[kind]}\nrun = "note ran ${{IMAGE-}}${{PACKAGES-}}"')
    run = tools.start()
    pid = tools.wait_until(lambda: tools.exists("../tool-pid") and tools.read("../tool-pid").strip())
    run.signal(number).wait((128 + number, -number))
    tools.wait_until(lambda: not is_running(pid))
    left = installed(tools)
    assert bool(left) == (number == signal.SIGKILL)
    tools.release("tool")
    assert tools.rerun()[-1] == f"ran {ADDRESS if kind == 'image' else 'one'}"
    assert not set(left) & set(installed(tools))


@pytest.mark.parametrize("pip", ["\r\n    - -r requirements.txt # pinned", ' [x, "--requirement=requirements.txt"]'])
def test_an_environment_follows_its_files_and_a_deleted_one_reruns_nothing(tools, pip):
    tools.release("tool")
    tools.write("env.yaml", f"name: one\ndependencies:\n  - pip:{pip}\n")
    tools.write("requirements.txt", "a\n")
    tools.workflow('[run]\nimage_dir = "kept"\n[steps.a]\nconda = "env.yaml"\nrun = "note $PACKAGES"')
    assert tools.rerun() == ["build", "one"]
    os.utime(tools.folder / "env.yaml")
    assert tools.rerun() == []
    tools.edit("one", "two", "env.yaml")
    tools.stint("plan").mentions("env.yaml", "changed")
    assert tools.rerun() == ["build", "two"]
    tools.write("requirements.txt", "b\n")
    assert tools.rerun() == ["build", "two"]
    (tools.folder / "kept").rename(tools.folder / "purged")
    assert tools.rerun() == []
    assert tools.rerun("--force", "a") == ["build", "two"]


def test_an_environment_whose_files_were_purged_is_built_again(tools):
    tools.release("tool")
    tools.workflow('[steps.a]\nconda = "env.yaml"\nrun = "note $PACKAGES"')
    assert tools.rerun() == ["build", "one"]
    for folder, _, names in os.walk(tools.images):
        for name in names:
            os.unlink(f"{folder}/{name}")
    assert tools.rerun("--force", "a") == ["build", "one"]


def test_a_package_beside_the_file_is_not_shared_between_projects(tools):
    tools.release("tool")
    for name in ("one", "two"):
        tools.move_to(name)
        tools.write("env.yaml", "dependencies:\n  - pip:\n    - -e .\n")
        tools.workflow('[steps.a]\nconda = "env.yaml"\nrun = "true"')
        assert tools.rerun() == ["build"]


def test_the_tool_can_write_beside_the_file_of_a_read_only_pipeline(unprivileged):
    project = provide_tools(unprivileged('[steps.a]\nconda = "pipeline/envs/env.yaml"\nrun = "true"'))
    project.write("pipeline/envs/env.yaml", "dependencies:\n  - pip:\n    - -r ../pins.txt\n")
    project.write("pipeline/pins.txt", "pinned")
    project.write(
        "../site-bin/conda", '#!/bin/bash -e\ncd "${6%/*}"; touch x; note $(<../pins.txt); mkdir -p "$4/conda-meta"'
    )
    (project.folder / "pipeline/envs").chmod(0o555)
    project.stint("prepare")
    assert project.notes() == ["pinned"]


def test_an_environment_file_that_changes_during_the_build_is_not_kept(tools):
    tools.workflow('[steps.a]\nconda = "env.yaml"\nrun = "true"')
    prepare = tools.spawn([tools.binary, "prepare"])
    tools.wait_for_note("build")
    tools.write("env.yaml", "two\n")
    tools.release("tool")
    prepare.wait(1).mentions("`env.yaml` was changed meanwhile")
    assert installed(tools) == []


def test_prepare_installs_what_is_known_and_runs_no_task(tools):
    tools.release("tool")
    tools.workflow(f"""
        [steps.list]
        outputs = "made.yaml"
        run = "note list; echo made > made.yaml; echo '{{\\"tags\\": [3]}}' > $STINT_RESULT"
        [steps.known]
        foreach = "tag in [1, 2, 1.0]"
        when = "tag != 2"
        container = "docker://registry.invalid/tool:{{{{ int(tag) }}}}"
        env = {{ PASSWORD = "secret", THREADS = "{{{{ task.cpus }}}}" }}
        run = "true"
        [steps.fixed]
        foreach = "tag in list.tags"
        container = "{ADDRESS}"
        run = "true"
        [steps.later]
        foreach = "tag in list.tags"
        container = "docker://registry.invalid/tool:{{{{ tag }}}}"
        run = "true"
        [steps.made]
        conda = "{{{{ list.outputs }}}}"
        run = "note $PACKAGES"
    """)
    for command in ("check", "plan"):
        tools.stint(command)
    assert tools.notes() == []
    tools.stint("prepare").mentions("step `later` depends on tasks", "step `made` depends on tasks")
    assert tools.new_notes() == [f"pull {ADDRESS}", "pull docker://registry.invalid/tool:1 secret"]
    assert not tools.exists(".stint")
    assert tools.rerun() == ["build", "list", "made", "pull docker://registry.invalid/tool:3"]
    tools.stint("prepare")
    assert tools.new_notes() == []


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ('conda = "gone.yml"', "gone.yml"),
        ('conda = "env.yaml"\ncontainer = "a.sif"', "cannot be used in a container"),
        ('[run]\nimage_dir = "/scratch/$USER"', "no shell reads it"),
    ],
)
def test_a_mistake_is_located(tools, keys, said):
    tools.workflow(f'[steps.a]\nrun = "true"\n{keys}')
    for command in ("check", "prepare"):
        tools.stint(command, status=2).mentions("stint.toml:", said)


@pytest.mark.parametrize("later", ['after = "first"', 'foreach = "i in first.items"'])
def test_a_later_steps_environment_file_is_checked(tools, later):
    tools.workflow(f'[steps.first]\nrun = "true"\n[steps.later]\n{later}\nconda = "evn.yaml"\nrun = "true"')
    tools.stint("check", status=2).mentions("stint.toml:5", "no environment file `evn.yaml`")
    tools.edit('"true"\n[steps.later]', '"cp env.yaml evn.yaml"\n[steps.later]')
    tools.stint("check")
    tools.write("evn.yaml", "name: a\ndependencies: [b\n")
    tools.stint("check", status=2).mentions("evn.yaml:3", "not valid YAML")


def test_tasks_pull_once_where_only_nodes_have_the_tool(project):
    tools = provide_tools(project)
    (tools.root / "on-nodes").mkdir()
    shutil.move(tools.root / "site-bin/apptainer", tools.root / "on-nodes")
    # Only a task has the variable. The controller must not find this machine's own Apptainer either.
    tools.write(
        "profile",
        f"if [[ ${{STINT_RESULT-}} ]]; then PATH={tools.root}/on-nodes:$PATH; else type() {{ false; }}; fi\n",
    )
    tools.env["BASH_ENV"] = str(tools.folder / "profile")
    tools.workflow(f'[steps.a]\n{KEYS["image"]}\nforeach = "i in range(3)"\nrun = "note in $IMAGE"')
    tools.release("tool")
    tools.write("broken", "")
    tools.run("a/0", status=1).mentions("will pull it on its node", f"cannot pull `{ADDRESS}`: FATAL: manifest unknown")
    assert (len(tools.new_notes()), installed(tools)) == (1, [])
    (tools.folder / "broken").unlink()
    assert tools.rerun() == [*[f"in {ADDRESS}"] * 3, f"pull {ADDRESS}"]


def test_a_host_without_the_tool_says_what_to_do(local):
    local.workflow(f'[steps.a]\n{KEYS["image"]}\nrun = "true"')
    local.stint("prepare", status=1, env={"PATH": local.root / "tools"}).mentions("neither apptainer", "`modules`")


def test_a_module_can_provide_the_tool(tools):
    module_tool()
    tools.release("tool")
    (tools.root / "site-bin/apptainer").rename(tools.folder / "apptainer")
    tools.write("modules/apptainer/1", f"#%Module\nprepend-path PATH {tools.folder}\n")
    tools.workflow(f'[steps.a]\n{KEYS["image"]}\nmodules = "apptainer/1"\nrun = "note ran"')
    assert tools.rerun(env={"MODULEPATH": tools.folder / "modules"}) == [f"pull {ADDRESS}", "ran"]


def test_a_container_sees_the_pipelines_folder(tools):
    tools.release("tool")
    tools.workflow(f"""[steps.a]\n{KEYS["image"]}\nrun = "ls {{{{ here() }}}}" """, "../pipeline/stint.toml")
    tools.run("-f", "../pipeline/stint.toml", "--workdir", ".")
    assert f"--bind {tools.root}/pipeline " in tools.read("../arguments")


def test_a_container_sees_the_folder_of_a_program_that_a_part_offers(tools):
    tools.release("tool")
    tools.workflow("""[let]\nprogram = "here('bin/call')" """, "../library/stint.toml")
    tools.workflow(f'[use.lib]\nfrom = "../library"\n[steps.a]\n{KEYS["image"]}\nrun = ": {{{{ lib.program }}}}"')
    tools.run()
    assert f"--bind {tools.root}/library " in tools.read("../arguments")


def test_micromamba_builds_an_environment_from_a_channel_on_disk(local):
    (local.root / "site-bin/micromamba").symlink_to(need("micromamba"))
    about = {"name": "greet", "version": "1", "build": "0", "build_number": 0, "depends": [], "subdir": "noarch"}
    placeholder = "/opt/anaconda1anaconda2anaconda3"
    files = {
        "bin/greet": f"#!/bin/sh\ncat {placeholder}/share/greeting\n",
        "share/greeting": "hello\n",
        "info/index.json": json.dumps(about),
        "info/files": "bin/greet\nshare/greeting\n",
        "info/has_prefix": "bin/greet\n",
    }
    index = local.write("channel/noarch/repodata.json", json.dumps({"packages": {"greet-1-0.tar.bz2": about}}))
    with tarfile.open(index.with_name("greet-1-0.tar.bz2"), "w:bz2") as package:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(text), 0o755
            package.addfile(entry, io.BytesIO(text.encode()))
    channels = f"channels: [file://{local.folder}/channel, nodefaults]"
    local.write("env.yaml", f"name: unused\n{channels}\ndependencies: [greet]\n")
    local.workflow('[steps.a]\nconda = "env.yaml"\nrun = "note $(greet)"')
    local.env["MAMBA_OFFLINE"] = "true"
    assert local.rerun() == ["hello"]
    local.edit("[greet]", "[greet=2]", "env.yaml")
    local.run(status=1).mentions("cannot build the environment of `env.yaml`", "does not exist")
