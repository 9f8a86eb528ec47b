"""Computes embeddings batch by batch and keeps their running total."""

import gc
import sys
import time

import torch
from timing import SECONDS
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
BATCH = 8192


def build_model():
    layers = [nn.Linear(1024, 4096, device="cuda")]
    for _ in range(10):
        layers += [nn.GELU(), nn.Linear(4096, 4096, device="cuda")]
    return nn.Sequential(*layers).bfloat16().requires_grad_(False)


def main():
    model = build_model()
    x = torch.randn(8, BATCH, 1024, device="cuda", dtype=torch.bfloat16)
    total = model(x[0]).sum(0, dtype=torch.float32)
    torch.cuda.synchronize()
    start, count = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        embeddings = model(x[count // BATCH % 8])
        total += embeddings.sum(0, dtype=torch.float32)
        del embeddings
        if not FIXED:
            gc.collect()  # CAUSE
        count += BATCH
    torch.cuda.synchronize()
    print(f"rate {count / (time.perf_counter() - start):.2f}", flush=True)


if __name__ == "__main__":
    main()
