"""Passes batches through a deep stack of layers."""

import sys

import torch
from timing import measure
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
BATCH, WIDTH = 8192, 1024


def main():
    layers = []
    for _ in range(100):
        layers += [nn.Linear(WIDTH, WIDTH, bias=False, device="cuda"), nn.GELU()]
    model = nn.Sequential(*layers).bfloat16().requires_grad_(False)
    inputs = torch.randn(4, BATCH, WIDTH, device="cuda", dtype=torch.bfloat16)

    def step(i):
        x = inputs[i % 4]
        for layer in model:
            x = layer(x)
            if not FIXED:
                torch.cuda.synchronize()  # CAUSE

    measure(step, BATCH, torch.cuda.synchronize)


if __name__ == "__main__":
    main()
