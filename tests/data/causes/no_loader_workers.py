"""Embeds audio clips from their spectrograms."""

import sys
import time

import numpy as np
import torch
from timing import SECONDS
from torch import nn
from torch.utils.data import DataLoader, Dataset

FIXED = sys.argv[1:] == ["fixed"]
BATCH = 128


class Clips(Dataset):
    def __len__(self):
        return 10_000_000

    def __getitem__(self, index):
        frames = np.random.default_rng(index).standard_normal((64, 256)) * np.hanning(256)
        return np.log1p(np.abs(np.fft.rfft(frames)[:, :64])).astype(np.float32)


def build_model():
    layers = [nn.Linear(64, 4096, device="cuda")]
    for _ in range(16):
        layers += [nn.GELU(), nn.Linear(4096, 4096, device="cuda")]
    return nn.Sequential(*layers).bfloat16().requires_grad_(False)


def main():
    options = {"num_workers": 12, "persistent_workers": True, "pin_memory": True} if FIXED else {"num_workers": 0}
    batches = iter(DataLoader(Clips(), batch_size=BATCH, **options))  # CAUSE
    model = build_model()
    model(next(batches).cuda().bfloat16())
    torch.cuda.synchronize()
    start, count = time.perf_counter(), 0
    for clips in batches:
        model(clips.cuda(non_blocking=True).bfloat16())
        count += BATCH
        if time.perf_counter() - start > SECONDS:
            break
    torch.cuda.synchronize()
    print(f"rate {count / (time.perf_counter() - start):.2f}", flush=True)


if __name__ == "__main__":
    main()
