"""No marks, and four seconds each of matrix products, sorting on the CPU, and passes over long vectors."""

import cupy as cp
import numpy as np
from pacing import repeat_for

matrix = cp.full((10_240, 10_240), 0.01, dtype=cp.float32)
left, right = cp.full(250_000_000, 0.3), cp.full(250_000_000, 0.7)
keys = np.random.default_rng(0).random(2_000_000)


def multiply() -> None:
    matrix @ matrix
    cp.cuda.Device().synchronize()


def accumulate() -> None:
    for _ in range(20):
        cp.add(left, right, out=left)
    cp.cuda.Device().synchronize()


accumulate()  # Compiles its kernel now, and not between two phases.
repeat_for(4, multiply)
repeat_for(4, keys.argsort)
repeat_for(4, accumulate)
