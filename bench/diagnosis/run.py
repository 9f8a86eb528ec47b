"""Records workloads whose cause is known, for tests/data/corpus. README.md has the method."""

import argparse
import contextlib
import gzip
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

from cases import CASES
from recorder import HERE, SETS, record

CORPUS = HERE.parents[1] / "tests/data/corpus"


def keep(folder: Path) -> bool:
    recordings = sorted(folder.glob("*.gpuscope"))
    for recording in recordings:
        with tempfile.TemporaryDirectory() as temporary, contextlib.closing(sqlite3.connect(recording)) as database:
            compact = Path(temporary) / recording.name
            database.execute("VACUUM INTO ?", [str(compact)])
            (CORPUS / f"{recording.name}.gz").write_bytes(gzip.compress(compact.read_bytes(), mtime=0))
    print(f"Kept {len(recordings)} recordings in {CORPUS}")
    return bool(recordings)


def compare(gpuscope: Path, folder: Path) -> bool:
    statuses = []
    for name in (case.name.removesuffix("-fixed") for case in CASES if case.name.endswith("-fixed")):
        print(f"\n== {name}", flush=True)
        pair = [folder / f"{name}.gpuscope", folder / f"{name}-fixed.gpuscope"]
        statuses.append(subprocess.call([gpuscope, "compare", *pair]))
    return not any(statuses)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    recording = commands.add_parser("record", help="run the cases (needs a GPU)")
    keeping = commands.add_parser("keep", help="compress the recordings into the corpus")
    comparing = commands.add_parser("compare", help="compare each slow case with its fixed variant")
    for command in (recording, comparing):
        command.add_argument("gpuscope", help="the program")
    for command in (recording, keeping, comparing):
        command.add_argument("folder", type=Path, help="of the recordings")
    recording.add_argument("names", nargs="*", help="only these cases")
    recording.add_argument("--set", choices=SETS, action="append", help="only this set; it can be repeated")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    if arguments.command == "keep":
        return keep(folder)
    program = shutil.which(arguments.gpuscope) or parser.error(f"{arguments.gpuscope} is no program")
    gpuscope = Path(program).resolve()
    if arguments.command == "compare":
        return compare(gpuscope, folder)
    by_name = {case.name: case for case in CASES}
    if unknown := [name for name in arguments.names if name not in by_name]:
        parser.error(f"no such case: {', '.join(unknown)}. The cases are {', '.join(by_name)}")
    cases = [by_name[name] for name in arguments.names or by_name]
    return record(cases, arguments.set or list(SETS), gpuscope, folder)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
