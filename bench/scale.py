"""Measures how a report grows with the number of ranks. bench/README.md has the method."""

import argparse
import json
import os
import resource
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from recording import Result, print_results
from rig import FAKE_DRIVER, GPUSCOPE

CASES = ["healthy", "straggler", "hang", "death"]
SIZES = [64, 256, 1024]
GPUS = 8
ODD_RANK = 43
USUAL_OPEN_FILES = 1024
SCREEN_LINES = 50

# A stand-in for PyTorch's module: two ranks meet at a pair of pipes.
COLLECTIVES = """
import os
rank = int(os.environ["RANK"])
pipes = [os.open(f"pipe{i}", os.O_WRONLY if i == rank else os.O_RDONLY) for i in (0, 1)]
def all_reduce():
    os.write(pipes[rank], b".")
    if not os.read(pipes[1 - rank], 1):
        raise RuntimeError("Connection closed by peer")
"""
JOB = """
import fcntl, json, os, signal, sys, time
from torch.distributed.distributed_c10d import all_reduce, rank
case, seconds = sys.argv[1], float(sys.argv[2])
fault = case if rank == 1 else ""
def show(utilization, sm):
    process = {"pid": os.getpid(), "memory_mib": 60000, "utilization": utilization}
    with open(f"next{rank}", "w") as file:
        json.dump({"gpus": [{"utilization": utilization, "gpm": {"sm": sm}, "processes": [process]}]}, file)
    os.rename(f"next{rank}", f"scenario{rank}.json")
def mark(name):
    with open(os.environ["GPUSCOPE_MARKS"], "a") as marks:
        marks.write(f"{time.time()}\\t{os.getpid()}\\tstep\\t{name}\\n")
def augment():
    time.sleep(0.15 if fault == "straggler" else 0.002)
def train():
    time.sleep(0.1)
# A GPU that waits in a collective is fully used, with few of its SMs.
show(*((40, 36) if fault == "straggler" else (100, 43) if case == "straggler" else (100, 90)))
steps = int(seconds * (4 if case == "straggler" else 10))
for step in range(steps):
    if step % 20 == 0:
        mark("epoch")
    if case == "hang" and step == steps // 3:
        signal.alarm(int(seconds))
        show(*((0, 0) if fault else (100, 12)))
        if fault:
            with open("cache.lock", "w") as held, open("cache.lock", "w") as wanted:
                fcntl.flock(held, fcntl.LOCK_EX)
                fcntl.flock(wanted, fcntl.LOCK_EX)
    if fault == "death" and step == steps - 1:
        raise ValueError("a label is out of range")
    augment()
    train()
    all_reduce()
"""


def record_pairs(gpuscope: str, folder: Path, seconds: float) -> None:
    """For each case, a usual rank and the odd one. They are real processes, each with one GPU of the fake driver."""
    module = folder / "site-packages/torch/distributed/distributed_c10d.py"
    module.parent.mkdir(parents=True)
    module.write_text(COLLECTIVES)
    runs = []
    for case in CASES:
        (folder / case).mkdir()
        (folder / case / "train.py").write_text(JOB)
        for rank in (0, 1):
            os.mkfifo(folder / case / f"pipe{rank}")
        for rank in (0, 1):
            scenario = folder / case / f"scenario{rank}.json"
            scenario.write_text(json.dumps({"gpus": [{}]}))
            environment = os.environ | {
                "RANK": str(rank),
                "WORLD_SIZE": "2",
                "PYTHONPATH": str(folder / "site-packages"),
                "LD_LIBRARY_PATH": str(FAKE_DRIVER),
                "GPUSCOPE_FAKE_SCENARIO": str(scenario),
            }
            job = [sys.executable, "train.py", case, str(seconds)]
            command = [gpuscope, "run", "-q", "--interval", "500ms", "-o", f"{rank}.gpuscope", "--", *job]
            runs.append(subprocess.Popen(command, cwd=folder / case, env=environment, stderr=subprocess.DEVNULL))
    for run in runs:
        run.wait()


def write_job(pair: Path, folder: Path, size: int) -> None:
    """Copies the pair's recordings, and gives each copy its own rank, host, GPU and PID."""
    folder.mkdir()
    for rank in range(size):
        host, place = f"node{rank // GPUS:03}", rank % GPUS
        copy = shutil.copy(pair / f"{int(rank == ODD_RANK)}.gpuscope", folder / f"{rank}.gpuscope")
        with closing(sqlite3.connect(copy)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            (old,) = database.execute("SELECT value FROM facts WHERE name = 'pid'").fetchone()
            new = {"rank": rank, "old": int(old), "pid": 5000 + place, "host": host, "place": place}
            facts = {"hostname": host, "machine.boot_id": host, "pid": new["pid"]}
            facts |= {"environment.RANK": rank, "environment.WORLD_SIZE": size}
            database.executemany("REPLACE INTO facts VALUES (?, ?)", facts.items())
            for change in [
                "gpus SET uuid = 'GPU-' || :host || '-' || :place, pci_address = '0000:0' || :place || ':00.0'",
                "processes SET pid = :pid, rank = :rank WHERE pid = :old",
                "threads SET tid = :pid WHERE tid = :old",
                "stack_threads SET pid = :pid, tid = :pid, rank = :rank WHERE pid = :old",
                "stack_waits SET other_pid = iif(other_pid = :old, :pid, NULL)",
            ]:
                database.execute(f"UPDATE {change}", new)


def report(gpuscope: str, *arguments: str | Path) -> tuple[str, float, float]:
    """What it printed, its CPU time, and its peak MiB."""
    command = [gpuscope, "report", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        assert process.stdout is not None
        text = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, text
    return text, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure(gpuscope: str, folder: Path, case: str) -> Iterator[Result]:
    for size in SIZES:
        if not (folder / f"{case}-{size}").exists():
            write_job(folder / case, folder / f"{case}-{size}", size)
    forms: dict[str, list[str | Path]] = {
        "text": [],
        "JSON": ["--json"],
        "HTML": ["--html", folder / "page.html", "--force"],
    }
    for form, options in forms.items():
        results = [report(gpuscope, folder / f"{case}-{size}", *options) for size in SIZES]
        texts, seconds, mebibytes = zip(*results, strict=True)
        times = ", ".join(f"{each:.2f}" for each in seconds)
        print(f"{case}, as {form}: {times} s of CPU for {SIZES} ranks, and at most {mebibytes[-1]:.0f} MiB", flush=True)
        yield f"{case}, {form}: 1,024 over 16 x 64", seconds[2] / (16 * seconds[0]), 1.5
        yield f"{case}, {form}: 1,024 over 4 x 256", seconds[2] / (4 * seconds[1]), 1.5
        if form == "text":
            yield f"{case}: lines for 1,024 ranks", texts[-1].count("\n"), SCREEN_LINES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuscope", default=str(GPUSCOPE))
    parser.add_argument("--seconds", type=float, default=30, help="for which each job trains")
    parser.add_argument("--keep", type=Path, help="a folder for the recordings. Those that it has are used again.")
    parser.add_argument("--only", choices=CASES)
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (USUAL_OPEN_FILES, USUAL_OPEN_FILES))
    with tempfile.TemporaryDirectory() as name:
        folder = (options.keep or Path(name)).absolute()
        if not (folder / CASES[0]).exists():
            record_pairs(options.gpuscope, folder, options.seconds)
        cases = [options.only] if options.only else CASES
        print_results([result for case in cases for result in measure(options.gpuscope, folder, case)])


if __name__ == "__main__":
    main()
