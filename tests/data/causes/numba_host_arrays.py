"""Moves particles along their velocities with a Numba kernel."""

import sys

import numpy as np
from timing import measure

for missing, present in [("row_stack", np.vstack), ("trapz", np.trapezoid), ("in1d", np.isin)]:
    if not hasattr(np, missing):
        setattr(np, missing, present)

from numba import cuda  # noqa: E402

FIXED = sys.argv[1:] == ["fixed"]
PARTICLES = 1 << 25


@cuda.jit
def drift(position, velocity):
    i = cuda.grid(1)
    if i < position.size:
        position[i] += velocity[i]


positions = np.ones(PARTICLES, dtype=np.float32)
velocities = np.full(PARTICLES, 0.001, dtype=np.float32)
if FIXED:
    positions, velocities = cuda.to_device(positions), cuda.to_device(velocities)


def step(i):
    drift[PARTICLES // 256, 256](positions, velocities)  # CAUSE
    if i % 50 == 0:
        cuda.synchronize()


measure(step, PARTICLES, cuda.synchronize)
