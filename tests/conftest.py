"""Fixtures: `local` and `slurm` are fresh projects on each executor, and `project` is each in turn.

$STINT names the binary (default build/stint). $STINT_TEST_SLURM_CONF names the slurm.conf of a sandbox that is
already running. Without it, the first test that needs a cluster starts one, which all workers then share.
"""

import fcntl
import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from cluster import Cluster, missing_programs  # noqa: E402
from harness import HERE, STINT, Project  # noqa: E402

SLURM_COMMANDS = {"sacct", "sacctmgr", "salloc", "sbatch", "scancel", "scontrol", "sinfo", "squeue", "srun", "sstat"}


def is_worker(config):
    return hasattr(config, "workerinput")


def pytest_configure(config):
    if is_worker(config):
        return
    if not STINT.exists():
        raise pytest.UsageError(f"{STINT} does not exist; build it with scripts/test, or set $STINT")
    # Not pytest's own folder: sockets need a short path, and another user must be able to enter.
    shared = tempfile.mkdtemp(prefix="stint-test-", dir="/tmp")
    os.chmod(shared, 0o755)
    os.environ["STINT_TEST_SHARED"] = shared


def pytest_unconfigure(config):
    if is_worker(config) or "STINT_TEST_SHARED" not in os.environ:
        return
    for conf in shared_folder().glob("*/slurm.conf"):
        Cluster(conf).sandbox("down")
    shutil.rmtree(shared_folder(), ignore_errors=True)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "slurm_installed" in item.fixturenames:
            item.add_marker(pytest.mark.slurm)


def shared_folder():
    return Path(os.environ["STINT_TEST_SHARED"])


def new_shared_folder():
    folder = Path(tempfile.mkdtemp(dir=shared_folder()))
    folder.chmod(0o755)
    return folder


@pytest.fixture(scope="session")
def system_path():
    """The system's programs without Slurm's, so that Slurm is reached through the spy or not at all."""
    folder = new_shared_folder()
    (folder / "python3").symlink_to(sys.executable)
    for program in (*Path("/usr/bin").iterdir(), *Path("/bin").iterdir()):
        if program.name not in SLURM_COMMANDS and not (folder / program.name).is_symlink():
            (folder / program.name).symlink_to(program)
    return folder


@pytest.fixture(scope="session")
def slurm_installed():
    if missing := missing_programs():
        give_up = pytest.fail if os.environ.get("STINT_TEST_REQUIRE_SLURM") else pytest.skip
        give_up(f"Slurm is not installed: no {', '.join(missing)}")


@pytest.fixture(scope="session")
def shared_cluster(slurm_installed):
    if conf := os.environ.get("STINT_TEST_SLURM_CONF"):
        return Cluster(conf)
    cluster = Cluster(shared_folder() / "cluster/slurm.conf")
    started = shared_folder() / "cluster-started"
    with (shared_folder() / "cluster.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not started.exists():
            assert not cluster.conf.exists(), "the cluster did not start; an earlier failure says why"
            cluster.up()
            started.touch()
    return cluster


@pytest.fixture
def make_project(request, tmp_path, system_path):
    def make(cluster=None, root=tmp_path):
        project = Project(root, system_path, cluster)
        request.addfinalizer(project.close)
        return project

    return make


@pytest.fixture
def local(make_project):
    return make_project()


@pytest.fixture
def slurm(make_project, shared_cluster):
    return make_project(shared_cluster)


@pytest.fixture(params=["local", pytest.param("slurm", marks=pytest.mark.slurm)])
def project(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def private_slurm(request, make_project, slurm_installed):
    """Makes a project on a cluster that the test may set up as it likes, and may break."""

    def make(conf="", accounting=False):
        cluster = Cluster(new_shared_folder() / "slurm.conf")
        request.addfinalizer(lambda: cluster.sandbox("down"))
        cluster.up(conf, accounting)
        return make_project(cluster)

    return make


@pytest.fixture
def unprivileged(make_project):
    """Makes a project with this workflow, for a user who is not root."""

    def make(workflow, cluster=None):
        project = make_project(cluster, new_shared_folder())
        project.workflow(workflow)
        if os.geteuid() == 0:
            project.hand_over_to(pwd.getpwnam("nobody"))
        return project

    return make


@pytest.fixture(scope="session")
def faulty_filesystem(tmp_path_factory):
    """Gives the environment that turns on one of the faults in faulty_filesystem.c."""
    library = tmp_path_factory.mktemp("preload") / "faulty_filesystem.so"
    compiler = os.environ.get("CC", "cc")
    subprocess.run([compiler, "-shared", "-fPIC", "-o", library, HERE / "faulty_filesystem.c", "-ldl"], check=True)
    return lambda fault: {"LD_PRELOAD": library, "FAULT": fault, "ASAN_OPTIONS": "verify_asan_link_order=0"}
