"""Runs cases one after another under `gpuscope run`."""

import contextlib
import itertools
import os
import pty
import shlex
import shutil
import signal
import subprocess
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
SETS = {"plain": [], "traced": ["--trace"], "no-gpm": ["--no-gpm"]}


def environment(scratch: Path) -> dict[str, str]:
    """With a bytecode cache of its own: a read-only installation without one is compiled anew at every start."""
    kept = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    path = os.pathsep.join(filter(None, [str(scratch), kept.get("PYTHONPATH")]))
    return kept | {"PYTHONPATH": path, "PYTHONPYCACHEPREFIX": str(scratch / "bytecode")}


def expand(command: str) -> list[str]:
    """With relative paths, since a recording keeps its command."""
    words = []
    for word in shlex.split(command):
        if word.endswith(".py"):
            words += ["python3", word]
        else:
            words.append(f"./{Path(word).stem}" if word.endswith(".cu") else word)
    return words


def prepare(cases: Sequence[Case], scratch: Path) -> None:
    """Copies the workloads, and compiles the programs and the frameworks' bytecode, so that no case pays for it."""
    shutil.copytree(HERE, scratch, dirs_exist_ok=True)
    words = {word for case in cases for word in shlex.split(f"{case.command} {case.stranger}")}
    commands = [
        ["python3", "-c", f"import {modules}"]
        for folder, modules in IMPORTS.items()
        if any(word.startswith(folder) for word in words)
    ]
    commands += [
        ["nvcc", "-O2", "-std=c++17", "-arch=native", "-o", *expand(word), word]
        for word in words
        if word.endswith(".cu")
    ]
    env = environment(scratch)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda command: subprocess.run(command, cwd=scratch, env=env, check=True), commands))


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


def record_case(case: Case, run: list[str], recording: Path, scratch: Path) -> int | None:
    """Returns the status as a shell gives it, or None if the case ran out of time."""
    command = [*run, "--force", "-o", str(recording), "--"]
    with recording.with_suffix(".log").open("w") as log, contextlib.ExitStack() as stack:
        if case.stranger:
            stack.enter_context(started(expand(case.stranger), scratch, log))
            time.sleep(1)
        keyboard, terminal = stack.enter_context(pseudo_terminal())
        command += expand(case.command)
        job = stack.enter_context(started(command, scratch, log, terminal if case.typed else None))
        for index, line in enumerate(case.typed):
            time.sleep(TYPING_SECONDS if index else 1)
            os.write(keyboard, f"{line}\n".encode())
        try:
            status = job.wait(LIMIT_SECONDS)
        except subprocess.TimeoutExpired:
            return None
    return status if status >= 0 else 128 - status


def record(cases: Sequence[Case], sets: Sequence[str], gpuscope: Path, folder: Path) -> bool:
    """Returns whether every case ended as it was built to."""
    scratch = folder / "scratch"
    prepare(cases, scratch)
    all_well = True
    for chosen, case in itertools.product(sets, cases):
        if chosen == "no-gpm" and not case.no_gpm:
            continue
        name = case.name if chosen == "plain" else f"{case.name}-{chosen}"
        start = time.monotonic()
        status = record_case(case, [str(gpuscope), "run", *SETS[chosen]], folder / f"{name}.gpuscope", scratch)
        ending = "out of time" if status is None else f"status {status}"
        problem = "" if status == case.status else f"  {ending}: see {name}.log"
        print(f"{name:27}{time.monotonic() - start:5.1f} s{problem}", flush=True)
        all_well &= not problem
    return all_well
