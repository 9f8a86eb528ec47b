"""Embeds short sequences."""

import sys

import torch
from timing import measure
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
BATCH, LENGTH = 256, 64


def build_model():
    layers = [nn.Linear(256, 2048, device="cuda")]
    for _ in range(14):
        layers += [nn.GELU(), nn.Linear(2048, 2048, device="cuda")]
    return nn.Sequential(*layers).bfloat16().requires_grad_(False)


def main():
    model = build_model()
    x = torch.randn(4, BATCH, LENGTH, 256, device="cuda", dtype=torch.bfloat16)

    def step(i):
        if FIXED:
            outputs = model(x[i % 4])
        else:
            outputs = torch.stack([model(sample) for sample in x[i % 4]])  # CAUSE
        return outputs.mean(1)

    measure(step, BATCH, torch.cuda.synchronize)


if __name__ == "__main__":
    main()
