"""Counts the transactions that a model flags."""

import sys
import time

import torch
from timing import SECONDS
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
BATCH = 4096


def build_model():
    layers = [nn.Linear(256, 4096, device="cuda")]
    for _ in range(20):
        layers += [nn.GELU(), nn.Linear(4096, 4096, device="cuda")]
    return nn.Sequential(*layers).bfloat16().requires_grad_(False)


def main():
    model = build_model()
    x = torch.randn(8, BATCH, 256, device="cuda", dtype=torch.bfloat16)
    flagged = (model(x[0]).mean(1) > 0).sum().item()
    torch.cuda.synchronize()
    start, count = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        scores = model(x[count // BATCH % 8]).mean(1)
        if FIXED:
            flagged += (scores > 0).sum().item()
        else:
            for score in scores:
                flagged += score.item() > 0  # CAUSE
        count += BATCH
    torch.cuda.synchronize()
    print(f"rate {count / (time.perf_counter() - start):.2f}", flush=True)


if __name__ == "__main__":
    main()
