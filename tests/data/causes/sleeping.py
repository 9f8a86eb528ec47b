"""Polls a backlog of requests and scores each batch."""

import sys
import time
from collections import deque

import torch
from timing import SECONDS
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
BATCH = 8192


def build_model():
    layers = [nn.Linear(512, 4096, device="cuda")]
    for _ in range(10):
        layers += [nn.GELU(), nn.Linear(4096, 4096, device="cuda")]
    return nn.Sequential(*layers).bfloat16().requires_grad_(False)


def main():
    model = build_model()
    x = torch.randn(8, BATCH, 512, device="cuda", dtype=torch.bfloat16)
    backlog = deque(range(200_000))
    model(x[0])
    torch.cuda.synchronize()
    start, count = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        if backlog:
            model(x[backlog.popleft() % 8])
            count += BATCH
        if not FIXED or not backlog:
            time.sleep(0.02)  # CAUSE
    torch.cuda.synchronize()
    print(f"rate {count / (time.perf_counter() - start):.2f}", flush=True)


if __name__ == "__main__":
    main()
