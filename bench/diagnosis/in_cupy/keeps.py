"""Keeps 2 MiB of every result for good. With --cache it keeps 256 MiB of each, but only of the last 24."""

import sys
from collections import deque

import cupy as cp
from pacing import work_for

cache = "--cache" in sys.argv
matrix = cp.full((14_336, 14_336), 0.01, dtype=cp.float32)
kept: deque[cp.ndarray] = deque(maxlen=24 if cache else None)


def step() -> None:
    kept.append((matrix @ matrix).ravel()[: (256 if cache else 2) << 18].copy())
    cp.cuda.Device().synchronize()


work_for(8 if cache else 11, step)
