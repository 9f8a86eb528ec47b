"""Scores records that are held as lists of numbers."""

import sys
import time

import torch
from timing import SECONDS
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
ROWS, BATCH = 12288, 4096


def build_model():
    layers = [nn.Linear(128, 4096, device="cuda")]
    for _ in range(18):
        layers += [nn.GELU(), nn.Linear(4096, 4096, device="cuda")]
    return nn.Sequential(*layers).bfloat16().requires_grad_(False)


def main():
    model = build_model()
    records = torch.rand(ROWS, 128).tolist()
    table = torch.tensor(records, device="cuda") if FIXED else None
    model(torch.zeros(BATCH, 128, device="cuda").bfloat16())
    torch.cuda.synchronize()
    start, count = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        first = count % ROWS
        if FIXED:
            batch = table[first : first + BATCH]
        else:
            batch = torch.tensor(records[first : first + BATCH], device="cuda")  # CAUSE
        model(batch.bfloat16())
        count += BATCH
    torch.cuda.synchronize()
    print(f"rate {count / (time.perf_counter() - start):.2f}", flush=True)


if __name__ == "__main__":
    main()
