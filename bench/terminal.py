"""What the benchmarks of monitors share."""

import contextlib
import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Self


def cpu_seconds(pids: Iterable[int]) -> float:
    nanoseconds = 0
    for pid in pids:
        for task in Path(f"/proc/{pid}/task").glob("*/schedstat"):
            with contextlib.suppress(OSError):
                nanoseconds += int(task.read_text().split()[0])
    return nanoseconds / 1e9


def resident_mib(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


class Monitor:
    """In a terminal of 150 x 45."""

    def __init__(self, command: Sequence[str | Path], environment: Mapping[str, str]) -> None:
        self.terminal, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 45, 150, 0, 0))
        variables = {**environment, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}
        self.process = subprocess.Popen(command, env=variables, stdin=theirs, stdout=theirs)
        os.close(theirs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.terminal)  # It ends with its terminal.
        self.process.wait()

    def read(self, seconds: float = 0) -> bytes:
        return os.read(self.terminal, 1 << 16) if select.select([self.terminal], [], [], seconds)[0] else b""

    def answer_seconds(self, key: bytes, word: bytes) -> float:
        while self.read():
            pass
        start, seen = time.monotonic(), b""
        os.write(self.terminal, key)
        while word not in seen:
            if time.monotonic() > start + 10:
                raise TimeoutError(f"the screen never showed {word!r}")
            seen += self.read(1)
        return time.monotonic() - start


def report(what: str, value: float, unit: str, target: float | None = None) -> None:
    verdict = "" if target is None else f" (target: {target:g}, {'met' if value <= target else 'MISSED'})"
    print(f"{what}: {value:.3g} {unit}{verdict}", flush=True)
