"""Mixes a field, and writes a sample of it after each block of steps."""

import sys
import tempfile

import cupy as cp
import numpy as np
from timing import measure

FIXED = sys.argv[1:] == ["fixed"]
mix = cp.ElementwiseKernel("float32 x", "float32 y", "y = 3.7f * x * (1 - x)", "mix")
field = cp.full((8192, 8192), 0.3, dtype=cp.float32)
folder = tempfile.TemporaryDirectory()


def step(i):
    for _ in range(60):
        mix(field, field)
    sample = field[::32, ::32].get()
    if FIXED:
        np.save(f"{folder.name}/{i % 8}.npy", sample)
    else:
        np.savetxt(f"{folder.name}/{i % 8}.csv", sample, delimiter=",")  # CAUSE


measure(step, 1, cp.cuda.runtime.deviceSynchronize)
