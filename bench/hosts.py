"""Measures --hosts against real SSH servers on this machine. bench/README.md has the method."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from lab import Host, Lab, descendants
from rig import GPUSCOPE, eventually
from terminal import Monitor, cpu_seconds, report, resident_mib

GPUS = 8


def busy_host(lab: Lab, name: str) -> Host:
    """Every GPU has a process, and its readings change at every tick."""
    wave = {"low": 20, "high": 95, "period": 11}
    load = {"utilization": wave, "gpm": dict.fromkeys(("sm", "occupancy", "tensor", "dram"), wave)}
    load |= {"power_w": {"low": 130, "high": 600, "period": 7}, "temperature": {"low": 50, "high": 70, "period": 60}}
    processes = [{"pid": 100 + i, "memory_mib": 20000, "utilization": wave} for i in range(GPUS)]
    host = lab.host(name, [load | {"processes": [process]} for process in processes])
    for i in range(GPUS):
        host.add_process(100 + i, uid=1 + i)
    return host


def measure_monitor(lab: Lab, names: str, seconds: float) -> None:
    first = lab.hosts[0]
    with (
        Monitor([GPUSCOPE, "--hosts", names], lab.environment()) as remote,
        Monitor([GPUSCOPE], first.environment()) as local,
    ):

        def wait(length: float) -> None:
            end = time.monotonic() + length
            while time.monotonic() < end:
                remote.read(0.05)
                local.read()

        wait(seconds + 15)
        if idle := [host.name for host in lab.hosts if not host.processes()]:
            raise RuntimeError(f"no connection to {idle}")
        groups = {
            "gpuscope": [remote.process.pid],
            "ssh": descendants(remote.process.pid),
            "local": [local.process.pid, *descendants(local.process.pid)],
            "hosts": [pid for host in lab.hosts for pid in host.sessions()],
        }
        before, start = {name: cpu_seconds(pids) for name, pids in groups.items()}, time.monotonic()
        wait(seconds)
        span = time.monotonic() - start
        percent = {name: 100 * (cpu_seconds(pids) - before[name]) / span for name, pids in groups.items()}
        report("monitor, with its ssh clients", percent["gpuscope"] + percent["ssh"], "% of a core", 5)
        report("  of which the ssh clients", percent["ssh"], "% of a core")
        report("  memory, without them", resident_mib(remote.process.pid), "MiB")
        ratio = percent["hosts"] / len(lab.hosts) / percent["local"]
        report(f"each host, with its sshd (local monitor: {percent['local']:.2f}%)", ratio, "of the local monitor", 1)
        answers = []
        for _ in range(20):
            answers += [remote.answer_seconds(b" ", b"hide"), remote.answer_seconds(b" ", b"show")]
            wait(0.13)
        report("a key that rebuilds the tables, median", 1000 * statistics.median(answers), "ms")
        report("  slowest of 40", 1000 * max(answers), "ms", 50)


def measure_server(lab: Lab, names: str, seconds: float) -> None:
    with lab.serve(names) as server:
        eventually(lambda: len(server.api("hosts")["gpus"]) == GPUS * len(lab.hosts))
        time.sleep(10)
        pids = [server.process.pid, *descendants(server.process.pid)]
        before, start = cpu_seconds(pids), time.monotonic()
        while time.monotonic() < start + seconds:
            server.api("hosts?document=1")  # as an open page does
            time.sleep(2)
        percent = 100 * (cpu_seconds(pids) - before) / (time.monotonic() - start)
        report("serve, with its ssh clients and one page", percent, "% of a core", 5)


def measure_snapshot(lab: Lab) -> None:
    def seconds(names: str, *arguments: str) -> float:
        start = time.monotonic()
        lab.run("snapshot", "--hosts", names, *arguments).check_returncode()
        return time.monotonic() - start

    hosts = lab.hosts[:8]
    names = ",".join(host.name for host in hosts)
    for i, host in enumerate(hosts, 1):
        host.log_in_with(f"sleep {4 * i / len(hosts)}")
    report("snapshot of 8 hosts that take 0.5 to 4 s", seconds(names) / seconds(hosts[-1].name), "of the slowest", 1.2)
    hosts[-1].log_in_with("exec cat")
    report("snapshot with a host that never answers", seconds(names, "--timeout", "5s") / 5, "of its time-out", 1.05)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=64)
    parser.add_argument("--seconds", type=float, default=60, help="of warming up, and of measuring")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Lab(Path(folder)) as lab:
        names = ",".join(busy_host(lab, f"node{i:02}").name for i in range(arguments.hosts))
        print(f"{arguments.hosts} hosts of {GPUS} GPUs")
        measure_monitor(lab, names, arguments.seconds)
        measure_server(lab, names, arguments.seconds / 2)
        measure_snapshot(lab)


if __name__ == "__main__":
    main()
