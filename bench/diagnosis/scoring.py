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
# Without GPM counters, a kernel on part of the chip looks like any other, and a pageable copy like other CPU work.
COARSER_WITHOUT_GPM = COARSER | {"underfilled": "gpu-busy"}
PAGEABLE = "pageable-copies"
# Facts of the machine, or of any default wait, that a workload's construction does not rule out.
INCIDENTAL = ("cpu-spin", "throttled", "pcie-degraded")


def verdict_outcome(case: Case, expected: tuple[str, ...], given: str | None, gpm: bool) -> Outcome:
    if not expected or given in expected:
        return Outcome.HIT
    coarser = COARSER if gpm else COARSER_WITHOUT_GPM
    honest = ["unknown", *(coarser[verdict] for verdict in expected if verdict in coarser)]
    if not gpm and PAGEABLE in case.must:
        honest.append("host-cpu")
    return Outcome.COARSER if given in honest else Outcome.MISS


def verdict_flaws(case: Case, report: Report, gpm: bool) -> Iterator[Flaw]:
    given = [("run", report.get("verdict"))]
    given += [("step", step.get("verdict")) for step in report["steps"] if step["name"] == "work"]
    for scope, verdict in given:
        if outcome := verdict_outcome(case, case.verdicts, verdict, gpm):
            yield outcome, f"{scope} is {verdict}"


def phase_flaws(case: Case, report: Report, gpm: bool) -> Iterator[Flaw]:
    given = [phase["verdict"] for phase in report["phases"]]

    def found_in_order(worst: Outcome) -> bool:
        rest = iter(given)
        return all(
            any(verdict_outcome(case, (phase,), verdict, gpm) <= worst for verdict in rest) for phase in case.phases
        )

    if not found_in_order(Outcome.HIT):
        yield Outcome.COARSER if found_in_order(Outcome.COARSER) else Outcome.MISS, f"phases are {given}"


def finding_flaws(case: Case, report: Report, gpm: bool) -> Iterator[Flaw]:
    findings = report.get("findings", [])
    for name in case.must:
        confidences = [finding["confidence"] for finding in findings if finding["id"] == name]
        if not confidences:
            yield Outcome.COARSER if name == PAGEABLE and not gpm else Outcome.MISS, f"no {name}"
        elif name in case.confirmed and "confirmed" not in confidences:
            yield Outcome.COARSER, f"{name} is not confirmed"
    allowed = () if case.healthy else case.must + case.may + INCIDENTAL
    for finding in findings:
        name = finding["id"]
        if name in case.must_not or (finding["severity"] != "info" and name not in allowed):
            yield Outcome.MISS, f"false {name} ({finding['severity']}, {finding['confidence']})"


def flaws(case: Case, report: Report, gpm: bool) -> list[Flaw]:
    return [*verdict_flaws(case, report, gpm), *phase_flaws(case, report, gpm), *finding_flaws(case, report, gpm)]
