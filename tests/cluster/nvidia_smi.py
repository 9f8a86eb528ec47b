"""Answers nvidia-smi's CSV queries from a scenario of the fake driver, in the form of driver 580."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any


def rows(query: str) -> list[dict[str, Any]]:
    scenario = json.loads(Path(os.environ["GPUSCOPE_FAKE_SCENARIO"]).read_text())
    found = []
    for index, gpu in enumerate(scenario["gpus"]):
        processes = gpu.get("processes", [])
        used = sum(each["memory_mib"] for each in processes)
        if query == "--query-compute-apps":
            found += [
                {
                    "gpu_uuid": gpu["uuid"],
                    "pid": each["pid"],
                    "used_memory": each["memory_mib"],
                    "process_name": "python",
                }
                for each in processes
            ]
        else:
            found.append(
                {
                    "index": index,
                    "uuid": gpu["uuid"],
                    "name": gpu.get("name", "NVIDIA GeForce RTX 4090"),
                    "driver_version": "580.178.04",
                    "compute_mode": "Default",
                    "utilization.gpu": gpu.get("utilization", 0),
                    "memory.used": used,
                    "memory.free": 24564 - used,
                    "memory.total": 24564,
                    "temperature.gpu": 40,
                    "power.draw": "111.10",
                    "clocks_throttle_reasons.active": "0x0000000000000000",
                }
            )
    return found


def main() -> None:
    query, fields = next(each for each in sys.argv if each.startswith("--query-")).split("=")
    while True:
        for row in rows(query):
            print(", ".join(str(row.get(field, "[N/A]")) for field in fields.split(",")), flush=True)
        if "-lms" not in sys.argv:
            return
        time.sleep(int(sys.argv[sys.argv.index("-lms") + 1]) / 1000)


if __name__ == "__main__":
    main()
