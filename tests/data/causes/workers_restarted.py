"""Scores a small set of recordings under fresh noise, epoch after epoch."""

import sys
import time

import numpy as np
import torch
from timing import SECONDS
from torch import nn
from torch.utils.data import DataLoader, Dataset

FIXED = sys.argv[1:] == ["fixed"]


class Recordings(Dataset):
    def __len__(self):
        return 256

    def __getitem__(self, index):
        return np.float32(index / 256) + np.random.default_rng().random((128, 64), dtype=np.float32)


def build_model():
    layers = [nn.Linear(64, 4096, device="cuda")]
    for _ in range(24):
        layers += [nn.GELU(), nn.Linear(4096, 4096, device="cuda")]
    return nn.Sequential(*layers).bfloat16().requires_grad_(False)


def main():
    model = build_model()
    loader = DataLoader(Recordings(), batch_size=32, num_workers=8, pin_memory=True, persistent_workers=FIXED)  # CAUSE
    model(next(iter(loader)).cuda().bfloat16())
    torch.cuda.synchronize()
    start, count = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        for batch in loader:  # CAUSE
            model(batch.cuda(non_blocking=True).bfloat16())
            count += len(batch)
    torch.cuda.synchronize()
    print(f"rate {count / (time.perf_counter() - start):.2f}", flush=True)


if __name__ == "__main__":
    main()
