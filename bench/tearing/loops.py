"""Loops made to tear stacks. Every call from Python to Python is marked, so that impossible stacks can be counted.

A line that ends in `# calls: a b` may only have those functions below it, and any other line none.
No stack has both a function named `left_...` and one named `right_...`.
Each loop spends about half of its time under a function whose name begins with `busy`, and the rest in `calm`.
"""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from types import FrameType


def calm(rounds: int) -> None:
    for _ in range(rounds):
        pass


def a3() -> int:
    return 1


def a2() -> int:
    value = a3()  # calls: a3
    return value


def a1() -> int:
    value = a2()  # calls: a2
    return value


def b3(x: int, y: int, z: int) -> int:
    total = x + y
    return total + z


def b2(x: int, y: int) -> int:
    value = b3(x, y, 3)  # calls: b3
    return value


def b1(x: int) -> int:
    value = b2(x, 2)  # calls: b2
    return value


def c2() -> int:
    return 2


def c1() -> int:
    value = c2()  # calls: c2
    return value


def busy_calls(rounds: int) -> None:
    """Calls that last tens of nanoseconds, with frames of the same and of different sizes."""
    for _ in range(rounds):
        a1()  # calls: a1
        b1(1)  # calls: b1
        c1()  # calls: c1
        abs(rounds)


def odd() -> Iterator[int]:
    while True:
        yield a3()  # calls: a3


class Thing:
    def __init__(self) -> None:
        self.value = c2()  # calls: c2

    @property
    def size(self) -> int:
        return a3()  # calls: a3

    def __call__(self) -> int:
        return c1()  # calls: c1


def busy_objects(rounds: int) -> None:
    """The same through generators, constructors, properties and C."""
    numbers = odd()  # calls: odd
    for _ in range(rounds):
        thing = Thing()  # calls: __init__
        next(numbers)  # calls: odd
        thing()  # calls: __call__
        abs(thing.size)  # calls: size
    del numbers  # calls: odd


class Layer:
    """Called as a module of PyTorch is, through functions that all modules share."""

    def __init__(self, run: Callable[[int], int]) -> None:
        self.run = run

    def __call__(self, *arguments: int) -> int:
        return self.dispatch(*arguments)  # calls: dispatch

    def dispatch(self, *arguments: int) -> int:
        return self.run(*arguments)  # calls: left_end right_end left_part right_part both_parts __call__


def left_end(size: int) -> int:
    return sum(range(size))


def right_end(size: int) -> int:
    return sum(range(size))


def left_part(size: int, layer: Layer = Layer(left_end)) -> int:  # noqa: B008
    return layer(size)  # calls: __call__


def right_part(size: int, layer: Layer = Layer(right_end)) -> int:  # noqa: B008
    return layer(size)  # calls: __call__


def both_parts(size: int) -> int:
    left = left_part(size)  # calls: left_part
    return left + right_part(size)  # calls: right_part


MODEL = Layer(both_parts)
for _ in range(17):
    MODEL = Layer(MODEL)


def busy_model(rounds: int) -> None:
    """Up to 44 frames deep, with operations of about ten microseconds at the bottom."""
    for _ in range(rounds):
        MODEL(1000)  # calls: __call__


def shared(end: Callable[[int], int]) -> int:
    return end(0)  # calls: left_end right_end


def left_start() -> int:
    return shared(left_end)  # calls: shared


def right_start() -> int:
    return shared(right_end)  # calls: shared


def busy_shared(rounds: int) -> None:
    """Each call of a torn stack is possible here, and only the whole is not."""
    for _ in range(rounds):
        left_start()  # calls: left_start
        right_start()  # calls: right_start


def rounds_for(work: Callable[[int], None], seconds: float) -> int:
    rounds = 1
    while True:
        start = time.thread_time()
        work(rounds)
        if (taken := time.thread_time() - start) > 0.02:
            return max(1, round(rounds * seconds / taken))
        rounds *= 2


def main(name: str) -> None:
    """Prints a line when it is ready, and on SIGTERM the share of its time that was busy."""
    busy = globals()[f"busy_{name}"]
    busy_rounds, calm_rounds = rounds_for(busy, 0.001), rounds_for(calm, 0.001)
    busy_seconds = 0.0

    def finish(_signal: int, _frame: "FrameType | None") -> None:
        print(busy_seconds / (time.perf_counter() - began), flush=True)
        os._exit(0)

    signal.signal(signal.SIGTERM, finish)
    began = time.perf_counter()
    print(flush=True)
    while True:
        start = time.perf_counter()
        busy(busy_rounds)  # calls: busy_calls busy_objects busy_model busy_shared
        busy_seconds += time.perf_counter() - start
        calm(calm_rounds)  # calls: calm


main(sys.argv[1])  # calls: main
