"""The fixture `work` is a fresh folder on the site that $STINT_TEST_SITE names. scripts/test-site sets that."""

import hashlib
import os
import subprocess

import pytest

pytest.register_assert_rewrite("hosts")

from harness import STINT  # noqa: E402
from hosts import Site, Work  # noqa: E402


@pytest.fixture(scope="session")
def site():
    if "STINT_TEST_SITE" not in os.environ:
        pytest.fail("run these tests with scripts/test-site")
    return Site(os.environ["STINT_TEST_SITE"])


@pytest.fixture(scope="session")
def program_folder(site, tmp_path_factory):
    """Where stint is on the site. It is stripped, since each run copies it over NFS."""
    stripped = tmp_path_factory.mktemp("program") / "stint"
    subprocess.run(["strip", "-o", stripped, STINT], check=True)
    program = stripped.read_bytes()
    folder = f"/home/ada/programs/{hashlib.sha256(program).hexdigest()[:16]}"
    install = f"mkdir -p {folder} && cd {folder} && cat >$$ && chmod +x $$ && mv -n $$ stint && rm -f $$"
    site.run("head", install, stdin=program)
    return folder


@pytest.fixture
def work(site, program_folder):
    work = Work(site, program_folder)
    yield work
    work.close()
