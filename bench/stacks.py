"""Measures what sampling stacks costs, beside py-spy. bench/README.md has the method."""

import argparse
import contextlib
import math
import os
import shutil
import signal
import sqlite3
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from recording import Result, cpu_seconds, descendants, print_results, resident_mib

EAGER_SECONDS = 10  # for which the sampler takes more CPU time at first, so that short jobs get enough samples
STACK_TABLES = ["stack_texts", "packed_frames", "stacks", "stack_threads", "stack_sources"]


@dataclass
class Job:
    pid: int
    ours: list[int]  # all gpuscope's processes
    recording: Path
    progress: Path

    def rate(self, seconds: float) -> float:
        """Iterations a second."""
        first_count, first_time = struct.unpack("dd", self.progress.read_bytes())
        time.sleep(seconds)
        count, last_time = struct.unpack("dd", self.progress.read_bytes())
        return float((count - first_count) / (last_time - first_time)) if count > first_count else 1 / seconds


@contextlib.contextmanager
def recorded(gpuscope: str, kind: str, folder: Path) -> Iterator[Job]:
    recording, progress = folder / f"{kind}.gpuscope", folder / "progress"
    progress.write_bytes(bytes(16))
    script = Path(__file__).with_name("stacks_job.py")
    command = [gpuscope, "run", "-q", "-o", str(recording), "--", sys.executable, str(script), kind, str(progress)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as run:
        assert run.stdout is not None
        try:
            pid, name = run.stdout.readline().split(maxsplit=1)
            print("The job is", name.strip())
            theirs = {int(pid), *descendants(int(pid))}
            yield Job(int(pid), sorted({run.pid, *descendants(run.pid)} - theirs), recording, progress)
        finally:
            os.killpg(run.pid, signal.SIGTERM)


def cpu_percent(pids: list[int], seconds: float) -> float:
    cpu, start = cpu_seconds(pids), time.monotonic()
    time.sleep(seconds)
    return 100 * (cpu_seconds(pids) - cpu) / (time.monotonic() - start)


def slowdown(pairs: list[tuple[float, float]]) -> tuple[float, float]:
    """From rates alone and watched: the mean in percent, and two standard errors."""
    percents = [100 * math.log(alone / watched) for alone, watched in pairs]
    return statistics.mean(percents), 2 * statistics.stdev(percents) / math.sqrt(len(percents))


@contextlib.contextmanager
def paused(job: Job) -> Iterator[None]:
    """Stops the recorder, which the job does not notice."""
    (recorder,) = (pid for pid in job.ours if Path(f"/proc/{pid}/comm").read_text() == "gpuscope-record\n")
    os.kill(recorder, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(recorder, signal.SIGCONT)


def our_slowdown(job: Job, seconds: float) -> tuple[float, float]:
    """A job's speed drifts by more than the target, so many short pairs are taken in one run."""
    pairs = []
    for _ in range(max(2, int(seconds / 0.4))):
        with paused(job):
            alone = job.rate(0.2)
        pairs.append((alone, job.rate(0.2)))
    return slowdown(pairs)


@contextlib.contextmanager
def spying(py_spy: str, job: Job) -> Iterator[int]:
    output = str(job.recording.with_suffix(".txt"))
    command = [py_spy, "record", "--nonblocking", "--subprocesses", "--format", "raw", "-o", output, "-p", str(job.pid)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as spy:
        try:
            time.sleep(1)
            if spy.poll() is not None:
                sys.exit(f"py-spy failed. Under Yama it needs root; --py-spy '' leaves it out.\n{spy.communicate()[1]}")
            yield spy.pid
        finally:
            spy.kill()


def py_spy_cost(py_spy: str, job: Job) -> float:
    pairs, percents = [], []
    with paused(job):
        for _ in range(3):
            alone = job.rate(0.8)
            with spying(py_spy, job) as pid:
                cpu = cpu_seconds([pid])
                pairs.append((alone, job.rate(0.8)))
                percents.append(100 * (cpu_seconds([pid]) - cpu) / 0.8)
    mean, error = slowdown(pairs)
    print(f"py-spy takes {statistics.mean(percents):.1f}% of a core, and slows the job by {mean:.2f}% ± {error:.2f}%")
    return statistics.mean(percents)


def stack_bytes(recording: Path) -> tuple[int, int]:
    """What the samples take in the file, and what the tables take that they refer to."""
    with (
        contextlib.closing(sqlite3.connect(recording)) as file,
        contextlib.closing(sqlite3.connect(":memory:")) as copy,
    ):
        file.backup(copy)

        def freed_by(tables: list[str]) -> int:
            before = copy.execute("PRAGMA freelist_count").fetchone()[0]
            copy.executescript("".join(f"DROP TABLE {table};" for table in tables))
            pages = copy.execute("PRAGMA freelist_count").fetchone()[0] - before
            return int(pages * copy.execute("PRAGMA page_size").fetchone()[0])

        # Pages are too coarse for a few seconds. A row has 14 bytes more, and pages are about nine tenths full.
        (samples,) = copy.execute("SELECT sum(length(codes) + 14) / 0.9 FROM packed_stack_samples").fetchone()
        return int(samples), freed_by(STACK_TABLES)


def main_thread_rate(job: Job, seconds: float) -> float:
    """Over the recording's last seconds."""
    manual = (Path(__file__).parents[1] / "docs/reference/format.md").read_text()
    with contextlib.closing(sqlite3.connect(job.recording)) as file:
        file.executescript(manual[manual.index("CREATE TEMP VIEW stack_samples") :].partition(";")[0])
        query = "SELECT seconds FROM stack_samples JOIN stack_threads USING (thread) WHERE tid = ?"
        times = [row[0] for row in file.execute(query, (job.pid,))]
    first = max(times) - seconds
    return sum(1 for each in times if each > first) / seconds


def sampled_processes(recording: Path) -> int:
    with contextlib.closing(sqlite3.connect(recording)) as file:
        processes, threads = file.execute("SELECT count(DISTINCT pid), count(*) FROM stack_threads").fetchone()
    print(f"{threads} threads of {processes} processes were sampled")
    return int(processes)


def training_cost(gpuscope: str, py_spy: str, folder: Path, seconds: float) -> Iterator[Result]:
    with recorded(gpuscope, "training", folder) as job:
        time.sleep(EAGER_SECONDS)
        memory, (first_bytes, _) = resident_mib(job.ours), stack_bytes(job.recording)
        percent = cpu_percent(job.ours, seconds)
        sample_bytes, table_bytes = stack_bytes(job.recording)
        if sampled_processes(job.recording) < 9:
            sys.exit("Not all the job's processes were sampled.")
        print(f"Its main thread was looked at {main_thread_rate(job, seconds):.0f} times a second")
        hourly_bytes = (sample_bytes - first_bytes) * 3600 / seconds
        print(f"An hour's samples take {hourly_bytes / 1e6:.2f} MB; frames and sources {table_bytes / 1e6:.2f} MB")
        mean, error = our_slowdown(job, 1.5 * seconds)
        print(f"gpuscope slows the job by {mean:.2f}% ± {error:.2f}%, and its processes have {memory:.0f} MiB")
        if abs(mean - 0.5) < error:
            print("That is too uncertain to tell whether the target is met. More --seconds would narrow it.")
        yield "CPU with eight workers, % of a core", percent, 1.5
        yield "The job is slower by, %", mean, 0.5
        yield "Stacks of an hour, MB", (hourly_bytes + table_bytes) / 1e6, 5
        yield "Growth of memory, MiB", resident_mib(job.ours) - memory, 2
        if py_spy:
            yield "That CPU / py-spy's", percent / py_spy_cost(py_spy, job), 1.5 / 12.6


def crowd_cost(gpuscope: str, py_spy: str, folder: Path, seconds: float) -> Iterator[Result]:
    with recorded(gpuscope, "crowd", folder) as job:
        time.sleep(EAGER_SECONDS)
        yield "CPU with 500 processes, % of a core", cpu_percent(job.ours, 10 * math.ceil(seconds / 20)), 3
        sampled_processes(job.recording)
        if py_spy:
            with paused(job), spying(py_spy, job) as pid:
                print(f"py-spy takes {cpu_percent([pid], 2):.0f}% of a core")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuscope", default="gpuscope")
    parser.add_argument("--py-spy", default=shutil.which("py-spy") or "", help="empty to leave it out")
    parser.add_argument("--seconds", type=float, default=12, help="for which the recorder's CPU time is measured")
    parser.add_argument("--only", choices=["training", "crowd"])
    arguments = parser.parse_args()
    results: list[Result] = []
    with tempfile.TemporaryDirectory() as folder:
        for name, part in (("training", training_cost), ("crowd", crowd_cost)):
            if arguments.only in (None, name):
                results += part(arguments.gpuscope, arguments.py_spy, Path(folder), arguments.seconds)
    print_results(results)


if __name__ == "__main__":
    main()
