"""Stops three times in each kind of loop, and prints the kind and its counter: a variable, or the loop's depth."""

import contextlib
import itertools
import signal

signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])


def stop(kind, counter=0):
    print(kind, counter)
    signal.sigwait([signal.SIGUSR1])


class _SingleProcessDataLoaderIter:
    def __init__(self, attributes):
        for number in range(attributes):
            setattr(self, f"a{number}", number)
        self._num_yielded = 0

    def __iter__(self):
        return self

    def __next__(self):
        self._num_yielded += 1
        if self._num_yielded > 3:
            raise StopIteration


def wrapped(file, items):
    names = {}
    exec(compile("def wrap(items):\n for item in items: yield item", file, "exec"), names)
    return names["wrap"](items)


class Trainer:
    def fit(self):
        local, cell, fraction = 2**30 - 2, 0, 0.0
        self.step = 255
        for _ in range(3):
            local += 1
            cell += 1
            fraction += 1
            self.step += 1
            stop("local", "local")
            stop("cell", "cell")
            stop("attribute", "self.step")
            stop("float", "fraction")
            stop("missing", "self.nothing")
        return lambda: (self, cell)


def iterate():
    for kind, items in {
        "range": range(900, 0, -300),
        "list": [5, 5, 5],
        "tuple": (5, 5, 5),
        "enumerate": enumerate("abc", 7),
        "zip": zip(range(3), "abc"),  # noqa: B905 (Python 3.9 has no strict)
        "count": zip(itertools.count(), "abc"),
        "islice": itertools.islice(itertools.cycle("a"), 3),
        "loader": _SingleProcessDataLoaderIter(3),
        "wide-loader": _SingleProcessDataLoaderIter(50),
        "bar": wrapped("/lib/tqdm/std.py", [5, 5, 5]),
        "generator": wrapped("/job/data.py", [5, 5, 5]),
    }.items():
        for _ in items:
            stop(kind, 1)


iterate()
Trainer().fit()
step = 0
with open(__file__), contextlib.nullcontext():
    for _ in [0]:
        with contextlib.nullcontext():
            for _ in range(3):
                step += 1
                stop("nested", 1)
                stop("global", "step")
