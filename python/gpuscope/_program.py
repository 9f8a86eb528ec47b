"""Finds the gpuscope program, words its options, and runs it."""

from __future__ import annotations

import json
import os
import re
import shutil
import signal
import stat
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from numbers import Real
from typing import Any, Union

from _gpuscope_command import BUNDLED

from ._errors import Error, warn

PathLike = Union[str, "os.PathLike[str]"]
Time = Union[float, str, timedelta]
"""Seconds, or text such as "200ms" or "1h"."""
Gpus = Union[int, str, Iterable[Union[int, str]]]
"""NVML's indices, which are those of nvidia-smi, or UUIDs."""
Json = dict[str, Any]

# Those that have another name here than their own, with underscores.
_ARGUMENTS = {"force": "overwrite=True", "from": "start", "to": "end", "gpu": "gpus", "output": "path", "html": "path"}
_OWN_NAMES = "columns|count|date-order|duration|format|gpu-count|interval|memory|panels|pid|table|trace"


def binary() -> str:
    """The path of the gpuscope program: $GPUSCOPE_BIN, or else the one in the wheel, or else the one on PATH."""
    chosen = os.environ.get("GPUSCOPE_BIN")
    if chosen and os.path.isdir(chosen):
        found = shutil.which(os.path.join(chosen, "bin/gpuscope")) or shutil.which(os.path.join(chosen, "gpuscope"))
    else:
        found = shutil.which(chosen) if chosen else BUNDLED if os.path.exists(BUNDLED) else shutil.which("gpuscope")
    if found:
        return os.path.abspath(found)
    if chosen:
        raise Error(f"GPUSCOPE_BIN is {chosen!r}, which is not a program. Set it to the path of gpuscope, or unset it.")
    raise Error("The gpuscope program was not found. Install it on your PATH, or set GPUSCOPE_BIN to its path.")


def option(name: str, value: object) -> list[str]:
    """As one word, so that no value is taken for an option. None and False give nothing."""
    if value is None or value is False:
        return []
    if value == "":
        raise ValueError(f"The value of {name} is empty. Give one, or None.")
    return [f"--{name}" if value is True else f"--{name}={value}"]


def time_option(name: str, time: Time | None) -> list[str]:
    if isinstance(time, timedelta):
        time = time.total_seconds()
    elif time is not None and not isinstance(time, (str, float, Real)):
        raise TypeError(f"{time!r:.40} is not a time. Give seconds, a timedelta, or text such as '200ms'.")
    return option(name, time if time is None or isinstance(time, str) else f"{time:.6f}".rstrip("0").rstrip(".") + "s")


def gpu_names(gpus: Gpus) -> list[str]:
    names = gpus.split(",") if isinstance(gpus, str) else list(gpus) if isinstance(gpus, Iterable) else [gpus]
    if not names or "" in names:
        raise ValueError("The list of GPUs is empty. Give indices or UUIDs, or None for all.")
    return [str(name).strip() for name in names]


def gpu_option(gpus: Gpus | None) -> list[str]:
    return [] if gpus is None else option("gpu", ",".join(gpu_names(gpus)))


def absolute(path: PathLike) -> str:
    """So that it holds after a change of directory. A last slash, which asks for a folder, stays."""
    if not os.fspath(path):
        raise ValueError("The path is empty. Give the path of a file or a folder.")
    return os.path.join(os.getcwd(), os.path.expanduser(path)) if not os.path.isabs(path) else os.fspath(path)


def stamp_of(file: str) -> tuple[int, int] | None:
    """It tells one content of a file from another. None for a folder, a demo, or a file that is gone."""
    try:
        status = os.stat(file)
    except OSError:
        return None
    return (status.st_mtime_ns, status.st_size) if stat.S_ISREG(status.st_mode) else None


def cannot_run(program: str, error: OSError) -> str:
    return f"{program} cannot be run: {error.strerror}. Install gpuscope again, or set GPUSCOPE_BIN."


def complaints(lines: Iterable[str]) -> str:
    """What the program said, with its options as this package calls them."""
    said = " ".join(line.strip().removeprefix("gpuscope: ") for line in lines if line.strip())
    said = re.sub(r" See `gpuscope \w+ --help`\.", "", said.replace("Give -o ", "Give --output "))

    def renamed(found: re.Match[str]) -> str:
        return f"`{_ARGUMENTS.get(found[1], found[1].replace('-', '_'))}`" if found[1] else found[0]

    # What stands in backticks is a command for the shell, and stays.
    return re.sub(rf"`[^`]*`|(?<![^ (])--({_OWN_NAMES}|{'|'.join(_ARGUMENTS)})(?![\w-])", renamed, said)


def ending(status: int) -> str:
    """How a process ended, as in "It was killed by SIGKILL"."""
    if status >= 0:
        return f"exited with status {status}"
    return "was killed by " + next((each.name for each in signal.Signals if each == -status), f"signal {-status}")


def run(
    arguments: Sequence[str],
    *,
    variables: Mapping[str, str] | None = None,
    statuses: Sequence[int] = (0,),
    pass_on_warnings: bool = False,
) -> bytes:
    """The program's standard output. Its complaint becomes an Error, unless the exit status is one of `statuses`."""
    program = binary()
    try:
        done = subprocess.run(
            [program, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env={**os.environ, **(variables or {})},
            check=False,
        )
    except OSError as error:
        raise Error(cannot_run(program, error)) from None
    said = complaints(done.stderr.decode(errors="replace").splitlines())
    if done.returncode not in statuses:
        raise Error(said or f"{program} {arguments[0]} {ending(done.returncode)}.")
    if said and pass_on_warnings:
        warn(said)
    return done.stdout


def document(output: bytes) -> Json:
    try:
        found = json.loads(output)
    except ValueError:
        found = None
    if not isinstance(found, dict) or found.get("schema") != 1:
        raise Error(f"This package cannot read the output of {binary()}. Install the same version of both.")
    return found
