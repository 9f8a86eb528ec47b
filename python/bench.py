"""Measures what a mark costs a Python job, against its target. docs/reference/cost.md has the results."""

from __future__ import annotations

import argparse
import os
import statistics
import sys
import tempfile
import time
import warnings
from typing import Callable

import gpuscope

TARGET_MICROSECONDS = 20
CALLS = 50


def mark() -> None:
    gpuscope.mark("phase")


def step() -> None:
    with gpuscope.step("batch"):
        pass


@gpuscope.step
def decorated() -> None:
    pass


def bare_append() -> None:
    descriptor = os.open(os.environ["GPUSCOPE_MARKS"], os.O_WRONLY | os.O_APPEND)
    os.write(descriptor, b"\tbare\tstep\tbare\n")
    os.close(descriptor)


# What is called, and how many marks a call writes.
CASES: dict[str, tuple[Callable[[], None], int]] = {
    "mark": (mark, 1),
    "an edge of `with step`": (step, 2),
    "an edge of `@step`": (decorated, 2),
    "a bare append": (bare_append, 1),
}


def microseconds(call: Callable[[], None], marks: int) -> float:
    start = time.perf_counter()
    for _ in range(CALLS):
        call()
    return (time.perf_counter() - start) / CALLS / marks * 1e6


def main() -> int:
    parser = argparse.ArgumentParser("./dev bench python", description=__doc__)
    parser.add_argument("--rounds", type=int, default=401, help=f"of {CALLS} calls; the median one counts")
    rounds = parser.parse_args().rounds
    warnings.filterwarnings("ignore", "GPUs are not being recorded")
    outside = statistics.median(microseconds(step, 2) for _ in range(rounds))
    with tempfile.TemporaryDirectory() as folder:
        with gpuscope.record(folder) as run:
            # The cases take turns, so that a busy machine slows them alike.
            taken = [{name: microseconds(*case) for name, case in CASES.items()} for _ in range(rounds)]
        arrived = sum(run.steps()["count"])
    costs = {name: statistics.median(each[name] for each in taken) for name in CASES}
    bare = costs.pop("a bare append")
    print(f"{'Python':26}{'µs':>6}  of a bare append  target {TARGET_MICROSECONDS} µs")
    for name, cost in costs.items():
        print(f"{name:26}{cost:6.2f}  {cost / bare:16.1f}  {'met' if cost < TARGET_MICROSECONDS else 'MISSED'}")
    print(f"{'an edge, not recorded':26}{outside:6.2f}")
    print(f"{arrived} of {len(CASES) * rounds * CALLS} steps are in the recording.")
    return int(max(costs.values()) >= TARGET_MICROSECONDS or arrived != len(CASES) * rounds * CALLS)


if __name__ == "__main__":
    sys.exit(main())
