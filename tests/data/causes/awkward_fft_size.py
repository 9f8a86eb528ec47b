"""Computes the spectra of a batch of radio recordings."""

import sys

import torch
import torch.nn.functional as F
from timing import measure

FIXED = sys.argv[1:] == ["fixed"]
BATCH = 512
SAMPLES = 131071  # CAUSE
FAST_LENGTH = 131072

signals = torch.randn(BATCH, SAMPLES, device="cuda", dtype=torch.complex64)
if FIXED:
    signals = F.pad(signals, (0, FAST_LENGTH - SAMPLES))


def step(i):
    spectra = torch.fft.fft(signals)  # CAUSE
    if i % 20 == 0:
        spectra[0, 0].item()


measure(step, BATCH, torch.cuda.synchronize)
