"""Runs cases one after another under `gpuscope run`."""

import contextlib
import os
import pty
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TextIO

from cases import Case

HERE = Path(__file__).resolve().parent
LIMIT_SECONDS = 45
TYPING_SECONDS = 3.5
IMPORTS = {"in_torch": "torch._dynamo, torchvision", "in_cupy": "cupyx.scipy.sparse.linalg", "in_jax": "jax.numpy"}


def environment(scratch: Path) -> dict[str, str]:
    """With a bytecode cache of its own: a read-only installation without one is compiled anew at every start."""
    kept = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    path = os.pathsep.join(filter(None, [str(HERE), kept.get("PYTHONPATH")]))
    return kept | {"PYTHONPATH": path, "PYTHONPYCACHEPREFIX": str(scratch / "bytecode")}


def expand(command: str, scratch: Path) -> list[str]:
    words = []
    for word in shlex.split(command):
        if word.endswith(".py"):
            words += [sys.executable, str(HERE / word)]
        else:
            words.append(str(scratch / Path(word).stem) if word.endswith(".cu") else word)
    return words


def prepare(cases: Sequence[Case], scratch: Path) -> None:
    """Compiles the programs and the frameworks' bytecode, so that no case pays for it."""
    words = {word for case in cases for word in shlex.split(f"{case.command} {case.stranger}")}
    commands = [
        [sys.executable, "-c", f"import {modules}"]
        for folder, modules in IMPORTS.items()
        if any(word.startswith(folder) for word in words)
    ]
    commands += [
        ["nvcc", "-O2", "-std=c++17", "-arch=native", "-o", *expand(word, scratch), str(HERE / word)]
        for word in words
        if word.endswith(".cu")
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda command: subprocess.run(command, env=environment(scratch), check=True), commands))


@contextlib.contextmanager
def started(
    command: list[str], scratch: Path, log: TextIO, terminal: int | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """The process leads a group of its own, and with a terminal a session too."""
    process = subprocess.Popen(
        ["setsid", "--ctty", *command] if terminal else command,
        cwd=scratch,
        env=environment(scratch),
        stdin=terminal or subprocess.DEVNULL,
        stdout=terminal or log,
        stderr=log,
        process_group=None if terminal else 0,
    )
    try:
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@contextlib.contextmanager
def pseudo_terminal() -> Iterator[tuple[int, int]]:
    keyboard, terminal = pty.openpty()
    try:
        yield keyboard, terminal
    finally:
        os.close(keyboard)
        os.close(terminal)


def record_case(case: Case, run: list[str], folder: Path, scratch: Path) -> int | None:
    """Returns the status as a shell gives it, or None if the case ran out of time."""
    command = [*run, "--force", "-o", str(folder / f"{case.name}.gpuscope"), "--"]
    with (folder / f"{case.name}.log").open("w") as log, contextlib.ExitStack() as stack:
        if case.stranger:
            stack.enter_context(started(expand(case.stranger, scratch), scratch, log))
            time.sleep(1)
        keyboard, terminal = stack.enter_context(pseudo_terminal())
        command += expand(case.command, scratch)
        job = stack.enter_context(started(command, scratch, log, terminal if case.typed else None))
        for index, line in enumerate(case.typed):
            time.sleep(TYPING_SECONDS if index else 1)
            os.write(keyboard, f"{line}\n".encode())
        try:
            status = job.wait(LIMIT_SECONDS)
        except subprocess.TimeoutExpired:
            return None
    return status if status >= 0 else 128 - status


def record(cases: Sequence[Case], gpuscope: Path, folder: Path, gpm: bool) -> bool:
    """Returns whether every case ended as it was built to."""
    scratch = folder / "scratch"  # Not under /tmp, which may be memory: some cases need storage.
    scratch.mkdir(parents=True, exist_ok=True)
    prepare(cases, scratch)
    run = [str(gpuscope), "run", *([] if gpm else ["--no-gpm"])]
    all_well = True
    for case in cases:
        start = time.monotonic()
        status = record_case(case, run, folder, scratch)
        ending = "out of time" if status is None else f"status {status}"
        problem = "" if status == case.status else f"  {ending}: see {case.name}.log"
        print(f"{case.name:20}{time.monotonic() - start:5.1f} s{problem}", flush=True)
        all_well &= not problem
    return all_well
