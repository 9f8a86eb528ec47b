"""Builds the wheel: the Python package, with the folder that `./dev install` makes inside it.

These are the hooks of PEP 517. They use the standard library alone, so that pip needs no index to build the wheel.
As a script, this writes the wheel into the folder that it is given.
"""

from __future__ import annotations

import base64
import hashlib
import io
import os
import re
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# A cross build names its processor in _PYTHON_HOST_PLATFORM, which sysconfig reads.
TAG = f"py3-none-manylinux_2_28_{sysconfig.get_platform().rpartition('-')[2]}"
LICENCES = ("LICENSE", "THIRD_PARTY.md")
# `man` and the shells look for these beside the environment's bin, and not inside a package.
BESIDE_COMMAND = ("share/man/", "share/bash-completion/", "share/zsh/", "share/fish/")

METADATA = """\
Metadata-Version: 2.1
Name: gpuscope
Version: {version}
Summary: See what GPUs are doing, record a job step by step, and learn why it is slow
Keywords: gpu,nvidia,cuda,monitor,profiler
Classifier: Environment :: GPU :: NVIDIA CUDA
Classifier: Framework :: IPython
Classifier: License :: OSI Approved :: MIT License
Classifier: Operating System :: POSIX :: Linux
Classifier: Typing :: Typed
Requires-Python: >=3.9
Provides-Extra: pandas
Requires-Dist: pandas>=1.3; extra == "pandas"
Provides-Extra: plot
Requires-Dist: matplotlib>=3.6; extra == "plot"
Description-Content-Type: text/markdown

{guide}"""

# A file's name in the wheel, its content, and whether it is a program.
Member = tuple[str, bytes, bool]


def _version() -> str:
    found = re.search(r"project\(gpuscope VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text(encoding="utf-8"))
    assert found is not None
    return found[1]


def _stem() -> str:
    return f"gpuscope-{_version()}"


def _metadata() -> bytes:
    guide = (ROOT / "docs/guides/python.md").read_text(encoding="utf-8")
    return METADATA.format(version=_version(), guide=guide).encode()


def _dist_info() -> Iterator[Member]:
    files = {
        "METADATA": _metadata(),
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: gpuscope_backend\nRoot-Is-Purelib: false\nTag: {TAG}\n".encode(),
        "entry_points.txt": b"[console_scripts]\ngpuscope = _gpuscope_command:main\n",
        **{f"licenses/{name}": (ROOT / name).read_bytes() for name in LICENCES},
    }
    return ((f"{_stem()}.dist-info/{name}", content, False) for name, content in files.items())


def _python_files() -> Iterator[Member]:
    source = ROOT / "python"
    for path in sorted([*source.glob("gpuscope/*.py"), source / "gpuscope/py.typed", source / "_gpuscope_command.py"]):
        yield path.relative_to(source).as_posix(), path.read_bytes(), False


def _product() -> Iterator[Member]:
    # The PYTHONPATH by which pip isolates a build would break conda, which is a Python program.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with tempfile.TemporaryDirectory() as folder:
        if subprocess.run(["bash", str(ROOT / "dev"), "install", folder], env=environment, check=False).returncode:
            raise SystemExit("The gpuscope program could not be built. The lines above say why.")
        for path in sorted(filter(Path.is_file, Path(folder).rglob("*"))):
            name = path.relative_to(folder).as_posix()
            place = f"{_stem()}.data/data" if name.startswith(BESIDE_COMMAND) else "gpuscope/_dist"
            yield f"{place}/{name}", path.read_bytes(), bool(path.stat().st_mode & 0o100)


def _record(members: list[Member]) -> Member:
    def digest(content: bytes) -> str:
        return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")

    own_name = f"{_stem()}.dist-info/RECORD"
    lines = [f"{name},sha256={digest(content)},{len(content)}\n" for name, content, _ in members]
    return own_name, "".join([*lines, f"{own_name},,\n"]).encode(), False


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: object = None) -> str:
    for name, content, _ in _dist_info():
        path = Path(metadata_directory, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return f"{_stem()}.dist-info"


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    if sys.platform != "linux":
        raise SystemExit("gpuscope runs on Linux only. On Windows, install it inside WSL2.")
    members = [*_python_files(), *_product(), *_dist_info()]
    path = Path(wheel_directory, f"{_stem()}-{TAG}.whl")
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as wheel:
        for name, content, is_program in [*members, _record(members)]:
            entry = zipfile.ZipInfo(name)  # Its date is fixed, so that the same files give the same wheel.
            entry.external_attr = (0o100755 if is_program else 0o100644) << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return path.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    listing = subprocess.run(["git", "ls-files", "-z"], cwd=ROOT, capture_output=True, check=False)
    if listing.returncode or not listing.stdout:
        raise SystemExit("A source package contains the files that git tracks, so it must be built in a git clone.")
    path = Path(sdist_directory, f"{_stem()}.tar.gz")
    with tarfile.open(path, "w:gz") as archive:
        for name in os.fsdecode(listing.stdout).split("\0")[:-1]:
            archive.add(ROOT / name, f"{_stem()}/{name}", recursive=False)
        entry = tarfile.TarInfo(f"{_stem()}/PKG-INFO")
        entry.size = len(_metadata())
        archive.addfile(entry, io.BytesIO(_metadata()))
    return path.name


if __name__ == "__main__":
    print(Path(sys.argv[1], build_wheel(sys.argv[1])))
