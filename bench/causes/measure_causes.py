"""Records slow jobs and their cured forms, and shows what gpuscope says of each. README.md has the method."""

import argparse
import csv
import json
import os
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

JOBS = Path(__file__).parents[2] / "tests/data/causes"
TIME_LIMIT = 40
# The frameworks import these only when they first need them.
LATE_IMPORTS = ["import torch._dynamo", "import matplotlib.backends.backend_agg", "import cupy._core.fusion"]


def prepare(jobs: list[Path]) -> None:
    """Compiles the programs and the libraries' bytecode, so that no job pays for that."""
    folder = jobs[0].parent
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.setdefault("PYTHONPYCACHEPREFIX", str(folder / "bytecode"))
    texts = [job.read_text() for job in jobs if job.suffix == ".py"]
    imports = {line for text in texts for line in re.findall(r"^(?:import .*|from .* import [^(\n]*)$", text, re.M)}
    commands = [["python3", "-c", line] for line in [*LATE_IMPORTS, *sorted(imports, key=len, reverse=True)]]
    nvcc = ["nvcc", "-O2", "-g", "-arch=native", "-lcublas", "-lcufft", "-Xlinker", "--as-needed"]
    commands += [[*nvcc, job.name, "-o", job.stem] for job in jobs if job.suffix == ".cu"]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda command: subprocess.run(command, cwd=folder, check=False), commands))


def rate_in(log: Path) -> float | None:
    found = re.search(r"^rate (\S+)\n", log.read_text(errors="replace"), re.M) if log.exists() else None
    return float(found[1]) if found else None


def record(gpuscope: Path, job: Path, name: str, options: list[str], arguments: list[str]) -> subprocess.Popen[bytes]:
    """Returns once the job has done its work. The next job's imports can then overlap this one's exit."""
    program = ["python3", job.name] if job.suffix == ".py" else [f"./{job.stem}"]
    command = ["timeout", "-k", "2", str(TIME_LIMIT), str(gpuscope), "run", *options, "--force"]
    log = job.parent / f"{name}.log"
    start = time.monotonic()
    with log.open("w") as output:
        process = subprocess.Popen(
            [*command, "-o", f"{name}.gpuscope", "--", *program, *arguments],
            cwd=job.parent,
            env=os.environ | {"PYTHONUNBUFFERED": "1"},
            stdout=output,
            stderr=output,
        )
    while process.poll() is None and rate_in(log) is None:
        time.sleep(0.05)
    print(f"{name:36}{time.monotonic() - start:5.1f} s  rate {rate_in(log)}", flush=True)
    return process


def record_all(gpuscope: Path, folder: Path, rows: list[dict[str, str]]) -> None:
    prepare([folder / row["job"] for row in rows])
    processes: list[subprocess.Popen[bytes]] = []
    for row in rows:
        job, options = folder / row["job"], ["--trace"] if row["run"] == "traced" else []
        for name, arguments in ((job.stem, list[str]()), (f"{job.stem}-fixed", ["fixed"])):
            if processes and "import torch" not in job.read_text():  # Such a job reaches the GPU at once.
                processes[-1].wait()
            processes.append(record(gpuscope, job, name, options, arguments))
    for process in processes:
        process.wait()


def show(gpuscope: Path, folder: Path, rows: list[dict[str, str]]) -> None:
    for row in rows:
        stem = Path(row["job"]).stem
        slow, cured = (rate_in(folder / f"{name}.log") for name in (stem, f"{stem}-fixed"))
        print(
            f"{stem}: {row['cause']}" + (f" (cured, it is {cured / slow:.2f} times as fast)" if slow and cured else "")
        )
        for form in ("", "-fixed"):
            if (recording := folder / f"{stem}{form}.gpuscope").exists():
                report = json.loads(subprocess.check_output([gpuscope, "report", "--brief", "--json", recording]))
                causes = ", ".join(f"{each['id']} ({each['confidence']})" for each in report["findings"])
                print(f"  {form[1:] or 'slow':7}{report['verdict']:22}{causes}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["record", "show"])
    parser.add_argument("gpuscope", type=Path, help="the program")
    parser.add_argument("folder", type=Path, help="that the jobs are copied to, and run in")
    parser.add_argument("names", nargs="*", help="only these jobs")
    parser.add_argument("--jobs", type=Path, default=JOBS, help="with their labels.tsv")
    arguments = parser.parse_args()
    with (arguments.jobs / "labels.tsv").open() as table:
        rows = {Path(row["job"]).stem: row for row in csv.DictReader(table, delimiter="\t")}
    if unknown := [name for name in arguments.names if name not in rows]:
        parser.error(f"no such job: {', '.join(unknown)}. The jobs are {', '.join(rows)}")
    if arguments.command == "record":
        shutil.copytree(arguments.jobs, arguments.folder, dirs_exist_ok=True)
    action = record_all if arguments.command == "record" else show
    action(arguments.gpuscope.resolve(), arguments.folder.resolve(), [rows[name] for name in arguments.names or rows])


if __name__ == "__main__":
    main()
