"""Sets a report beside the labels of its case."""

from collections.abc import Iterator
from enum import IntEnum
from typing import Any

from cases import Case

Report = dict[str, Any]


class Outcome(IntEnum):
    HIT = 0
    COARSER = 1
    MISS = 2


Flaw = tuple[Outcome, str]

# Answers that say less than the label but nothing false. So does `unknown`, for any label.
COARSER = {"gpu-compute": "gpu-busy", "gpu-memory-bandwidth": "gpu-busy", "launch": "host-cpu"}
# Facts of the machine, or of any default wait, that a workload's construction does not rule out.
INCIDENTAL = ("cpu-spin", "throttled", "pcie-degraded")


def verdict_outcome(expected: tuple[str, ...], given: str | None) -> Outcome:
    if not expected or given in expected:
        return Outcome.HIT
    honest = ["unknown", *(COARSER[verdict] for verdict in expected if verdict in COARSER)]
    return Outcome.COARSER if given in honest else Outcome.MISS


def verdict_flaws(case: Case, report: Report) -> Iterator[Flaw]:
    given = [("run", report.get("verdict"))]
    given += [("step", step.get("verdict")) for step in report["steps"] if step["name"] == "work"]
    for scope, verdict in given:
        if outcome := verdict_outcome(case.verdicts, verdict):
            yield outcome, f"{scope} is {verdict}"


def phase_flaws(case: Case, report: Report) -> Iterator[Flaw]:
    given = [phase["verdict"] for phase in report["phases"]]

    def found_in_order(worst: Outcome) -> bool:
        rest = iter(given)
        return all(any(verdict_outcome((phase,), verdict) <= worst for verdict in rest) for phase in case.phases)

    if not found_in_order(Outcome.HIT):
        yield Outcome.COARSER if found_in_order(Outcome.COARSER) else Outcome.MISS, f"phases are {given}"


def finding_flaws(case: Case, report: Report) -> Iterator[Flaw]:
    findings = report.get("findings", [])
    for name in case.must:
        confidences = [finding["confidence"] for finding in findings if finding["id"] == name]
        if not confidences:
            yield Outcome.MISS, f"no {name}"
        elif name in case.confirmed and "confirmed" not in confidences:
            yield Outcome.COARSER, f"{name} is not confirmed"
    allowed = () if case.healthy else case.must + case.may + INCIDENTAL
    for finding in findings:
        name = finding["id"]
        if name in case.must_not or (finding["severity"] != "info" and name not in allowed):
            yield Outcome.MISS, f"false {name} ({finding['severity']}, {finding['confidence']})"


def flaws(case: Case, report: Report) -> list[Flaw]:
    return [*verdict_flaws(case, report), *phase_flaws(case, report), *finding_flaws(case, report)]
