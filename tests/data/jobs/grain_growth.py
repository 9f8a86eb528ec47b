# Allen-Cahn coarsening, semi-implicit spectral scheme
import time

import cupy as cp
import numpy as np
from skimage import measure

N, DT, SUBSTEPS = 4096, 0.05, 50

react = cp.ElementwiseKernel("float32 u, float32 dt", "float32 v", "v = u + dt * (u - u * u * u)", "react")

ky = 2 * np.pi * np.fft.fftfreq(N).astype(np.float32)
kx = 2 * np.pi * np.fft.rfftfreq(N).astype(np.float32)
damping = cp.asarray((1 / (1 + DT * (ky[:, None] ** 2 + kx[None, :] ** 2))).astype(np.float32))
phi = cp.asarray(np.random.default_rng(1).random((N, N), dtype=np.float32) - np.float32(0.5))


def advance(u: cp.ndarray) -> cp.ndarray:
    for _ in range(SUBSTEPS):
        u = cp.fft.irfft2(cp.fft.rfft2(react(u, np.float32(DT))) * damping, s=(N, N))
    return u


phi = advance(phi)
measure.label((phi > 0).get()[:64, :64], connectivity=1)

counts = []
t0 = time.time()
while time.time() - t0 < 4:
    phi = advance(phi)
    solid = phi > 0
    solid = solid.get()  # WAITS
    grains = measure.label(solid, connectivity=1, return_num=True)[1]  # CAUSE
    counts.append(grains)

print(f"{len(counts) * SUBSTEPS / (time.time() - t0):.0f} steps/s, grains {counts[0]} -> {counts[-1]}")
