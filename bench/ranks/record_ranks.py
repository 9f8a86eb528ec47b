"""Records distributed jobs on one GPU. README.md has the method."""

import argparse
import contextlib
import csv
import os
import re
import signal
import subprocess
import time
from pathlib import Path

FIRST_PORT = 29600
WARM_UP = ["import torch._dynamo", "import torch.distributed.run", "import cupy, mpi4py"]


def command_of(gpuscope: Path, case: dict[str, str], port: int) -> list[str]:
    """With the launch "tasks", each rank has a `run` of its own, and the recordings go into a folder."""
    output = f"{case['case']}/" if case["launch"] == "tasks" else f"{case['case']}.gpuscope"
    run = [str(gpuscope), "run", *case["options"].removesuffix("-").split(), "--force", "-o", output, "--"]
    torchrun = ["python3", "-m", "torch.distributed.run", f"--master-port={port}", f"--nproc-per-node={case['ranks']}"]
    launches = {
        "alone": [*run, "python3"],
        "torchrun": [*run, *torchrun],
        "tasks": [*torchrun, "--no-python", *run, "python3"],
        "mpirun": [*run, "mpirun", "-n", case["ranks"], "python3"],
    }
    return [*launches[case["launch"]], *case["job"].split()]


def end_leftovers(mark: bytes) -> None:
    """Launchers give their ranks groups of their own, so a variable has to find them."""
    for environment in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            if mark in environment.read_bytes().split(b"\0"):
                os.kill(int(environment.parent.name), signal.SIGKILL)


def record(gpuscope: Path, folder: Path, case: dict[str, str], port: int) -> subprocess.Popen[bytes]:
    """Returns once the job has printed its rate, so that the next job's imports overlap its exit."""
    log = folder / f"{case['case']}.log"
    began = time.monotonic()
    with log.open("w") as output:
        process = subprocess.Popen(
            ["timeout", "-k", "8", case["seconds"], *command_of(gpuscope, case, port)],
            cwd=folder,
            env=os.environ | {"PYTHONUNBUFFERED": "1", "RANKS_CASE": case["case"]},
            stdout=output,
            stderr=output,
        )
    while process.poll() is None and not re.search(r"^rate ", log.read_text(errors="replace"), re.M):
        time.sleep(0.05)
    if process.returncode is not None:
        end_leftovers(f"RANKS_CASE={case['case']}".encode())
    print(f"{case['case']:28}{time.monotonic() - began:5.1f} s  status {process.returncode}", flush=True)
    return process


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gpuscope", type=Path, help="the program")
    parser.add_argument("folder", type=Path, help="a copy of tests/data/ranks; the recordings go there too")
    parser.add_argument("cases", nargs="*", help="names from its cases.tsv (default: all)")
    arguments = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.setdefault("PYTHONPYCACHEPREFIX", str(arguments.folder.resolve() / "bytecode"))
    os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    for process in [subprocess.Popen(["python3", "-c", line]) for line in WARM_UP]:
        process.wait()
    with (arguments.folder / "cases.tsv").open() as table:
        cases = [
            row for row in csv.DictReader(table, delimiter="\t") if row["case"] in (arguments.cases or [row["case"]])
        ]
    gpuscope = arguments.gpuscope.resolve()
    processes = [record(gpuscope, arguments.folder, case, port) for port, case in enumerate(cases, FIRST_PORT)]
    for case, process in zip(cases, processes, strict=True):
        process.wait()
        end_leftovers(f"RANKS_CASE={case['case']}".encode())


if __name__ == "__main__":
    main()
