"""Predicts one of many labels for each input."""

import sys
import time

import torch
from timing import SECONDS
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
BATCH, WIDTH, LABELS = 2048, 8192, 16384


def predict(model, x):
    logits = model(x).float()
    if FIXED:
        return logits.argmax(1).cpu()
    return logits.cpu().argmax(1)  # CAUSE


def main():
    layers = []
    for _ in range(8):
        layers += [nn.Linear(WIDTH, WIDTH, device="cuda"), nn.GELU()]
    model = nn.Sequential(*layers, nn.Linear(WIDTH, LABELS, device="cuda")).bfloat16().requires_grad_(False)
    x = torch.randn(4, BATCH, WIDTH, device="cuda", dtype=torch.bfloat16)
    predict(model, x[0])
    torch.cuda.synchronize()
    start, count = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        count += len(predict(model, x[count // BATCH % 4]))
    torch.cuda.synchronize()
    print(f"rate {count / (time.perf_counter() - start):.2f}", flush=True)


if __name__ == "__main__":
    main()
