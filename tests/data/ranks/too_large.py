"""Asks CuPy or JAX, as the argument says, for an array that is larger than the GPU."""

import sys
import time

if sys.argv[1] == "jax":
    import jax.numpy as arrays
else:
    import cupy as arrays

points = arrays.ones((400000, 8), dtype="float32")
float(points.sum())
time.sleep(1)
distances = arrays.zeros((len(points), len(points)), dtype="float32")  # CAUSE
print(float(distances[0, 0]))
