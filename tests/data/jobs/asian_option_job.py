"""Monte Carlo price and tail risk of an Asian call."""

import time

import cupy as cp
import numpy as np

PATHS, FIXINGS = 1 << 20, 49152
simulate = cp.RawKernel(
    r"""
__device__ float draw(unsigned long long& state) {
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return ((unsigned int)(state >> 41) + 0.5f) * (1.0f / 8388608.0f);
}
extern "C" __global__ void simulate(float* payoff, int fixings, int seed) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned long long state = (((unsigned long long)seed << 32) + i + 1) * 0x9E3779B97F4A7C15ULL;
    state ^= state >> 29;
    float dt = 1.0f / fixings, vol = 0.2f * sqrtf(dt), level = 0.0f, total = 0.0f;
    for (int k = 0; k < fixings; ++k) {
        float radius = sqrtf(fabsf(2.0f * __logf(draw(state))));
        level += 0.01f * dt + vol * radius * __cosf(6.2831853f * draw(state));
        total += __expf(level);
    }
    payoff[i] = fmaxf(100.0f * total * dt - 100.0f, 0.0f);
}""",
    "simulate",
)


def summarise(payoffs: np.ndarray) -> tuple[float, float]:
    ordered = np.sort(payoffs.astype(np.float64) * np.exp(-0.03))
    return float(ordered.mean()), float(ordered[-PATHS // 100 :].mean())


def launch(out: cp.ndarray, seed: int) -> cp.cuda.Event:
    simulate((PATHS // 256,), (256,), (out, np.int32(FIXINGS), np.int32(seed)))
    done = cp.cuda.Event(block=True, disable_timing=True)
    done.record()
    return done


def main() -> None:
    out = cp.empty(PATHS, dtype=cp.float32)
    launch(out, 0).synchronize()  # WAITS
    payoffs, results = out.get(), []
    start = time.perf_counter()
    while time.perf_counter() - start < 4.0:
        done = launch(out, len(results) + 1)
        results.append(summarise(payoffs))
        done.synchronize()  # WAITS
        out.get(out=payoffs)
    rate = len(results) * PATHS / (time.perf_counter() - start)
    price, tail = np.mean(results, axis=0)
    print(f"{rate:.3g} paths/s, price {price:.3f}, mean of the top 1% {tail:.2f}")


if __name__ == "__main__":
    main()
