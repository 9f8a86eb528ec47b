"""Marks the steady part of a Python workload, which is the step that the labels speak of."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator


def mark(name: str) -> None:
    with open(os.environ.get("GPUSCOPE_MARKS", os.devnull), "a") as marks:
        marks.write(name + "\n")


@contextlib.contextmanager
def work() -> Iterator[None]:
    """The body must wait for its kernels. If it raises, the step stays open, as in a job that dies."""
    mark("work")
    yield
    mark("--end")


def repeat_for(seconds: float, action: Callable[[], object]) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        action()


def work_for(seconds: float, action: Callable[[], object]) -> None:
    action()  # The first call loads libraries and compiles kernels.
    with work():
        repeat_for(seconds, action)
