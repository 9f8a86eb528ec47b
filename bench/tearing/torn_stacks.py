"""Counts impossible stacks on the loops of loops.py, for gpuscope's reader and py-spy. See README.md here."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

LOOPS = Path(__file__).with_name("loops.py")
CALLEES = {
    number: line.partition("# calls:")[2].split() for number, line in enumerate(LOOPS.read_text().splitlines(), 1)
}
TARGET = 0.005

Stacks = Counter[tuple[tuple[str, int], ...]]
Reader = Callable[[int], tuple[list[str], str]]  # from a PID to folded stacks, and what else there is to say


def parse(folded: list[str]) -> Stacks:
    stacks: Stacks = Counter()
    for line in folded:
        frames = re.findall(r"([\w<>]+) \([^;]*?(?::(\d+))?\)(?:;| \d+$)", line)
        stacks[tuple((name, int(number or 0)) for name, number in frames)] += int(line.split()[-1])
    return stacks


def is_possible(stack: tuple[tuple[str, int], ...]) -> bool:
    is_whole = bool(stack) and stack[0][0] == "<module>"
    if {"left", "right"} <= {name.partition("_")[0] for name, _ in stack}:
        return False
    return is_whole and all(callee in CALLEES.get(line, []) for (_, line), (callee, _) in pairwise(stack))


def measure(python: Path, loop: str, reader: Reader, looks: int) -> tuple[float, str]:
    """The share of impossible stacks, and a row of the table."""
    # A stack only tears while the loop runs, so that gets a core of its own.
    cores = sorted(os.sched_getaffinity(0))
    with subprocess.Popen([python, LOOPS, loop], stdout=subprocess.PIPE, text=True) as job:
        assert job.stdout
        try:
            os.sched_setaffinity(job.pid, cores[-1:])
            os.sched_setaffinity(0, cores[:1])
            job.stdout.readline()
            folded, remark = reader(job.pid)
        finally:
            os.sched_setaffinity(0, cores)
            job.terminate()
        truly_busy = float(job.stdout.readline())
    stacks = parse(folded)
    if not stacks:
        return 1, "no stacks"
    impossible = sum(count for stack, count in stacks.items() if not is_possible(stack)) / stacks.total()
    busy = Counter({stack: n for stack, n in stacks.items() if any(name.startswith("busy") for name, _ in stack)})
    depth = sum((len(stack) - 3) * count for stack, count in busy.items()) / max(busy.total(), 1)
    bias = busy.total() / stacks.total() - truly_busy
    return (
        impossible,
        f"{impossible:10.2%} {max(1 - stacks.total() / looks, 0):8.2%} {bias:+7.1%} {depth:6.1f}  {remark}",
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reader", required=True)
    parser.add_argument("--py-spy")
    parser.add_argument("--pythons", required=True, type=Path, help="a folder of environments")
    parser.add_argument("--versions", nargs="+", default=[f"3.{minor}" for minor in range(9, 16)])
    parser.add_argument("--loops", nargs="+", default=["calls", "objects", "shared", "model"])
    parser.add_argument("--seconds", type=int, default=3)
    parser.add_argument("--rate", type=int, default=1000)
    options = parser.parse_args()
    looks = options.seconds * options.rate

    def ours(pid: int) -> tuple[list[str], str]:
        command = [options.reader, str(pid), str(looks), str(options.rate)]
        first, *folded = subprocess.check_output(command, text=True).splitlines()
        counts = json.loads(first)
        return folded, f"{counts['reads'] / looks:.0f} reads and {counts['seconds'] / looks * 1e6:.0f} µs a look"

    def py_spy(pid: int) -> tuple[list[str], str]:
        with tempfile.NamedTemporaryFile("r") as output:
            command = f"record --nonblocking --idle -f raw -r {options.rate} -d {options.seconds} -p {pid} -o".split()
            subprocess.run([options.py_spy, *command, output.name], capture_output=True, check=False)
            return output.read().splitlines(), ""

    readers: dict[str, Reader] = {"gpuscope": ours, "py-spy": py_spy} if options.py_spy else {"gpuscope": ours}
    worst = 0.0
    print("Python  loop     reader   impossible  dropped    bias  depth")
    for version in options.versions:
        for loop in options.loops:
            for name, reader in readers.items():
                impossible, row = measure(options.pythons / version / "bin/python", loop, reader, looks)
                print(f"{version:7} {loop:8} {name:8} {row}", flush=True)
                worst = max(worst, impossible if reader is ours else 0)
    print(f"{'ok' if worst < TARGET else 'MISSED'}: at most {worst:.2%} impossible stacks (target: under {TARGET:.1%})")
    return 0 if worst < TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
