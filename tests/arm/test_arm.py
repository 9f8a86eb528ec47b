"""The Arm packages and unit tests, under QEMU. `./dev test arm` builds them, and lets Arm programs start."""

import os
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest
from support import ROOT, Place, need, outline

PACKAGES = ROOT / "build/packages-aarch64"

# These go through the whole corpus or a day of readings, which takes half an hour under QEMU.
SLOW = [
    "CorpusOfLines.*",
    "Causes.*",
    "*/CorpusOfRanks.*",
    "*/DocumentsOfTheCorpus.*",
    "*OfARealRecording",
    "*.ADayOf*",
]
NOT_EMULATED = [
    "DriverShares.*",  # QEMU has no perf,
    "InstructionSampling.*",  # and no system call filters.
    "*.AThreadThatRunsOnlyCHasAnEmptyStack/*",  # It adds a thread to each process.
    "Access.AnAncestorAnswersOnlyForItsDescendants",  # The kernel numbers its calls as x86-64 does.
    "NativeNames.AFileThatIsAnotherBuild*",  # There is no elfutils for Arm here,
    "SystemPython.*",  # and the system's Python is for x86-64.
]

JOB = """
echo '{"gpus": [{"utilization": 99, "gpm": {"sm": 95, "occupancy": 40, "tensor": 80},
                 "processes": [{"pid": '$$', "memory_mib": 500}]}]}' >next
mv next scenario.json
gpuscope mark load
sleep 2
gpuscope mark train
sleep 6
"""


def package(pattern: str) -> Path:
    (path,) = PACKAGES.glob(pattern)
    return path


@pytest.fixture(scope="module")
def product(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The tarball, unpacked."""
    folder = tmp_path_factory.mktemp("product")
    with tarfile.open(package("gpuscope-*-linux-aarch64.tar.gz")) as archive:
        archive.extractall(folder, filter="data")
    return next(folder.iterdir())


@pytest.fixture
def place(tmp_path: Path, product: Path) -> Place:
    place = Place(tmp_path)
    place.put_on_path(product / "bin")
    place.environment["LD_LIBRARY_PATH"] = str(ROOT / "build/arm/tests/fake_driver/current")
    place.environment["QEMU_LD_PREFIX"] = os.environ["QEMU_LD_PREFIX"]  # glibc 2.28, the oldest that is promised
    return place


def test_every_binary_is_for_arm_and_loads_with_pages_of_64_kib(place: Place, product: Path) -> None:
    binaries = [path for path in product.rglob("*") if path.is_file() and path.read_bytes().startswith(b"\x7fELF")]
    assert product / "lib/gpuscope/libgpuscope-injected.so" in binaries
    for path in binaries:
        headers = place.run(ROOT / "build/env-arm/bin/aarch64-conda-linux-gnu-readelf", "-hlW", path)
        assert "AArch64" in headers, path
        segments = [line.split() for line in headers.splitlines() if line.startswith("  LOAD")]
        assert {(int(offset, 16) - int(address, 16)) % 65536 for _, offset, address, *_ in segments} == {0}, path


def test_the_packages_say_that_they_are_for_arm(place: Place, product: Path) -> None:
    fields = place.run(need("dpkg-deb"), "--field", package("*_arm64.deb"), "Architecture", "Depends")
    assert "Architecture: arm64" in fields and "libdw1" in fields
    rpm = [need("rpm"), "--dbpath", str(place.folder / "database"), "--query", "--package", str(package("*.rpm"))]
    assert place.run(*rpm, "--queryformat", "%{ARCH}") == "aarch64"
    assert "libdw.so.1" in place.run(*rpm, "--requires")
    with zipfile.ZipFile(package("*-manylinux_2_28_aarch64.whl")) as wheel:
        assert wheel.read("gpuscope/_dist/bin/gpuscope") == (product / "bin/gpuscope").read_bytes()


def test_the_tarball_records_and_reports_a_job(place: Place) -> None:
    report = place.record("sh", "-c", JOB)
    assert (outline(report), report["exit_code"]) == ([("load", 0, 1), ("train", 0, 1)], 0)
    assert (report["gpus"][0]["name"], report["verdict"]) == ("NVIDIA H200", "gpu-compute")
    assert "aarch64" in place.run("gpuscope", "report", "--json", "job.gpuscope")
    assert "train" in place.run("gpuscope", "report", "job.gpuscope")


def test_the_unit_tests() -> None:
    left_out = ":".join(SLOW + NOT_EMULATED)
    command = [str(ROOT / "build/arm/tests/unit_tests"), "--gtest_brief=1", f"--gtest_filter=-{left_out}"]
    shards = [
        subprocess.Popen(command, env=os.environ | {"GTEST_TOTAL_SHARDS": "2", "GTEST_SHARD_INDEX": index})
        for index in "01"
    ]
    assert [shard.wait() for shard in shards] == [0, 0]
