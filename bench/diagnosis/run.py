"""Records workloads whose cause is known, and checks what gpuscope says of them. README.md has the method."""

import argparse
import json
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

from cases import CASES, GPU, Case
from recorder import record
from scoring import Outcome, Report, flaws

HEADER = ["Case", "Expected", "Given", "Outcome"]


def expected_text(case: Case) -> str:
    verdict = "gpu-*" if case.verdicts == GPU else " or ".join(case.verdicts) or " > ".join(case.phases) or "any"
    return ", ".join([verdict, *case.must, *(f"no {name}" for name in case.must_not)])


def given_text(case: Case, report: Report) -> str:
    verdict = f"{report.get('verdict')} ({report.get('confidence')})"
    if case.phases:
        verdict = " > ".join(str(step.get("verdict")) for step in report["steps"])
    return ", ".join([verdict, *dict.fromkeys(finding["id"] for finding in report.get("findings", []))])


def print_rows(rows: list[list[str]], markdown: bool) -> None:
    if markdown:
        for row in [HEADER, ["---"] * len(HEADER), *rows]:
            print("|", " | ".join(row), "|")
        return
    widths = [max(map(len, column)) for column in zip(HEADER, *rows, strict=True)]
    for row in [HEADER, *rows]:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def table(gpuscope: Path, folder: Path, markdown: bool) -> bool:
    rows = []
    counts: Counter[Outcome] = Counter()
    for case in CASES:
        recording = folder / f"{case.name}.gpuscope"
        if not recording.exists():
            rows.append([case.name, expected_text(case), "", "not recorded"])
            continue
        report = json.loads(subprocess.check_output([gpuscope, "report", recording, "--json"]))
        found = flaws(case, report)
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
    commands = parser.add_subparsers(dest="command", required=True)
    recording = commands.add_parser("record", parents=[common], help="run the cases (needs a GPU)")
    recording.add_argument("names", nargs="*", help="only these cases")
    tabling = commands.add_parser("table", parents=[common], help="print expected against given")
    tabling.add_argument("--markdown", action="store_true")
    commands.add_parser("compare", parents=[common], help="compare each slow case with its fixed variant")
    arguments = parser.parse_args()
    program = shutil.which(arguments.gpuscope) or parser.error(f"{arguments.gpuscope} is no program")
    gpuscope, folder = Path(program).resolve(), arguments.folder.resolve()
    if arguments.command == "table":
        return table(gpuscope, folder, arguments.markdown)
    if arguments.command == "compare":
        return compare(gpuscope, folder)
    by_name = {case.name: case for case in CASES}
    if unknown := [name for name in arguments.names if name not in by_name]:
        parser.error(f"no such case: {', '.join(unknown)}. The cases are {', '.join(by_name)}")
    return record([by_name[name] for name in arguments.names or by_name], gpuscope, folder)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
