"""The vector updates of an iterative solver, on vectors of 1.5 GB."""

import cupy as cp
from pacing import work_for

solution, residual, direction = (cp.full(190_000_000, value) for value in (0.1, 0.7, 1.3))


def update() -> None:
    for _ in range(8):
        cp.add(solution, 1e-3 * direction, out=solution)
        cp.subtract(residual, 0.5 * direction, out=direction)
    cp.cuda.Device().synchronize()


work_for(5, update)
