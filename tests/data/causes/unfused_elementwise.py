"""Iterates the Mandelbrot map on many points, and gives each one's squared radius."""

import sys

import cupy as cp
import numpy as np
from timing import measure

FIXED = sys.argv[1:] == ["fixed"]
POINTS = 1 << 25


def orbit(real, imaginary):
    x, y = real, imaginary
    for _ in range(8):
        x, y = x * x - y * y + real, (x + x) * y + imaginary  # CAUSE
    return x * x + y * y  # CAUSE


squared_radius = cp.fuse()(orbit) if FIXED else orbit  # CAUSE
rng = np.random.default_rng(0)
reals = cp.asarray(rng.random(POINTS, dtype=np.float32) / 4)
imaginaries = cp.asarray(rng.random(POINTS, dtype=np.float32) / 4)


def step(i):
    radii = squared_radius(reals, imaginaries)
    if i % 20 == 0:
        radii[0].item()


measure(step, POINTS, cp.cuda.runtime.deviceSynchronize)
