"""A service that wakes every two seconds or so, works for a quarter of a second, and sleeps again."""

import time

import cupy as cp
from pacing import repeat_for, work

matrix = cp.full((7_168, 7_168), 0.01, dtype=cp.float32)


def multiply() -> None:
    matrix @ matrix
    cp.cuda.Device().synchronize()


multiply()
with work():
    for pause in (1.5, 2.6, 1.9, 2.2):
        time.sleep(pause)
        repeat_for(0.25, multiply)
