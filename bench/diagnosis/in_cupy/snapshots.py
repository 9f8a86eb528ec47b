"""Fetches a whole field into a new NumPy array after every cheap update."""

import cupy as cp
from pacing import work_for

field = cp.ones((3_000, 4_000), dtype=cp.float32)


def advance() -> None:
    cp.cos(field, out=field)
    cp.asnumpy(field)


work_for(5, advance)
