"""Checks `run --trace` against CUDA's events, and measures what recording, tracing and --blocking-sync cost a job.

It needs a GPU. To check another CUDA release, build workloads.cu with it, and name its CUPTI in GPUSCOPE_CUPTI.
"""

import argparse
import json
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
PARTS = ["agreement", "counts", "recorded", "slowdown", "blocking"]
TOLERANCE = 0.02
RESOLUTION = 0.01
WINDOW_SECONDS = 1.5


def slowdowns_of(bare: list[dict[str, Any]], ours: list[dict[str, Any]]) -> list[float]:
    return [before["rate"] / after["rate"] - 1 for before, after in zip(bare, ours, strict=True)]


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options = options
        self.folder = folder
        self.cuda = options.workloads or str(folder / "workloads")
        self.good = True
        if not options.workloads:
            subprocess.run(["nvcc", "-O2", "-arch=native", HERE / "workloads.cu", "-o", self.cuda], check=True)

    def python(self, framework: str, *words: object) -> list[str]:
        return [getattr(self.options, framework), str(HERE / "workloads.py"), *map(str, words)]

    def run(self, name: str, flags: list[str] | None, job: list[str]) -> list[dict[str, Any]]:
        """What the job prints. Without flags it runs without gpuscope."""
        recorded = [self.options.gpuscope, "run", "-q", "--force", "-o", str(self.path(name)), *(flags or []), "--"]
        command = job if flags is None else recorded + job
        done = subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=120)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def path(self, name: str) -> Path:
        return self.folder / f"{name}.gpuscope"

    def query(self, name: str, sql: str, *values: object) -> float:
        return float(sqlite3.connect(self.path(name)).execute(sql, values).fetchone()[0] or 0)

    def agreement(self) -> None:
        jobs = {"cuda": [self.cuda, "agree"]} | {name: self.python(name, name) for name in ("torch", "cupy", "jax")}
        for name, job in jobs.items():
            for said in self.run(name, ["--trace"], job):
                if "step" in said:
                    sql = "SELECT sum(seconds) FROM trace_sums WHERE kind = 'budget' AND steps = ? AND name = ?"
                    what, theirs = said["step"], said["seconds"]
                    ours = self.query(name, sql, what, said["budget"])
                else:
                    sql = "SELECT max(amount) FROM trace_sums WHERE kind = 'memory' AND name = ?"
                    what, theirs = f"peak {said['peak']} MiB", said["bytes"] / 2**20
                    ours = self.query(name, sql, said["peak"]) / 2**20
                self.good &= abs(ours / theirs - 1) <= TOLERANCE
                print(f"{name:6} {what:16} its own {theirs:11.5f}  traced {ours:11.5f}  {ours / theirs - 1:+.2%}")

    def counts(self) -> None:
        """Each job knows what it did. The trace must have exactly that, and report no loss."""
        seconds = str(self.options.seconds / 2)
        sql = "SELECT sum(count) FROM trace_sums WHERE kind = ? OR (kind = 'setup' AND name = ?)"
        for job in (["calls"], ["stress", seconds], ["host-wait", seconds], ["replay", seconds]):
            said = self.run(job[0], ["--trace"], [self.cuda, *job])[0]
            expected = {"kernel": said["launches"], "dropped": 0}
            expected |= {name: said[name] for name in ("blocked", "allocation", "free") if name in said}
            counted = {name: round(self.query(job[0], sql, name, name)) for name in expected}
            good = counted == expected and said.get("grown_bytes", 0) <= 0
            self.good &= good
            print(f"{job[0]:10} {counted}" + ("" if good else f" is WRONG: the job says {said}"), flush=True)

    def rounds(self, title: str, job: list[str], variants: list[list[str]], count: int) -> list[list[dict[str, Any]]]:
        """Each round runs the job bare and in each variant, in an order that turns. The bare results come first."""
        runs: list[list[str] | None] = [None, *variants]
        results: list[list[dict[str, Any]]] = [[] for _ in runs]
        for number in range(count):
            for place in range(len(runs)):
                which = (place + number) % len(runs)
                name = "-".join([title, *(runs[which] or [])]).replace(" ", "-")
                results[which].append(self.run(name, runs[which], job)[0])
        return results

    def pairs(self, title: str, job: list[str], variants: list[list[str]]) -> None:
        results = self.rounds(title, job, variants, self.options.pairs)
        for flags, each in zip(variants, results[1:], strict=True):
            slowdowns = slowdowns_of(results[0], each)
            cores = ""
            if "cores" in each[0]:
                before, after = (statistics.median(run["cores"] for run in side) for side in (results[0], each))
                cores = f"; cores {before:.2f} to {after:.2f}"
            print(
                f"{title:24} {' '.join(flags) or 'run':16} slower by {statistics.median(slowdowns):+.1%} "
                f"({min(slowdowns):+.1%} to {max(slowdowns):+.1%}; bare {results[0][0]['rate']:.1f}/s){cores}",
                flush=True,
            )

    def recorded(self) -> None:
        """Polling shares the driver's locks with the job. Two runs of that job differ by more than this costs, so
        one run goes on throughout, and a recorder comes and goes."""
        with subprocess.Popen(
            [self.cuda, "launch-on"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        ) as job:

            def rate_after(seconds: float) -> float:
                assert job.stdin is not None and job.stdout is not None
                time.sleep(seconds)
                job.stdin.write(b"?")
                return float(job.stdout.readline())

            command = [self.options.gpuscope, "record", "-f", "-o", str(self.path("recorded")), "--interval", "200ms"]
            slowdowns = []
            rate_after(3)
            for _ in range(self.options.recorded_pairs):
                rate_after(0.1)
                bare = rate_after(WINDOW_SECONDS)
                with subprocess.Popen([*command, "--pid", str(job.pid)], stderr=subprocess.DEVNULL) as recorder:
                    rate_after(0.4)  # the recorder's start, which a job pays once
                    slowdowns.append(bare / rate_after(WINDOW_SECONDS) - 1)
                    recorder.terminate()
                if self.query("recorded", "SELECT count(*) FROM gpu_readings") < WINDOW_SECONDS / 0.2:
                    sys.exit("The recorder did not read the GPU.")
        margin = 2 * statistics.stdev(slowdowns) / len(slowdowns) ** 0.5
        resolved = margin <= RESOLUTION / 2
        self.good &= resolved
        print(
            f"launches while recorded: slower by {statistics.mean(slowdowns):+.2%} ± {margin:.2%} "
            f"(mean and two standard errors of {len(slowdowns)} pairs)"
            + ("" if resolved else f"; that does not resolve {RESOLUTION:.0%}: give more --recorded-pairs"),
            flush=True,
        )

    def slowdown(self) -> None:
        seconds = self.options.seconds
        jobs = {
            "launches": [self.cuda, "launches", str(seconds)],
            "replay": [self.cuda, "replay", str(seconds)],
            "resnet18": self.python("torch", "resnet", 18, 4, seconds),
            "resnet50": self.python("torch", "resnet", 50, 256, seconds / 2),
        }
        for name in self.options.jobs:
            self.pairs(name, jobs[name], [["--trace"]])

    def blocking(self) -> None:
        for wait, microseconds in [("waits", 10), ("waits", 1000), ("waits", 50000), ("events", 50000)]:
            job = [self.cuda, wait, "0.5", str(microseconds)]
            self.pairs(f"{wait} of {microseconds} us", job, [["--blocking-sync"]])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--gpuscope", default="gpuscope")
    parser.add_argument("--workloads", help="workloads.cu, built; without it nvcc does that")
    for framework in ("torch", "cupy", "jax"):
        parser.add_argument(f"--{framework}", default="python3", help="a Python that has it")
    jobs = ["launches", "replay", "resnet18", "resnet50"]
    parser.add_argument("--jobs", nargs="+", choices=jobs, default=jobs, help="of the part `slowdown`")
    parser.add_argument("--pairs", type=int, default=5)
    parser.add_argument("--recorded-pairs", type=int, default=50, help="of the part `recorded`")
    parser.add_argument("--seconds", type=float, default=6)
    parser.add_argument("--keep", type=Path, help="a folder for the recordings")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, options.keep or Path(folder))
        for part in options.parts:
            getattr(bench, part)()
    return 0 if bench.good else 1


if __name__ == "__main__":
    sys.exit(main())
