"""Embeds simulated price paths."""

import sys
import time

import numpy as np
import torch
from timing import SECONDS
from torch import nn
from torch.utils.data import DataLoader, Dataset

FIXED = sys.argv[1:] == ["fixed"]
BATCH = 128


class Paths(Dataset):
    def __len__(self):
        return 10_000_000

    def __getitem__(self, index):
        ticks = np.random.default_rng(index).standard_normal(32768).cumsum()
        return (ticks[::8] / 128).astype(np.float32).reshape(64, 64)


def build_model():
    layers = [nn.Linear(64, 4096, device="cuda")]
    for _ in range(22):
        layers += [nn.GELU(), nn.Linear(4096, 4096, device="cuda")]
    return nn.Sequential(*layers).bfloat16().requires_grad_(False)


def main():
    loader = DataLoader(Paths(), batch_size=BATCH, num_workers=12 if FIXED else 2, pin_memory=True)  # CAUSE
    batches = iter(loader)
    model = build_model()
    model(next(batches).cuda().bfloat16())
    torch.cuda.synchronize()
    start, count = time.perf_counter(), 0
    for paths in batches:
        model(paths.cuda(non_blocking=True).bfloat16())
        count += BATCH
        if time.perf_counter() - start > SECONDS:
            break
    torch.cuda.synchronize()
    print(f"rate {count / (time.perf_counter() - start):.2f}", flush=True)


if __name__ == "__main__":
    main()
