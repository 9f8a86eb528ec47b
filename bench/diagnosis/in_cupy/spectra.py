"""Filters 2 GiB of short signals by FFT, for eight seconds."""

import cupy as cp
from pacing import work_for

signals = cp.full((262_144, 1_024), 0.5, dtype=cp.complex64)
response = cp.full(1_024, 0.9, dtype=cp.complex64)


def convolve() -> None:
    for _ in range(5):
        cp.fft.ifft(cp.fft.fft(signals) * response)
    cp.cuda.Device().synchronize()


work_for(8, convolve)
