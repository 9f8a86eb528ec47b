"""Records workloads whose cause is known, and checks what gpuscope says of them. README.md has the method."""

import argparse
import json
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from cases import CASES, GPU, SETS, Case
from recorder import record
from scoring import Outcome, Report, flaws

HEADER = ["Case", "Expected", "Given", "Outcome"]


def expected_text(case: Case) -> str:
    verdict = "gpu-*" if case.verdicts == GPU else " or ".join(case.verdicts) or " > ".join(case.phases) or "any"
    return ", ".join([verdict, *case.must, *(f"no {name}" for name in case.must_not)])


def given_text(case: Case, report: Report) -> str:
    verdict = f"{report.get('verdict')} ({report.get('confidence')})"
    if case.phases:
        verdict = " > ".join(phase["verdict"] for phase in report["phases"])
    return ", ".join([verdict, *dict.fromkeys(finding["id"] for finding in report.get("findings", []))])


def print_rows(rows: list[list[str]], markdown: bool) -> None:
    if markdown:
        for row in [HEADER, ["---"] * len(HEADER), *rows]:
            print("|", " | ".join(row), "|")
        return
    widths = [max(map(len, column)) for column in zip(HEADER, *rows, strict=True)]
    for row in [HEADER, *rows]:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def table(cases: Sequence[Case], gpuscope: Path, folder: Path, gpm: bool, markdown: bool) -> bool:
    rows = []
    counts: Counter[Outcome] = Counter()
    for case in cases:
        recording = folder / f"{case.name}.gpuscope"
        if not recording.exists():
            rows.append([case.name, expected_text(case), "", "not recorded"])
            continue
        report = json.loads(subprocess.check_output([gpuscope, "report", recording, "--json"]))
        found = flaws(case, report, gpm)
        outcome = max((outcome for outcome, _ in found), default=Outcome.HIT)
        counts[outcome] += 1
        reasons = ": " + "; ".join(reason for _, reason in found) if found else ""
        rows.append([case.name, expected_text(case), given_text(case, report), outcome.name.lower() + reasons])
    print_rows(rows, markdown)
    hits, coarser, misses = (counts[outcome] for outcome in Outcome)
    print(f"\nOf {counts.total()} recordings: {hits} hits, {coarser} coarser but honest, {misses} misses.")
    return counts.total() > 0 and misses == 0


def compare(gpuscope: Path, folder: Path) -> bool:
    statuses = []
    for name in (case.name.removesuffix("-fixed") for case in CASES if case.name.endswith("-fixed")):
        print(f"\n== {name}", flush=True)
        pair = [folder / f"{name}.gpuscope", folder / f"{name}-fixed.gpuscope"]
        statuses.append(subprocess.call([gpuscope, "compare", *pair]))
    return not any(statuses)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("gpuscope", help="the program")
    common.add_argument("folder", type=Path, help="of the recordings")
    choice = argparse.ArgumentParser(add_help=False)
    choice.add_argument("names", nargs="*", help="only these cases")
    choice.add_argument("--set", choices=SETS, help="only this set")
    choice.add_argument("--no-gpm", action="store_true", help="as on a card without GPM counters, in FOLDER-nogpm")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("record", parents=[common, choice], help="run the cases (needs a GPU)")
    tabling = commands.add_parser("table", parents=[common, choice], help="print expected against given")
    tabling.add_argument("--markdown", action="store_true")
    commands.add_parser("compare", parents=[common], help="compare each slow case with its fixed variant")
    arguments = parser.parse_args()
    program = shutil.which(arguments.gpuscope) or parser.error(f"{arguments.gpuscope} is no program")
    gpuscope, folder = Path(program).resolve(), arguments.folder.resolve()
    if arguments.command == "compare":
        return compare(gpuscope, folder)
    by_name = {case.name: case for case in SETS.get(arguments.set, CASES)}
    if unknown := [name for name in arguments.names if name not in by_name]:
        parser.error(f"no such case: {', '.join(unknown)}. The cases are {', '.join(by_name)}")
    cases, gpm = [by_name[name] for name in arguments.names or by_name], not arguments.no_gpm
    if not gpm:
        folder = folder.with_name(f"{folder.name}-nogpm")
    if arguments.command == "table":
        return table(cases, gpuscope, folder, gpm, arguments.markdown)
    return record(cases, gpuscope, folder, gpm)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
