"""Measures what a job's many tasks cost to record, and to merge. bench/README.md has the method."""

import argparse
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from recording import Result, calls_the_driver, cpu_seconds, descendants, print_results, write_log
from rig import FAKE_DRIVER, GPUSCOPE

TASKS = 16
GPUS = 8
# It takes a GPU where it can, and then only waits, so that sixteen fit any machine.
TASK = """
import ctypes, os, sys
if sys.argv[1] == "real":
    cuda, count, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(), ctypes.c_void_p()
    assert cuda.cuInit(0) == cuda.cuDeviceGetCount(ctypes.byref(count)) == 0
    assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), int(os.environ["RANK"]) % count.value) == 0
print(os.getpid(), flush=True)
sys.stdin.read()
"""


def play(folder: Path, pids: list[int]) -> None:
    """Busy GPUs, with the tasks spread over them."""
    gpus = [
        {"utilization": 100, "processes": [{"pid": pid, "memory_mib": 900, "utilization": 50} for pid in pids[i::GPUS]]}
        for i in range(GPUS)
    ]
    (folder / "next.json").write_text(json.dumps({"gpus": gpus}))
    (folder / "next.json").replace(folder / "scenario.json")


def recording_percent(gpuscope: str, folder: Path, driver: str | None, tasks: int, seconds: float) -> float:
    """The CPU of all processes that are not the tasks themselves, nor run the fake driver, which is slow."""
    environment = {**os.environ, "WORLD_SIZE": str(tasks), "LOCAL_WORLD_SIZE": str(tasks)}
    if driver:
        environment |= {"LD_LIBRARY_PATH": driver, "GPUSCOPE_FAKE_SCENARIO": str(folder / "scenario.json")}
    play(folder, [])
    command = [gpuscope, "run", "-q", "-o", f"{folder}/{tasks}/", "--", sys.executable, "-c", TASK]
    with ExitStack() as stack:
        runs = [
            stack.enter_context(
                subprocess.Popen(
                    [*command, "fake" if driver else "real"],
                    env=environment | {"RANK": str(rank)},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                )
            )
            for rank in range(tasks)
        ]
        jobs = [int(run.stdout.readline()) for run in runs if run.stdout]
        play(folder, jobs)
        time.sleep(seconds / 2)
        ours = [pid for run in runs for pid in [run.pid, *descendants(run.pid)] if pid not in jobs]
        ours = [pid for pid in ours if not (driver and calls_the_driver(pid))]
        cpu, start = cpu_seconds(ours), time.monotonic()
        time.sleep(seconds)
        return 100 * (cpu_seconds(ours) - cpu) / (time.monotonic() - start)


def recording_cost(gpuscope: str, folder: Path, driver: str | None, seconds: float) -> Iterator[Result]:
    crowd = recording_percent(gpuscope, folder, driver, TASKS, seconds)
    yield f"{TASKS} recorders on a node, % of a core", crowd, 5
    yield "The same, against one alone", crowd / recording_percent(gpuscope, folder, driver, 1, seconds), TASKS / 2


def write_team(template: Path, folder: Path, tasks: int) -> None:
    """Eight tasks on a host. Each sees its eight GPUs, and uses one."""
    folder.mkdir()
    for rank in range(tasks):
        host = f"node{rank // GPUS}"
        facts = {"subject": "command", "hostname": host, "environment.RANK": rank, "environment.WORLD_SIZE": tasks}
        with closing(sqlite3.connect(shutil.copy(template, folder / f"{rank}.gpuscope"))) as database, database:
            database.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", facts.items())
            database.execute("UPDATE gpus SET uuid = ? || gpu, used_by_job = gpu = ?", (f"GPU-{host}-", rank % GPUS))


def merging_seconds(gpuscope: str, folder: Path, tasks: int, length: int) -> tuple[float, float]:
    """The CPU time of `report`, and its peak MiB."""
    template, team = folder / f"{length}.gpuscope", folder / f"{tasks}-of-{length}"
    if not template.exists():
        write_log(folder / "log.csv", length)
        subprocess.run([gpuscope, "import", folder / "log.csv", "-o", template], capture_output=True, check=True)
    write_team(template, team, tasks)
    with subprocess.Popen([gpuscope, "report", team], stdout=subprocess.PIPE, text=True) as report:
        assert report.stdout is not None
        assert f"{tasks} tasks on {tasks // GPUS} hosts" in report.stdout.read()
        usage = os.wait4(report.pid, 0)[2]
    shutil.rmtree(team)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def merging_cost(gpuscope: str, folder: Path, length: int) -> Iterator[Result]:
    whole, memory = merging_seconds(gpuscope, folder, 128, length)
    print(f"128 recordings of {length} readings of {GPUS} GPUs: {whole:.2f} s of CPU, {memory:.0f} MiB", flush=True)
    yield "Merging 128, against 8 times 16", whole / (8 * merging_seconds(gpuscope, folder, 16, length)[0]), 1.5
    quarter = merging_seconds(gpuscope, folder, 128, length // 4)[0]
    yield "The same, against 4 times a quarter", whole / (4 * quarter), 1.5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuscope", default=str(GPUSCOPE))
    parser.add_argument("--seconds", type=float, default=20, help="how long the recorders are measured")
    parser.add_argument("--readings", type=int, default=3600, help="of each GPU, in each recording that is merged")
    parser.add_argument("--only", choices=["recording", "merging"])
    options = parser.parse_args()
    has_gpu = subprocess.run([options.gpuscope, "snapshot"], capture_output=True, check=False).returncode == 0
    results: list[Result] = []
    with tempfile.TemporaryDirectory() as name:
        if options.only != "merging":
            print("Recording on", "this machine's GPUs" if has_gpu else f"{GPUS} GPUs of the fake driver", flush=True)
            driver = None if has_gpu else str(FAKE_DRIVER)
            results += recording_cost(options.gpuscope, Path(name), driver, options.seconds)
        if options.only != "recording":
            results += merging_cost(options.gpuscope, Path(name), options.readings)
    print_results(results)


if __name__ == "__main__":
    main()
