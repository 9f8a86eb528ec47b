"""Each way to install, in a clean place: it must record a job there, and read its report."""

import os
import platform
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from support import ROOT, SYSTEM_PATH, Place, need, outline, package

LANGUAGES = Path(sys.executable).parent
LONG = 3600  # for a build from source
STEPS = [("load", 0, 1), ("train", 0, 1)]
BESIDE_PROGRAM = [
    "man/man1/gpuscope.1",
    "bash-completion/completions/gpuscope",
    "fish/vendor_completions.d/gpuscope.fish",
]
ONLY_IN_SYSTEM_PACKAGES = {"share/man/man1/gpuscope.1.gz", "lib/systemd/system/gpuscope.service"}

JOB = """
gpuscope mark load
until gpuscope report --json job.gpuscope 2>/dev/null | grep -q H200; do sleep 0.05; done
gpuscope mark train
"""
PYTHON_JOB = """
import gpuscope
with gpuscope.record("python.gpuscope"):
    with gpuscope.step("load"):
        pass
    gpuscope.mark("train")
print(gpuscope.__file__, gpuscope.binary(), gpuscope.__version__)
"""
R_JOB = """
library(gpuscope)
run <- gs_record({ gs_mark("load"); gs_mark("train") })
cat(gs_steps(run)$step, gs_devices()$name, find.package("gpuscope"), gs_binary(), sep = "\n")
"""


def files_in(folder: Path) -> set[str]:
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def check_command(place: Place, folder: Path) -> None:
    """The gpuscope in `folder` works, and finds what comes with it."""
    place.put_on_path(folder)
    assert shutil.which("gpuscope", path=place.environment["PATH"]) == str(folder / "gpuscope")
    report = place.record("sh", "-c", JOB)
    assert (outline(report), report["exit_code"], report["gpus"][0]["name"]) == (STEPS, 0, "NVIDIA H200")
    assert "load" in place.run("gpuscope", "report", "job.gpuscope")
    assert place.report("demo:starved")["verdict"].startswith("host-")


def check_prefix(place: Place, prefix: Path) -> None:
    check_command(place, prefix / "bin")
    libraries = place.run("ldd", prefix / "bin/gpuscope")
    assert f"{prefix}/bin/../lib/gpuscope/libsqlite3" in libraries
    assert "/build/" not in libraries
    assert (prefix / "lib/gpuscope/libgpuscope-injected.so").is_file()


def check_python(place: Place, requirement: str | Path, **variables: str) -> None:
    venv = place.folder / "venv"
    place.run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = [sys.executable, "-m", "pip", "--python", str(venv / "bin/python"), "--disable-pip-version-check"]
    place.run(*pip, "install", "--no-index", "--no-cache-dir", requirement, timeout=LONG, **variables)
    module, program, version = place.run(venv / "bin/python", "-c", PYTHON_JOB).split()
    assert Path(module).is_relative_to(venv) and Path(program).is_relative_to(venv)
    check_command(place, venv / "bin")
    assert outline(place.report("python.gpuscope")) == STEPS
    assert place.run("gpuscope", "--version") == f"gpuscope {version}\n"
    assert set(BESIDE_PROGRAM) <= files_in(venv / "share")


def check_r(place: Place, installation: str, **variables: str) -> None:
    """What `installation` has installed is found by a later session, without PATH."""
    library = place.folder / "library"
    library.mkdir()
    place.environment["R_LIBS_USER"] = str(library)
    place.run(LANGUAGES / "Rscript", "-e", installation, timeout=LONG, **variables)
    *said, found, program = place.run(LANGUAGES / "Rscript", place.write("job.R", R_JOB)).splitlines()
    assert said == ["load", "train", "NVIDIA H200"]
    assert Path(found).parent == library and Path(program).is_relative_to(place.folder)


def test_the_tarball(place: Place) -> None:
    tarball = package(f"gpuscope-*-linux-{platform.machine()}.tar.gz")
    top = tarball.name.removesuffix(".tar.gz")
    with tarfile.open(tarball) as archive:
        assert {(each.name.split("/")[0], each.uid, each.mode & 0o666) for each in archive} == {(top, 0, 0o644)}
        archive.extractall(place.folder, filter="data")
    moved = (place.folder / top).rename(place.folder / "moved here")
    check_prefix(place, moved)
    deployed = {f"gpuscope/deploy/{name}" for name in files_in(ROOT / "deploy")}
    assert {*BESIDE_PROGRAM, *deployed, "doc/gpuscope/licences/cli11/LICENSE"} <= files_in(moved / "share")

    (place.folder / "links").mkdir()
    (place.folder / "links/gpuscope").symlink_to(moved / "bin/gpuscope")
    (place.folder / "job.gpuscope").unlink()
    check_command(place, place.folder / "links")


def test_the_deb(place: Place, product: Path) -> None:
    root = place.folder / "root"
    for folder in ("info", "updates"):
        (root / "var/lib/dpkg" / folder).mkdir(parents=True)
    place.write("root/var/lib/dpkg/status", "")
    dpkg = [need("dpkg"), f"--root={root}", "--log=/dev/null", "--force-not-root,depends,bad-path"]
    place.run(*dpkg, "--path-include=*", "--install", package("*.deb"))  # Slim images leave out manuals.
    check_prefix(place, root / "usr")
    files = files_in(root / "usr")
    assert files_in(product) - files == {"share/man/man1/gpuscope.1", "share/zsh/site-functions/_gpuscope"}
    assert {*ONLY_IN_SYSTEM_PACKAGES, "share/zsh/vendor-completions/_gpuscope"} <= files
    assert "MIT License" in (root / "usr/share/doc/gpuscope/copyright").read_text()
    assert {line.split()[1] for line in place.run("dpkg-deb", "-c", package("*.deb")).splitlines()} == {"root/root"}
    assert "libcurl4" in place.run("dpkg-deb", "--field", package("*.deb"), "Depends")
    place.run(*dpkg, "--purge", "gpuscope")
    assert files_in(root / "usr") == set()


def test_the_rpm(place: Place, product: Path) -> None:
    prefix = place.folder / "prefix"
    rpm = [need("rpm"), "--dbpath", str(place.folder / "database")]
    place.run(*rpm, "--install", "--nodeps", "--noplugins", "--includedocs", "--prefix", prefix, package("*.rpm"))
    check_prefix(place, prefix)
    assert files_in(product) - files_in(prefix) == {"share/man/man1/gpuscope.1"}
    assert files_in(prefix) >= ONLY_IN_SYSTEM_PACKAGES
    assert (prefix / "bin/gpuscope").read_bytes() == (product / "bin/gpuscope").read_bytes()
    assert "glibc >= 2.28" in place.run(*rpm, "--query", "--requires", "gpuscope")
    related = place.run(*rpm, "--query", "--requires", "--provides", "gpuscope").split()
    assert [name for name in related if ".so" in name] == ["libcurl.so.4()(64bit)"]
    # A folder that the system owns too can conflict with it.
    owned = place.run(*rpm, "--query", "--list", "--package", package("*.rpm")).splitlines()
    assert [path for path in owned if "gpuscope" not in path] == []
    place.run(*rpm, "--erase", "--noplugins", "gpuscope")
    assert files_in(prefix) == set()


def test_the_wheel(place: Place) -> None:
    check_python(place, package("*.whl"))


def test_the_r_package(place: Place) -> None:
    install = f"install.packages('{package('gpuscope_*.tar.gz')}', repos = NULL)"
    check_r(place, f"{install}; gpuscope::install_gpuscope('{package('*-linux-*.tar.gz')}')")


def test_every_package_has_its_checksum() -> None:
    checked = subprocess.check_output(["sha256sum", "--check", "SHA256SUMS"], cwd=package("SHA256SUMS").parent)
    assert len(checked.splitlines()) == 5


@pytest.fixture(scope="module")
def url(tmp_path_factory: pytest.TempPathFactory) -> str:
    """Of a repository that holds the checkout as it is now, committed or not."""
    place = Place(tmp_path_factory.mktemp("origin"))
    repository = place.folder / "gpuscope.git"
    place.run("git", "init", "--bare", repository)
    git = ["git", f"--git-dir={repository}", f"--work-tree={ROOT}", "-c", "user.name=test", "-c", "user.email="]
    place.run(*git, "add", "--all")
    place.run(*git, "commit", "--message", "All")
    return f"file://{repository}"


@pytest.fixture
def building(request: pytest.FixtureRequest, product: Path) -> dict[str, str]:
    """The variables under which ./dev installs. A real build needs the user's own, for conda and npm."""
    if request.config.getoption("--from-source"):
        return {**os.environ, "GPUSCOPE_DIST": "", "LD_LIBRARY_PATH": ""}
    return {"GPUSCOPE_DIST": str(product), "PATH": SYSTEM_PATH}


def test_git_clone_and_dev_install(place: Place, url: str, building: dict[str, str]) -> None:
    place.run("git", "clone", url, "clone")
    place.run("clone/dev", "install", "my prefix", timeout=LONG, **building)
    shutil.rmtree(place.folder / "clone")
    check_prefix(place, place.folder / "my prefix")


def test_pip_from_git(place: Place, url: str, building: dict[str, str]) -> None:
    check_python(place, f"git+{url}", **building)


def test_r_from_git(place: Place, url: str, building: dict[str, str]) -> None:
    own = {name: str(place.folder / name) for name in ("R_USER_DATA_DIR", "R_USER_CONFIG_DIR")}
    place.environment |= own
    install = f"remotes::install_git('{url}', subdir = 'r', dependencies = FALSE)"
    check_r(place, f"{install}; gpuscope::install_gpuscope('{url}')", **building | own)


def test_a_prebuilt_folder_without_the_program_is_refused(place: Place) -> None:
    result = place.attempt(ROOT / "dev", "install", "prefix", GPUSCOPE_DIST=str(place.folder))
    assert result.returncode == 1
    assert "has no bin/gpuscope" in result.stderr
    assert not (place.folder / "prefix").exists()
