"""Non-negative factorisation of a hyperspectral cube by multiplicative updates."""

import time

import cupy as cp
import numpy as np

PIXELS, BANDS, RANK = 8192, 8192, 1024
rescale = cp.ElementwiseKernel("float32 x, float32 a, float32 b", "float32 y", "y = x * a / (b + 1e-9f)", "rescale")
sq_error = cp.ElementwiseKernel("float32 a, float32 b", "float32 y", "y = (a - b) * (a - b)", "sq_error")


class Unmixer:
    def __init__(self, rng: np.random.Generator) -> None:
        self.cube = cp.asarray(rng.random((PIXELS, BANDS), dtype=np.float32))
        self.w = cp.asarray(rng.random((PIXELS, RANK), dtype=np.float32) / 32)
        self.h = cp.asarray(rng.random((RANK, BANDS), dtype=np.float32) / 32)

    def refine(self, sweeps: int) -> bool:
        for _ in range(sweeps):
            self.h = rescale(self.h, self.w.T @ self.cube, (self.w.T @ self.w) @ self.h)
            self.w = rescale(self.w, self.cube @ self.h.T, self.w @ (self.h @ self.h.T))
        converged = sq_error(self.cube, self.w @ self.h).sum() < 1.0
        return bool(converged)  # WAITS


def main() -> None:
    model = Unmixer(np.random.default_rng(0))
    model.refine(1)
    sweeps, start = 0, time.time()
    while time.time() - start < 4 and not model.refine(8):
        sweeps += 8
    print(f"{sweeps / (time.time() - start):.1f} sweeps/s")


if __name__ == "__main__":
    main()
