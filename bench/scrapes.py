"""Floods /metrics with scrapes, and measures whether sampling stays on time. bench/README.md has the method."""

import argparse
import multiprocessing
import socket
import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from rig import Node, Scrape, Server

INTERVAL_SECONDS = 0.2
GPUS = 8
PROCESSES = 64


@dataclass
class Stretch:
    """What the exporter counted of itself in some time."""

    ticks: float = 0
    late_ticks: float = 0
    scrapes: float = 0
    cpu_seconds: float = 0
    seconds: float = 0

    def add(self, before: Scrape, after: Scrape, seconds: float) -> None:
        self.seconds += seconds
        for name in ("ticks", "late_ticks", "scrapes", "cpu_seconds"):
            first, last = (scrape.value(f"gpuscope_exporter_{name}_total") for scrape in (before, after))
            assert first is not None and last is not None
            setattr(self, name, getattr(self, name) + last - first)


def scrape_for(address: str, seconds: float) -> tuple[list[float], int]:
    """Without a pause. Gives the time that each scrape took, and how many failed."""
    host, port = address.split(":")
    times, failed, end = [], 0, time.monotonic() + seconds
    while (start := time.monotonic()) < end:
        with socket.create_connection((host, int(port))) as connection, connection.makefile("rb") as answer:
            connection.sendall(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n")
            text = answer.read()
        failed += not (text.startswith(b"HTTP/1.1 200") and b"\ngpuscope_gpu_power_watts{" in text)
        times.append(time.monotonic() - start)
    return times, failed


def busy_node(folder: Path) -> Node:
    processes = [{"pid": 100 + i, "memory_mib": 1000 + i, "utilization": 10} for i in range(PROCESSES)]
    load = {"utilization": 100, "power_w": 500, "gpm": {"sm": 80, "tensor": 40}}
    node = Node(folder, {"gpus": [load | {"processes": processes[gpu::GPUS]} for gpu in range(GPUS)]})
    for i in range(PROCESSES):
        node.add_process(100 + i, uid=5000 + i % 16, slurm_job=str(700 + i % 16))
    return node


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=5, help="of each stretch")
    parser.add_argument("--rounds", type=int, default=4, help="of a quiet and a flooded stretch")
    parser.add_argument("--clients", type=int, default=16)
    arguments = parser.parse_args()
    options = ["--metrics-only", "--dcgm-names", "--process-metrics", str(PROCESSES), "-i", f"{INTERVAL_SECONDS}s"]
    quiet, flooded = Stretch(), Stretch()
    results: list[tuple[list[float], int]] = []
    with (
        tempfile.TemporaryDirectory() as folder,
        multiprocessing.Pool(arguments.clients) as clients,
        Server(busy_node(Path(folder)), options) as server,
    ):
        whole = server.scrape_when(lambda scrape: len(scrape.find("gpuscope_gpu_sm_active_ratio")) == GPUS)
        for stretch in [quiet, flooded] * arguments.rounds:
            start, before = time.monotonic(), server.scrape()
            if stretch is flooded:
                results += clients.starmap(scrape_for, [(server.address, arguments.seconds)] * arguments.clients)
            else:
                time.sleep(arguments.seconds)
            stretch.add(before, server.scrape(), time.monotonic() - start)

    times = [each for client, _ in results for each in client]
    print(f"A scrape has {len(whole)} series in {len(whole.text) / 1024:.0f} KiB.")
    print(f"{'':10}{'SCRAPES/S':>10}{'TICKS':>8}{'LATE':>6}{'CPU, % OF A CORE':>18}")
    for name, each in (("quiet", quiet), ("flooded", flooded)):
        rate, cpu = each.scrapes / each.seconds, 100 * each.cpu_seconds / each.seconds
        print(f"{name:10}{rate:10.1f}{each.ticks:8.0f}{each.late_ticks:6.0f}{cpu:18.1f}")
    extra_seconds = flooded.cpu_seconds - quiet.cpu_seconds * flooded.seconds / quiet.seconds
    cpu_ms, wait_ms = 1000 * extra_seconds / flooded.scrapes, 1000 * statistics.median(times)
    print(f"One took {cpu_ms:.2f} ms of CPU, and the median client waited {wait_ms:.1f} ms.")
    on_time = [1 - each.late_ticks / each.ticks for each in (quiet, flooded)]
    print(f"\n{'TARGET':46}{'MEASURED':>9}{'AT MOST':>9}  RESULT")
    for target, value, most in (
        ("Share of ticks on time, quiet over flooded", on_time[0] / max(on_time[1], 1e-9), 1.02),
        ("Scrapes that failed", sum(failed for _, failed in results), 0),
    ):
        print(f"{target:46}{value:9.2f}{most:9.2f}  {'met' if value <= most else 'MISSED'}")


if __name__ == "__main__":
    main()
