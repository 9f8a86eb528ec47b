"""Says whether a job's PyTorch profile gives the same cause as `run --trace`. README.md has the method."""

import argparse
import csv
import json
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure_causes import JOBS, prepare, rate_in, record

# Several jobs start up and export at once, but only one is profiled at a time.
HOOK = """
import fcntl, os, torch
from torch.profiler import ProfilerActivity, profile

def start():
    global lock, profiler
    if "TRACE_FILE" in os.environ:
        activities = [ProfilerActivity.CPU, ProfilerActivity.CUDA]
        with profile(activities=activities):
            torch.zeros(1, device="cuda")
        lock = open("lock", "w")
        fcntl.flock(lock, fcntl.LOCK_EX)
        profiler = profile(activities=activities, with_stack="stack" in os.environ["TRACE_FILE"])
        profiler.start()

def stop():
    if "TRACE_FILE" in os.environ:
        lock.close()
        profiler.stop()
        profiler.export_chrome_trace(os.environ["TRACE_FILE"])
"""
FORMS = ("stack", "bare")


def add_hooks(job: Path) -> None:
    """Profiles the timed loop. No line moves."""
    text = re.sub(r"^( *)(start\b.*perf_counter\(\))", r'\1__import__("prof").start(); \2', job.read_text(), flags=re.M)
    job.write_text(re.sub(r'^( *print\(f"rate.*)', r'\1; __import__("prof").stop()', text, flags=re.M))


def profile(gpuscope: Path, job: Path, form: str) -> None:
    trace = f"{job.stem}-{form}.json"
    with (job.parent / f"{job.stem}-{form}.log").open("w") as log:
        variables = os.environ | {"TRACE_FILE": trace, "SECONDS_TO_RUN": "1.2"}
        for command in (
            ["timeout", "90", "python3", job.name],
            [str(gpuscope), "import", trace, "--force", "-o", f"{job.stem}-{form}.gpuscope"],
        ):
            subprocess.run(command, cwd=job.parent, env=variables, stdout=log, stderr=log, check=False)


def record_all(gpuscope: Path, jobs: list[Path]) -> None:
    shutil.copytree(JOBS, jobs[0].parent, dirs_exist_ok=True)
    prepare(jobs)
    for job in jobs:
        record(gpuscope, job, job.stem, ["--trace"], [])
    (jobs[0].parent / "prof.py").write_text(HOOK)
    for job in [*jobs, jobs[0].parent / "timing.py"]:
        add_hooks(job)
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(lambda each: profile(gpuscope, *each), [(job, form) for form in FORMS for job in jobs]))


def first_cause(gpuscope: Path, recording: Path) -> str:
    """With a ? if it is only possible, and "-" if there is none."""
    report = subprocess.run([gpuscope, "report", recording, "--json"], capture_output=True, text=True, check=False)
    findings = json.loads(report.stdout)["findings"] if report.returncode == 0 else []
    causes = [each for each in findings if each["cost_seconds"] and each["severity"] != "info"]
    return causes[0]["id"] + "?" * (causes[0]["confidence"] == "possible") if causes else "-"


def show(gpuscope: Path, jobs: list[Path]) -> None:
    outcomes: dict[str, list[str]] = {form: [] for form in FORMS}
    for job in jobs:
        wanted = first_cause(gpuscope, job.with_suffix(".gpuscope"))
        line = f"{job.stem:27}{wanted:27}"
        for form in FORMS:
            found = first_cause(gpuscope, job.parent / f"{job.stem}-{form}.gpuscope")
            same = found.rstrip("?") == wanted.rstrip("?")
            if wanted != "-":
                outcomes[form].append("same" if same else "none" if found == "-" else "another")
            rate, usual = rate_in(job.parent / f"{job.stem}-{form}.log"), rate_in(job.with_suffix(".log"))
            line += f"{'same' + '?' * found.endswith('?') if same else found:27}"
            line += f"{usual / rate:5.2f} times as slow  " if rate and usual else " " * 21
        print(line)
    for form, each in outcomes.items():
        print(form, {outcome: each.count(outcome) for outcome in ("same", "none", "another")})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["record", "show"])
    parser.add_argument("gpuscope", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    with (JOBS / "labels.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["cause"] != "profiler-left-on"]
    names = [row["job"] for row in rows if "import torch" in (JOBS / row["job"]).read_text()]
    jobs = [options.folder.resolve() / name for name in names if Path(name).stem in options.names or not options.names]
    (record_all if options.action == "record" else show)(options.gpuscope.resolve(), jobs)


if __name__ == "__main__":
    main()
