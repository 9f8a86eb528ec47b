"""Kernel density maps of incident locations for a range of bandwidths."""

import math
import time

import numpy as np
from numba import cuda, float32

if not hasattr(np, "row_stack"):  # some numba-cuda releases still look this alias up
    np.row_stack = np.vstack

SIDE, EVENTS = 512, 200_000


@cuda.jit(fastmath=True)
def density(axis: np.ndarray, xs: np.ndarray, ys: np.ndarray, gain: float, out: np.ndarray) -> None:
    col, row = cuda.grid(2)
    x, y = axis[col], axis[row]
    total = float32(0.0)
    for j in range(xs.shape[0]):
        dx, dy = xs[j] - x, ys[j] - y
        total += math.exp(gain * (dx * dx + dy * dy))
    out[row, col] = total


rng = np.random.default_rng(5)
d_axis = cuda.to_device(np.linspace(-3, 3, SIDE, dtype=np.float32))
d_xs = cuda.to_device(rng.standard_normal(EVENTS, dtype=np.float32))
d_ys = cuda.to_device(rng.standard_normal(EVENTS, dtype=np.float32))
d_map = cuda.device_array((SIDE, SIDE), dtype=np.float32)
surface = np.empty((SIDE, SIDE), dtype=np.float32)


def peak(bandwidth: float) -> float:
    density[(SIDE // 16, SIDE // 16), (16, 16)](d_axis, d_xs, d_ys, np.float32(-0.5 / bandwidth**2), d_map)
    cuda.synchronize()  # WAITS
    d_map.copy_to_host(surface)
    return float(surface.max()) / (2 * math.pi * bandwidth**2 * EVENTS)


peak(0.1)
peaks = []
began = time.perf_counter()
while time.perf_counter() - began < 4:
    peaks.append(peak(rng.uniform(0.05, 0.5)))
print(f"{len(peaks) / (time.perf_counter() - began):.1f} maps/s, highest density {max(peaks):.3f}")
