"""2-D acoustic wave propagation from a point source."""

import os
import tempfile
import time

import cupy as cp
import numpy as np

N, STEPS = 4096, 600
stencil = cp.RawKernel(
    r"""
extern "C" __global__ void stencil(const float* u, float* old, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
    int i = y * n + x;
    old[i] = 2.f * u[i] - old[i] + 0.2f * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] - 4.f * u[i]);
}
""",
    "stencil",
)


def propagate(now: cp.ndarray, before: cp.ndarray) -> tuple[cp.ndarray, cp.ndarray]:
    for _ in range(STEPS):
        stencil((N // 64, N // 4), (64, 4), (now, before, np.int32(N)))
        now, before = before, now
    return now, before


def record(field: cp.ndarray, path: str) -> float:
    section = cp.asnumpy(field[::8, ::16])  # WAITS
    np.savetxt(path, section, delimiter=",")  # CAUSE
    return float(np.abs(section).max())


def main() -> None:
    pulse = np.exp(-(((np.arange(N) - N / 2) / 40) ** 2)).astype(np.float32)
    initial = np.random.default_rng(0).random((N, N), dtype=np.float32) * 1e-4 + np.outer(pulse, pulse)
    now, before = propagate(cp.asarray(initial), cp.asarray(initial))
    with tempfile.TemporaryDirectory(dir=".") as out:
        record(now, os.path.join(out, "initial.csv"))
        peaks, start = [], time.time()
        while time.time() - start < 4:
            now, before = propagate(now, before)
            peaks.append(record(now, os.path.join(out, f"section_{len(peaks):04d}.csv")))
        print(f"{STEPS * len(peaks) / (time.time() - start):.0f} steps/s, peak {peaks[-1]:.3g}")


if __name__ == "__main__":
    main()
