"""What `cmake --install` and CPack make of the build under test. Nothing is compiled again."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import REPOSITORY, STINT
from needs import give_up, need

BUILD = STINT.parent
EVERYWHERE = {
    "bin/stint",
    "share/stint/stint.schema.json",
    "share/stint/stint-controller.sbatch",
    "share/bash-completion/completions/stint",
    "share/fish/vendor_completions.d/stint.fish",
    "share/doc/stint/docs/install.md",
}

pytestmark = pytest.mark.skipif(not (BUILD / "CPackConfig.cmake").exists(), reason="$STINT is not in a build folder")


def output_of(*command):
    result = subprocess.run([need(str(command[0])), *command[1:]], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def need_debian_bundle():
    cache = (BUILD / "CMakeCache.txt").read_text()
    if "STINT_BUNDLE:BOOL=ON" not in cache or "SQLite3_LIBRARY:FILEPATH=/usr/lib/" not in cache:
        pytest.skip("packages are made from the system's libraries, bundled")
    need("dpkg")


def assert_runs_the_example(local, prefix):
    shutil.copytree(prefix / "share/doc/stint/examples/mosaic", local.folder, dirs_exist_ok=True)
    assert not local.exists("mosaic.png")
    # A bare copy, as compute nodes get.
    local.binary = shutil.copy(prefix / "bin/stint", local.root / "stint")
    local.run("--set", "width=160", "--set", "height=100")
    assert (local.folder / "mosaic.png").read_bytes().startswith(b"\x89PNG")


def assert_has_notices(prefix, more=()):
    """There is one for each library that the build looks for."""
    folder = prefix / "share/doc/stint/licenses"
    found = re.findall(
        r"^(?:find_package|pkg_check_modules)\((\w+)", (REPOSITORY / "cmake/Dependencies.cmake").read_text(), re.M
    )
    notices = {re.sub("[^a-z]", "", path.name.lower()): path for path in folder.iterdir()}
    for library in {*found, "libstdc", "libgcc", *more} - {"Threads", "PkgConfig"}:
        name = re.sub("[^a-z]", "", library.lower())
        assert "copyright" in (notices.get(name) or notices["lib" + name]).read_text(errors="replace").lower()
    assert "Lesser General Public License" in (folder / "common-licenses/LGPL-2.1").read_text()


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    output_of("cmake", "--install", BUILD, "--prefix", folder)
    return folder


def test_the_installed_tree_is_whole_and_runs(local, prefix):
    need("scdoc")
    pages = {"share/man/man1/stint.1", "share/man/man5/stint.toml.5"}
    assert EVERYWHERE | pages | {"share/zsh/site-functions/_stint"} <= files_in(prefix)
    assert "$ORIGIN" not in output_of("readelf", "--dynamic", prefix / "bin/stint")
    assert_runs_the_example(local, prefix)


@pytest.mark.parametrize("is_linked", [False, True])
def test_the_modulefile_finds_its_prefix(local, prefix, is_linked):
    start = next(filter(Path.exists, (Path(f"/usr/share/{tool}/init/bash") for tool in ("lmod/lmod", "modules"))), None)
    if not start:
        give_up("neither Lmod nor Environment Modules is installed")
    folder = prefix / "share/modulefiles"
    if is_linked:
        (local.folder / "stint").mkdir()
        for file in (folder / "stint").iterdir():
            (local.folder / "stint" / file.name).symlink_to(file)
        folder = local.folder
    script = '. "$1"; module use "$2"; module load stint; command -v stint'
    assert local.spawn(["bash", "-c", script, "-", start, folder]).wait().stdout == f"{prefix}/bin/stint\n"


def test_the_deb_follows_debian_and_needs_only_libc(local):
    need_debian_bundle()
    output_of("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", "DEB", "-B", local.root / "deb")
    (deb,) = local.root.glob("deb/*.deb")
    assert re.fullmatch(r"libc6 \(>= [\d.]+\)\n", output_of("dpkg-deb", "--field", deb, "Depends"))
    output_of("dpkg-deb", "--extract", deb, local.root / "unpacked")
    files = files_in(local.root / "unpacked/usr")
    assert EVERYWHERE | {"share/man/man1/stint.1.gz", "share/zsh/vendor-completions/_stint"} <= files
    assert not [name for name in files if "modulefiles" in name or ".stint" in name]
    assert_has_notices(local.root / "unpacked/usr")


def test_the_tarball_needs_no_library_and_runs(local):
    need_debian_bundle()
    if not (BUILD / "static/stint").exists():
        give_up("the target stint_static is not built")
    output_of("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", "TGZ", "-B", local.root / "tgz")
    (tarball,) = local.root.glob("tgz/*.tar.gz")
    output_of("tar", "-xf", tarball, "-C", local.root)
    prefix = local.root / tarball.name.removesuffix(".tar.gz")
    assert files_in(prefix) >= EVERYWHERE
    assert_has_notices(prefix, ["glibc"])
    assert "no dynamic section" in output_of("readelf", "--dynamic", prefix / "bin/stint")
    # These load the host's own libraries, even into a static program.
    assert not re.findall(
        r" (getpw\w+|getgr[gn]\w+|getaddrinfo|gethostby\w+)$", output_of("nm", BUILD / "static/stint"), re.M
    )
    assert_runs_the_example(local, prefix)


def test_the_conda_recipe_has_the_programs_version(local):
    version = local.stint("--version").stdout.split()[-1]
    assert f'version: "{version}"' in (REPOSITORY / "packaging/conda/recipe.yaml").read_text()
