"""Draws samples by Langevin steps with a score network."""

import sys

import torch
from timing import measure
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
BATCH, SIZE = 8192, 1024


def main():
    layers = [nn.Linear(SIZE, 4096, device="cuda"), nn.SiLU()]
    for _ in range(8):
        layers += [nn.Linear(4096, 4096, device="cuda"), nn.SiLU()]
    score = nn.Sequential(*layers, nn.Linear(4096, SIZE, device="cuda")).bfloat16().requires_grad_(False)
    x = torch.zeros(BATCH, SIZE, device="cuda")

    def step(i):
        if FIXED:
            noise = torch.randn(BATCH, SIZE, device="cuda")
        else:
            noise = torch.randn(BATCH, SIZE).cuda()  # CAUSE
        x.add_(score(x.bfloat16()), alpha=0.005).add_(noise, alpha=0.1)

    measure(step, BATCH, torch.cuda.synchronize)


if __name__ == "__main__":
    main()
