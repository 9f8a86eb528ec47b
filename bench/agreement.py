"""Holds gpuscope's readings against nvidia-smi's on a real GPU. Run it while the load is steady.

Each reading of ours is taken between two of nvidia-smi's, and must lie between them, give or take
the tolerance of its row.
"""

import csv
import json
import subprocess
import sys
from typing import Any

MIB = 2**20

# Our metric, nvidia-smi's field, our units in one of theirs, and the tolerance in theirs.
METRICS = [
    ("utilization_percent", "utilization.gpu", 1, 3),
    ("memory_utilization_percent", "utilization.memory", 1, 3),
    ("memory_used_bytes", "memory.used", MIB, 1),
    ("memory_free_bytes", "memory.free", MIB, 1),
    ("memory_reserved_bytes", "memory.reserved", MIB, 1),
    ("memory_total_bytes", "memory.total", MIB, 1),
    ("temperature_celsius", "temperature.gpu", 1, 1),
    ("memory_temperature_celsius", "temperature.memory", 1, 1),
    ("power_watts", "power.draw", 1, 5),
    ("power_limit_watts", "enforced.power.limit", 1, 0),
    ("sm_clock_mhz", "clocks.sm", 1, 30),
    ("memory_clock_mhz", "clocks.mem", 1, 0),
    ("fan_percent", "fan.speed", 1, 1),
    ("pcie_generation", "pcie.link.gen.current", 1, 0),
    ("pcie_width_lanes", "pcie.link.width.current", 1, 0),
    ("encoder_percent", "utilization.encoder", 1, 1),
    ("decoder_percent", "utilization.decoder", 1, 1),
    ("ecc_corrected_errors", "ecc.errors.corrected.volatile.total", 1, 0),
    ("ecc_uncorrected_errors", "ecc.errors.uncorrected.volatile.total", 1, 0),
]


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def query(option: str, fields: list[str]) -> list[dict[str, str]]:
    text = output_of("nvidia-smi", f"{option}={','.join(fields)}", "--format=csv,noheader,nounits")
    return list(csv.DictReader(text.splitlines(), fields, skipinitialspace=True))


def agrees(ours: float | None, theirs: list[str], tolerance: float) -> bool:
    if ours is None or any(value.startswith("[") for value in theirs):
        return ours is None and all(value.startswith("[") for value in theirs)
    numbers = [float(value) for value in theirs]
    return min(numbers) - tolerance <= ours <= max(numbers) + tolerance


def report(name: str, ours: float | None, theirs: list[str], tolerance: float) -> bool:
    result = agrees(ours, theirs, tolerance)
    shown = "N/A" if ours is None else f"{ours:.1f}"
    print(f"{'ok' if result else 'DIFFERS':8}{name:30}{shown:>10}  nvidia-smi: {', '.join(theirs)}")
    return result


def main() -> int:
    program = sys.argv[1] if len(sys.argv) > 1 else "gpuscope"
    fields = ["uuid", *(field for _, field, _, _ in METRICS)]
    before = query("--query-gpu", fields)
    gpus: dict[str, Any] = {gpu["uuid"]: gpu for gpu in json.loads(output_of(program, "snapshot", "--json"))["gpus"]}
    after = query("--query-gpu", fields)
    results = []
    for first, second in zip(before, after, strict=True):
        print(first["uuid"])
        for metric, field, unit, tolerance in METRICS:
            value = gpus[first["uuid"]]["metrics"][metric]
            ours = None if value is None else value / unit
            results.append(report(metric, ours, [first[field], second[field]], tolerance))
    for row in query("--query-compute-apps", ["gpu_uuid", "pid", "used_memory"]):
        memory = {process["pid"]: process["memory_bytes"] for process in gpus[row["gpu_uuid"]]["processes"]}
        value = memory.get(int(row["pid"]))
        results.append(report(f"process {row['pid']}", value and value / MIB, [row["used_memory"]], 1))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
