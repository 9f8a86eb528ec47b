"""Scores the lines that gpuscope names, and py-spy's on the same runs. README.md has the method."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

Line = tuple[str, int]  # A file's name, and a line's number.

JOBS = Path(__file__).parents[2] / "tests/data/jobs"
TIME_LIMIT = 60
# py-spy leaves out threads that sleep, unless it is told not to.
PEER_MODES = {"py-spy": [], "py-spy-idle": ["--idle"]}


def marked(folder: Path, mark: str) -> set[Line]:
    return {
        (path.name, number)
        for path in folder.glob("*.py")
        for number, text in enumerate(path.read_text().splitlines(), 1)
        if mark in text
    }


def record(job: Path, gpuscope: Path, py_spy: Path | None) -> None:
    """Leaves the recording, the job's output and py-spy's profiles beside the job."""
    pid_file = job.with_suffix(".pid")
    pid_file.unlink(missing_ok=True)
    start = ["sh", "-c", f'echo $$ >{pid_file.name}; exec python3 "$0"', job.name]
    command = ["timeout", str(TIME_LIMIT), str(gpuscope), "run", "--force", "-o", f"{job.stem}.gpuscope", "--", *start]
    with job.with_suffix(".log").open("w") as log:
        processes = [subprocess.Popen(command, cwd=job.parent, stdout=log, stderr=log)]
        time.sleep(0.5)
        for name, options in PEER_MODES.items() if py_spy else ():
            peer = [str(py_spy), "record", "--nonblocking", "--subprocesses", "--format", "raw", *options]
            target = ["--pid", pid_file.read_text().strip(), "--output", str(job.with_suffix(f".{name}"))]
            processes.append(subprocess.Popen([*peer, *target], stdout=subprocess.DEVNULL, stderr=log))
        statuses = [process.wait() for process in processes]
    print(f"{job.stem}: exit status {statuses[0]}", flush=True)


def our_lines(job: Path, gpuscope: Path) -> list[Line]:
    report = subprocess.check_output([gpuscope, "report", "--json", job.with_suffix(".gpuscope")])
    return [(Path(each["file"]).name, each["line"]) for each in json.loads(report)["hotspots"]]


def peer_lines(profile: Path) -> list[Line]:
    """The innermost line of the job's own files that has most samples. Imports are left out, as a reader would."""
    own = {path.name for path in profile.parent.glob("*.py")}
    samples: Counter[Line] = Counter()
    for row in profile.read_text(errors="replace").splitlines():
        frames = [(name, int(line)) for name, line in re.findall(r"\(([^();]+):(\d+)\)", row) if name in own]
        if frames and "importlib" not in row:
            samples[frames[-1]] += int(row.rpartition(" ")[2])
    return [line for line, _ in samples.most_common(1)]


def score(jobs: list[Path], kinds: dict[str, str], gpuscope: Path) -> None:
    causes, waits = marked(jobs[0].parent, "# CAUSE"), marked(jobs[0].parent, "# WAITS")
    right: dict[str, Counter[str]] = {}
    for job in jobs:
        profiles = [job.with_suffix(f".{name}") for name in PEER_MODES]
        named = {"gpuscope": our_lines(job, gpuscope)}
        named |= {profile.suffix[1:]: peer_lines(profile) for profile in profiles if profile.exists()}
        kind = kinds[job.stem]
        row = f"{job.stem:24} {kind:5}"
        for tool, lines in named.items():
            is_right = bool(causes.intersection(lines[:1])) if kind == "host" else not waits.intersection(lines)
            right.setdefault(tool, Counter())[kind] += is_right
            row += f"  {tool}: {'right' if is_right else 'WRONG'} {lines[0][1] if lines else '-':<4}"
        print(row)
    count = Counter(kinds[job.stem] for job in jobs)
    for tool, each in right.items():
        print(f"{tool}: the guilty line came first in {each['host']} of {count['host']} host-side jobs, ", end="")
        print(f"and no waiting line was blamed in {each['gpu']} of {count['gpu']} GPU-bound ones")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["record", "score"])
    parser.add_argument("gpuscope", type=Path, help="the program")
    parser.add_argument("folder", type=Path, help="that the jobs are copied to, and run in")
    parser.add_argument("names", nargs="*", help="only these jobs")
    parser.add_argument("--jobs", type=Path, default=JOBS, help="with their labels.tsv")
    parser.add_argument("--py-spy", type=Path, help="the program, to run beside gpuscope")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    if arguments.command == "record":
        shutil.copytree(arguments.jobs, folder, dirs_exist_ok=True)
    rows = [row.split("\t") for row in (folder / "labels.tsv").read_text().splitlines()]
    kinds = {row[0].removesuffix(".py"): row[1] for row in rows if row[1] in ("host", "gpu")}
    if unknown := [name for name in arguments.names if name not in kinds]:
        sys.exit(f"No such job: {', '.join(unknown)}. The jobs are {', '.join(kinds)}.")
    jobs = [folder / f"{name}.py" for name in arguments.names or kinds]
    for job in jobs if arguments.command == "record" else ():
        record(job, arguments.gpuscope.resolve(), arguments.py_spy and arguments.py_spy.resolve())
    score(jobs, kinds, arguments.gpuscope.resolve())


if __name__ == "__main__":
    main()
