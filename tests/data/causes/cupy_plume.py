import os
import sys
import time

import cupy as cp

FIXED = sys.argv[1:] == ["fixed"]
SECONDS = float(os.environ.get("SECONDS_TO_RUN", "3.5"))
N, STEPS_PER_FRAME, MAX_FRAMES = 8192, 200, 1500

advect = cp.RawKernel(
    r"""
extern "C" __global__ void advect(const float* src, float* dst, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
    int i = y * n + x;
    dst[i] = 0.4f * src[i] + 0.3f * src[i - 1] + 0.1f * (src[i + 1] + src[i - n] + src[i + n]);
}""",
    "advect",
)


def simulate_frame(a, b):
    for _ in range(STEPS_PER_FRAME):
        advect((N // 128, N // 4), (128, 4), (a, b, cp.int32(N)))
        a, b = b, a
    return a, b


def record(history, field):
    history.append(cp.asnumpy(field[::4, ::4].copy()))  # CAUSE
    if FIXED:
        del history[:-2]
    return float(abs(history[-1][N // 8] - history[-2][N // 8]).max()) if len(history) > 1 else 0.0


def main():
    a, b = cp.zeros((N, N), dtype=cp.float32), cp.zeros((N, N), dtype=cp.float32)
    a[N // 2 - 256 : N // 2 + 256, 512:1024] = 1.0
    history = []
    a, b = simulate_frame(a, b)
    change = record(history, a)
    start, frames = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS and frames < MAX_FRAMES:
        a, b = simulate_frame(a, b)
        change = record(history, a)
        frames += 1
    cp.cuda.Device().synchronize()
    print(f"last change {change:.5f}")
    print(f"rate {frames / (time.perf_counter() - start):.2f}")


if __name__ == "__main__":
    main()
