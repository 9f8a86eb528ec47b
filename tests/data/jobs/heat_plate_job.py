# Transient heat conduction in a square plate, explicit five-point scheme.
import tempfile
import time

import cupy as cp
import numpy as np

N, SWEEPS = 8192, 200
diffuse = cp.RawKernel(
    r"""
extern "C" __global__ void diffuse(const float* u, float* v, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
    int i = y * n + x;
    v[i] = u[i] + 0.2f * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] - 4.0f * u[i]);
}""",
    "diffuse",
)


def advance(u: cp.ndarray, v: cp.ndarray) -> None:
    grid, block = (N // 64, N // 4), (64, 4)
    for _ in range(SWEEPS // 2):
        diffuse(grid, block, (u, v, np.int32(N)))
        diffuse(grid, block, (v, u, np.int32(N)))


def roughness(field: np.ndarray) -> float:
    power = np.abs(np.fft.fft2(field.astype(np.float64))) ** 2
    return float(np.median(power) / power.max())


plate = cp.asarray(np.random.default_rng(0).random((N, N), dtype=np.float32))
scratch = plate.copy()
advance(plate, scratch)
snapshot = cp.ascontiguousarray(plate[::16, ::16]).get()  # WAITS
history = [roughness(snapshot)]

with tempfile.TemporaryDirectory(dir=".") as out:
    frames, start = 0, time.perf_counter()
    while time.perf_counter() - start < 4.0:
        advance(plate, scratch)
        coarse = cp.ascontiguousarray(plate[::16, ::16])
        history.append(roughness(snapshot))
        snapshot = coarse.get()  # WAITS
        np.savetxt(f"{out}/plate_{frames % 4}.csv", snapshot, delimiter=",")  # CAUSE
        frames += 1
    print(f"{frames * SWEEPS / (time.perf_counter() - start):.0f} sweeps/s, roughness {history[-1]:.2e}")
