"""Repeats a job's step for a set time, and prints its rate."""

import os
import time

SECONDS = float(os.environ.get("SECONDS_TO_RUN", "3.5"))


def measure(step, units_per_step, synchronize):
    step(0)
    step(1)
    synchronize()
    start, count = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        step(count + 2)
        count += 1
    synchronize()
    print(f"rate {count * units_per_step / (time.perf_counter() - start):.2f}", flush=True)
