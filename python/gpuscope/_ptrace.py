"""Lets the recorder read this process's stacks.

Under Yama's scope 1, Ubuntu's default, only a process's ancestors may read its memory, and the recorder is our child.
A process can name one other that may, with that one's descendants. Without Yama the call fails, and is not needed.
"""

from __future__ import annotations

import contextlib
import functools
import os
from typing import Any

_PR_SET_PTRACER = 0x59616D61

# The marks file of each recorder that may read us, by its PID, the newest last. The file goes when the recorder ends.
_readers: dict[int, str] = {}


@functools.cache
def _prctl() -> Any:
    import ctypes

    prctl = ctypes.CDLL(None).prctl
    prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]
    return prctl


def allow(pid: int) -> None:
    """It replaces the process that was allowed before. 0 allows none."""
    with contextlib.suppress(ImportError):  # Python can be built without ctypes.
        _prctl()(_PR_SET_PTRACER, pid, 0, 0, 0)


def allow_newest() -> None:
    # A worker can outlive a recorder, whose PID may then be another process's.
    allow(next((pid for pid, marks in reversed(_readers.copy().items()) if os.path.exists(marks)), 0))


def add_reader(pid: int, marks_path: str) -> None:
    """From now on, forked workers allow this recorder too."""
    _readers[pid] = marks_path
    allow(pid)


def remove_reader(pid: int) -> None:
    if _readers.pop(pid, None) is not None:
        allow_newest()


def _after_fork() -> None:
    if _readers:
        allow_newest()


os.register_at_fork(after_in_child=_after_fork)
