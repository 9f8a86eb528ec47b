"""Measures the recorder, `report` and `serve` against their targets. bench/README.md has the method."""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

MIB = 2**20
GPUS = 8
DAY = 86_400
HEADER = (
    "timestamp, index, name, utilization.gpu [%], utilization.memory [%], memory.total [MiB], memory.used [MiB], "
    "temperature.gpu, power.draw [W], clocks.current.sm [MHz]\n"
)
# 64 threads that all wake up often, and where there is PyTorch a GPU whose load and memory keep changing.
JOB = """
import os, sys, threading, time
def work():
    while True:
        sum(range(2000))
        time.sleep(0.01)
try:
    import torch
    matrix = torch.randn(8192, 8192, device="cuda")
except (ImportError, RuntimeError, AssertionError):
    matrix = None
while len(os.listdir("/proc/self/task")) < 64:
    threading.Thread(target=work, daemon=True).start()
print(os.getpid(), flush=True)
while True:
    time.sleep(0.1)
    if matrix is not None:
        sum(matrix @ matrix for _ in range(8)).sum().item()
        torch.cuda.empty_cache()
"""
READ_CSV = "import sys, time, pandas; t = time.monotonic(); pandas.read_csv(sys.argv[1]); print(time.monotonic() - t)"

Result = tuple[str, float, float]


def descendants(pid: int) -> list[int]:
    children = [int(word) for f in Path(f"/proc/{pid}/task").glob("*/children") for word in f.read_text().split()]
    return children + [each for child in children for each in descendants(child)]


def cpu_seconds(pids: list[int]) -> float:
    return sum(time.clock_gettime((~pid << 3) | 2) for pid in pids)  # as clock_getcpuclockid makes it


def calls_the_driver(pid: int) -> bool:
    return Path(f"/proc/{pid}/comm").read_text() == "gpuscope-nvml\n"


def resident_mib(pids: list[int]) -> float:
    lines = (line for pid in pids for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return sum(int(line.split()[1]) for line in lines if line.startswith("VmRSS")) / 1024


def recorder_cost(gpuscope: str, folder: Path, seconds: float) -> Iterator[Result]:
    command = [gpuscope, "run", "-q", "-o", str(folder / "cost.gpuscope"), "--", sys.executable, "-c", JOB]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
        assert run.stdout is not None
        job = int(run.stdout.readline())
        try:
            time.sleep(seconds / 4)
            ours = [pid for pid in [run.pid, *descendants(run.pid)] if pid not in [job, *descendants(job)]]
            helpers = list(filter(calls_the_driver, ours))
            cpu, helper_cpu = cpu_seconds(ours), cpu_seconds(helpers)
            memory, start = resident_mib(ours), time.monotonic()
            time.sleep(seconds)
            percent = 100 * (cpu_seconds(ours) - cpu) / (time.monotonic() - start)
            helper_percent = 100 * (cpu_seconds(helpers) - helper_cpu) / (time.monotonic() - start)
            growth = resident_mib(ours) - memory
        finally:
            run.terminate()
    yield "Recorder's CPU, % of a core", percent, 1
    yield "Recorder's CPU, the aim", percent, 0.5
    yield "The driver's helper, which the aim needs", helper_percent, 0.5
    yield "Growth of its memory, MiB", growth, 1


def start_delay(gpuscope: str, folder: Path) -> Iterator[Result]:
    def first_output_ms(prefix: list[str]) -> float:
        start = time.monotonic()
        with subprocess.Popen([*prefix, "echo"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
            assert child.stdout is not None
            child.stdout.readline()
            return 1000 * (time.monotonic() - start)

    run = [gpuscope, "run", "-f", "-o", str(folder / "start.gpuscope"), "--"]
    yield (
        "Delay of the job's start, ms",
        statistics.median(first_output_ms(run) - first_output_ms([]) for _ in range(11)),
        50,
    )


def loss_at_kill(gpuscope: str, folder: Path) -> Iterator[Result]:
    rng = random.Random(0)
    recording = folder / "killed.gpuscope"
    losses = []
    for _ in range(10):
        start = time.monotonic()
        with subprocess.Popen([gpuscope, "record", "-f", "-o", recording], stderr=subprocess.DEVNULL) as recorder:
            time.sleep(rng.uniform(1.5, 3.5))
            recorder.kill()
            lived = time.monotonic() - start
        losses.append(
            lived - json.loads(subprocess.check_output([gpuscope, "report", "--json", recording]))["duration_seconds"]
        )
    yield "Most lost to SIGKILL, s", max(losses), 2


def write_log(path: Path, seconds: int) -> None:
    """As nvidia-smi writes it. Every reading differs from the last, which is the worst case."""
    rng = random.Random(0)
    cells = [
        f"NVIDIA H200, {rng.randrange(101)} %, {rng.randrange(101)} %, 143771 MiB, {rng.randrange(143_000)} MiB, "
        f"{rng.randrange(30, 85)}, {rng.uniform(70, 700):.2f} W, {rng.randrange(345, 1980)} MHz\n"
        for _ in range(10_007)
    ]
    with path.open("w") as log:
        log.write(HEADER)
        for second in range(seconds):
            stamp = (datetime(2026, 1, 10) + timedelta(seconds=second)).strftime("%Y/%m/%d %H:%M:%S")
            log.writelines(f"{stamp}.{gpu:03}, {gpu}, {cells[(second * GPUS + gpu) % 10_007]}" for gpu in range(GPUS))


def report_cost(gpuscope: str, recording: Path, seconds: int) -> tuple[float, float]:
    """Seconds, and peak MiB. A small process starts it: the peak counts the one that it was forked from."""
    script = (
        "import resource, subprocess, sys, time; t = time.monotonic(); subprocess.run(sys.argv[1:], check=True); "
        "print(time.monotonic() - t, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"
    )
    done = subprocess.run(
        [sys.executable, "-S", "-c", script, gpuscope, "report", "--json", recording], capture_output=True, check=True
    )
    report = json.loads(done.stdout)
    if len(report["gpus"]) != GPUS or round(report["duration_seconds"]) != seconds - 1:
        sys.exit("The report does not cover the log.")
    elapsed, peak_kib = map(float, done.stderr.split())
    return elapsed, peak_kib / 1024


def plot_ms(url: str, start: float, length: float) -> float:
    """Until the page has what it needs to draw that range, 1500 pixels wide."""
    began = time.monotonic()
    query = f"/api/series?from={start}&to={start + length}&points=1500&"
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url.replace("/?", query)) as answer:
        text = answer.read()
    elapsed = time.monotonic() - began
    if len(json.loads(text)["gpus"]) != GPUS:
        sys.exit("The series do not cover the log.")
    return 1000 * elapsed


def server_cost(gpuscope: str, recording: Path, seconds: int) -> Iterator[Result]:
    rng = random.Random(0)
    first_plots: list[float] = []
    zooms: dict[float, list[float]] = {seconds / 2**halvings: [] for halvings in range(1, 11)}
    for _ in range(5):
        start = time.monotonic()
        command = [gpuscope, "serve", str(recording), "--listen", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
            assert server.stdout is not None
            try:
                url = server.stdout.readline().strip()
                first_plots.append(1000 * (time.monotonic() - start) + plot_ms(url, 0, seconds))
                for length, times in zooms.items():
                    times.append(plot_ms(url, rng.uniform(0, seconds - length), length))
                memory = resident_mib([server.pid])
            finally:
                server.terminate()
    print(f"Serving a day: {memory:.0f} MiB")
    yield "serve: start to a day's series, ms", statistics.median(first_plots), 1000
    yield "serve: slowest depth of zoom, ms", max(map(statistics.median, zooms.values())), 100
    page = recording.with_suffix(".html")
    subprocess.run([gpuscope, "report", recording, "--html", page], check=True, stderr=subprocess.DEVNULL)
    yield "A day's HTML report, MB", page.stat().st_size / 1e6, 5


def long_recordings(gpuscope: str, folder: Path, seconds: int) -> Iterator[Result]:
    logs = [folder / "day.csv", folder / "ten.csv"]
    day, ten = (log.with_suffix(".gpuscope") for log in logs)
    for log, recording, length in zip(logs, (day, ten), (seconds, 10 * seconds), strict=True):
        write_log(log, length)
        subprocess.run([gpuscope, "import", log, "-o", recording], check=True, stderr=subprocess.DEVNULL)
    logs[1].unlink()
    yield "A day's bytes / the CSV's", day.stat().st_size / logs[0].stat().st_size, 0.5
    yield from server_cost(gpuscope, day, seconds)
    rounds = [
        (
            *report_cost(gpuscope, day, seconds),
            *report_cost(gpuscope, ten, 10 * seconds),
            float(subprocess.check_output([sys.executable, "-c", READ_CSV, logs[0]])),
        )
        for _ in range(5)
    ]
    day_seconds, day_mib, ten_seconds, ten_mib, pandas_seconds = map(statistics.median, zip(*rounds, strict=True))
    print(f"A day: {day.stat().st_size / MIB:.1f} MiB, report {day_seconds:.2f} s, read_csv {pandas_seconds:.2f} s")
    yield "report's time / pandas.read_csv's", day_seconds / pandas_seconds, 1
    yield "report's peak memory, MiB", max(day_mib, ten_mib), 256
    yield "report's time, ten days / one", ten_seconds / day_seconds, 10


def print_results(results: list[Result]) -> None:
    print(f"{'TARGET':40}{'MEASURED':>9}{'AT MOST':>9}  RESULT")
    for target, value, most in results:
        print(f"{target:40}{value:9.2f}{most:9.2f}  {'met' if value <= most else 'MISSED'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuscope", default="gpuscope")
    parser.add_argument("--seconds", type=float, default=60, help="for which the recorder is measured")
    parser.add_argument("--day", type=int, default=DAY, help="seconds in the long recording")
    parser.add_argument("--only", choices=["recorder", "reading"])
    arguments = parser.parse_args()
    gpuscope: str = arguments.gpuscope
    results: list[Result] = []
    with tempfile.TemporaryDirectory() as name:
        if arguments.only != "reading":
            results += [*start_delay(gpuscope, Path(name)), *loss_at_kill(gpuscope, Path(name))]
            if subprocess.run([gpuscope, "snapshot"], capture_output=True, check=False).returncode == 0:
                results += recorder_cost(gpuscope, Path(name), arguments.seconds)
            else:
                print("Skipped the recorder's cost: there is no GPU.")
        if arguments.only != "recorder":
            results += long_recordings(gpuscope, Path(name), arguments.day)
    print_results(results)


if __name__ == "__main__":
    main()
