"""Direct N-body integration with adaptive softening."""

import math
import time

import numpy as np
from numba import cuda, float32
from scipy.spatial import cKDTree

if not hasattr(np, "row_stack"):  # some numba-cuda releases still look this alias up
    np.row_stack = np.vstack

N, THREADS = 32768, 128


@cuda.jit(fastmath=True)
def leap(pos: np.ndarray, vel: np.ndarray, soft: np.ndarray, out: np.ndarray, dt: float, mass: float) -> None:
    i = cuda.grid(1)
    x, y, z, eps = pos[i, 0], pos[i, 1], pos[i, 2], soft[i]
    ax = float32(0.0)
    ay = float32(0.0)
    az = float32(0.0)
    for j in range(pos.shape[0]):
        dx, dy, dz = pos[j, 0] - x, pos[j, 1] - y, pos[j, 2] - z
        r2 = dx * dx + dy * dy + dz * dz + eps * eps
        w = mass / (r2 * math.sqrt(r2))
        ax += w * dx
        ay += w * dy
        az += w * dz
    vel[i, 0] += dt * ax
    vel[i, 1] += dt * ay
    vel[i, 2] += dt * az
    for k in range(3):
        out[i, k] = pos[i, k] + dt * vel[i, k]


class Cluster:
    def __init__(self) -> None:
        rng = np.random.default_rng(7)
        self.pos = cuda.to_device(rng.standard_normal((N, 3), dtype=np.float32))
        self.vel = cuda.to_device(rng.normal(0, 0.3, (N, 3)).astype(np.float32))
        self.soft = cuda.to_device(np.full(N, 0.05, dtype=np.float32))
        self.spare = cuda.device_array((N, 3), dtype=np.float32)

    def evolve(self, steps: int) -> None:
        for _ in range(steps):
            leap[N // THREADS, THREADS](self.pos, self.vel, self.soft, self.spare, np.float32(1e-3), np.float32(1 / N))
            self.pos, self.spare = self.spare, self.pos
        stars = self.pos.copy_to_host()  # WAITS
        distance, _ = cKDTree(stars).query(stars, k=[16])  # CAUSE
        self.soft.copy_to_device(np.maximum(distance[:, 0], 0.01).astype(np.float32))


if __name__ == "__main__":
    cluster = Cluster()
    cluster.evolve(2)
    done, start = 0, time.perf_counter()
    while time.perf_counter() - start < 4:
        cluster.evolve(16)
        done += 16
    print(f"{done / (time.perf_counter() - start):.1f} steps/s")
