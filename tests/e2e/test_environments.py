"""`modules` and `conda` with the real tools, and the command that runs at the end."""

import re
import signal
from pathlib import Path

import pytest
from harness import assert_mentions
from needs import give_up, need


def write_program(project, path, word):
    project.write(path, f"#!/bin/sh\necho {word}\n").chmod(0o755)


def module_tool():
    starts = (Path(f"/usr/share/{tool}/init/bash") for tool in ("lmod/lmod", "modules", "Modules"))
    return next(filter(Path.exists, starts), None) or give_up("neither Lmod nor Environment Modules is installed")


@pytest.fixture
def modules(project):
    module_tool()
    for version in ("1", "2"):
        write_program(project, f"aligner-{version}/aligner", f"aligner {version}")
        project.write(f"modules/aligner/{version}", f"#%Module\nprepend-path PATH {project.folder}/aligner-{version}\n")
    project.write("modules/genome/38", "#%Module\nsetenv GENOME hg38\n")
    project.env["MODULEPATH"] = project.folder / "modules"
    return project


def test_each_task_gets_its_own_modules(modules):
    modules.workflow("""
        [steps.align]
        foreach = "version in [1, 2]"
        modules = ["aligner/{{ version }}", "genome"]
        run = 'note "$(aligner) $GENOME"'

        [steps.plain]
        after = "align"
        run = 'note "plain ${GENOME:-without}"'
    """)
    assert modules.rerun() == ["aligner 1 hg38", "aligner 2 hg38", "plain without"]


@pytest.mark.parametrize("project", ["local"], indirect=True)
def test_an_unknown_module_fails_the_task_before_its_script(modules):
    modules.workflow("[steps.a]\nmodules = ['genome', 'aligner/3']\nrun = 'note ran'")
    modules.run(status=1).mentions("cannot load the module `aligner/3`")
    assert modules.notes() == []


@pytest.mark.parametrize("project", ["local"], indirect=True)
def test_a_module_replaces_the_version_that_the_shell_has(modules):
    for version in ("1", "2"):
        modules.edit("prepend-path", "conflict aligner\nprepend-path", f"modules/aligner/{version}")
    modules.workflow("[steps.a]\nmodules = 'aligner/2'\nrun = 'note $(aligner) $LOADEDMODULES'")
    shell = f'. {module_tool()}; module load aligner/1 && exec "$0" run --executor local'
    modules.spawn(["bash", "-c", shell, modules.binary]).wait()
    assert modules.notes() == ["aligner 2 aligner/2"]


MANY_IN_WORKERS = """
    [defaults]
    workers = "auto"
    mem = 100
    [steps.a]
    foreach = "i in range(6)"
"""


def test_a_worker_loads_modules_once_and_every_task_gets_all_that_they_set(modules):
    count = f"exec sh -c {{echo >>{modules.folder}/loads}}"
    modules.write("modules/counted/1", f"#%Module\nsetenv GENOME hg38\nif {{[module-info mode load]}} {{{count}}}\n")
    modules.workflow(MANY_IN_WORKERS + "modules = ['counted', 'aligner/2']\nrun = 'note $(aligner) $GENOME'")
    assert modules.rerun() == ["aligner 2 hg38"] * 6
    assert modules.read("loads") == "\n"


def test_a_module_that_names_a_tasks_own_folder_is_loaded_for_each(modules):
    modules.write("modules/scratch/1", "#%Module\nsetenv WORK $env(TMPDIR)/work\n")
    script = """run = 'sleep 0.2; test "$WORK" = "$TMPDIR/work" && note own'"""
    modules.workflow(MANY_IN_WORKERS + "modules = 'scratch'\n" + script)
    assert modules.rerun() == ["own"] * 6


@pytest.mark.parametrize("project", ["local"], indirect=True)
def test_what_a_sites_own_module_function_sets_reaches_every_task(project):
    project.env["BASH_FUNC_module%%"] = "() { export SITE=yes; eval 'export TOOL=1'; }"
    project.workflow(MANY_IN_WORKERS + "modules = 'tool'\nrun = 'note $SITE $TOOL'")
    assert project.rerun() == ["yes 1"] * 6


def test_a_worker_asks_conda_once(project):
    answer = f"#!/bin/sh\necho >>{project.folder}/asked; sleep 0.3; echo export ACTIVE=$3\n"
    project.env["CONDA_EXE"] = project.write("conda", answer)
    (project.folder / "conda").chmod(0o755)
    project.workflow(MANY_IN_WORKERS + "conda = 'env{{ i % 2 }}'\nrun = 'note $ACTIVE'")
    assert project.rerun() == ["env0"] * 3 + ["env1"] * 3
    assert project.read("asked") == "\n\n"


@pytest.fixture
def conda(project):
    (project.root / "site-bin/micromamba").symlink_to(need("micromamba"))
    project.env["MAMBA_ROOT_PREFIX"] = project.folder / "mamba"
    for prefix, word in (("mamba/envs/named", "named"), ("my env", "folder")):
        project.write(f"{prefix}/conda-meta/history", "")
        project.write(f"{prefix}/etc/conda/activate.d/hook.sh", "export HOOK=hooked$NEVER_SET\n")
        write_program(project, f"{prefix}/bin/tool", word)
    return project


def test_conda_activates_by_name_and_by_folder(conda):
    conda.workflow("""
        [steps.a]
        foreach = "name in ['named', './my env']"
        conda = "{{ name }}"
        run = 'note "$(tool) $HOOK ${CONDA_PREFIX##*/}"'
    """)
    assert conda.rerun() == ["folder hooked my env", "named hooked named"]


@pytest.mark.parametrize("project", ["local"], indirect=True)
@pytest.mark.parametrize("name", ["absent", "./absent"])
def test_an_unknown_conda_environment_fails_the_task_before_its_script(conda, name):
    conda.workflow(f"[steps.a]\nconda = '{name}'\nrun = 'note ran'")
    conda.run(status=1).mentions("cannot activate", "absent")
    assert conda.notes() == []


def test_no_variable_of_the_batch_script_replaces_one_of_the_users(slurm):
    slurm.workflow("[steps.a]\nrun = 'env > seen'")
    slurm.run()
    [script] = slurm.state.glob("bin/*.sh")
    assigned = set(re.findall(r"(?:^|\s|for )([a-z_]+)(?:=| in )", re.sub(r'#.*|"[^"\n]*"', "", script.read_text())))
    assert len(assigned) > 3
    assert [name for name in assigned if not name.startswith("stint_")] == []
    slurm.run("--force=a", env={"machine": "mine", "binary": "mine"})
    assert {"machine=mine", "binary=mine"} <= set(slurm.read("seen").splitlines())


def test_what_python_prints_is_in_the_log_even_after_a_kill(local):
    local.write("die.py", "import os\nprint('last words')\nos.kill(os.getpid(), 9)\n")
    local.workflow("[steps.a]\nrun = 'python3 die.py'")
    local.run(status=1)
    local.stint("logs", "a").mentions("last words")


@pytest.mark.parametrize("source", ["tools/size.py", "tools/size/machines.py"])
def test_a_python_module_finds_the_cluster_file(local, source):
    local.write(source, "import os\nopen(os.environ['STINT_CLUSTER'])\n")
    if "machines" in source:
        local.write("tools/size/__main__.py", "from . import machines\n")
    local.workflow("[steps.a]\nrun = 'python3 -m tools.size'")
    local.run()


def test_a_dead_rank_ends_the_others(slurm):
    slurm.workflow("""
        [steps.solve]
        ntasks = 2
        run = "srun sh -c 'test $SLURM_PROCID = 0 || exit 3; hold'"
    """)
    slurm.run(status=1)
    assert slurm.outcomes("solve") == ["error"]


ON_EXIT = 'cat >summary; note "status $STINT_EXIT_STATUS"'


@pytest.mark.parametrize(("script", "status", "word"), [("true", 0, "done"), ("false", 1, "failed")])
def test_on_exit_gets_the_summary_and_the_status(local, script, status, word):
    local.workflow(f"[steps.a]\nrun = '{script}'")
    assert local.rerun("--on-exit", ON_EXIT, status=status) == [f"status {status}"]
    assert_mentions(local.read("summary"), word)


def test_on_exit_is_a_setting_and_runs_after_a_signal(local):
    local.workflow(f"[run]\non_exit = '{ON_EXIT}'\n[steps.a]\nrun = 'note began; hold'")
    run = local.start()
    local.wait_for_note("began")
    run.signal(signal.SIGTERM).wait(143)
    assert local.notes()[-1] == "status 143"
    assert_mentions(local.read("summary"), "resume")


def test_a_failing_on_exit_leaves_the_status_alone(local):
    local.workflow("[steps.a]\nrun = 'true'")
    local.run("--on-exit", "exit 3").mentions("on_exit", "status 3")
