"""Trains a deep residual network on sequences."""

import sys

import torch
from timing import measure
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
BATCH, LENGTH, WIDTH = 48, 128, 2048


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.LayerNorm(WIDTH, device="cuda"), nn.Linear(WIDTH, WIDTH, device="cuda"), nn.GELU())

    def forward(self, x):
        return x + self.body(x)


def main():
    if not FIXED:
        torch.autograd.set_detect_anomaly(True)  # CAUSE
    model = nn.Sequential(*[Block() for _ in range(24)]).bfloat16()
    params = list(model.parameters())
    x, y = torch.randn(2, BATCH, LENGTH, WIDTH, device="cuda", dtype=torch.bfloat16)

    def step(i):
        nn.functional.mse_loss(model(x), y).backward()
        with torch.no_grad():
            torch._foreach_add_(params, [param.grad for param in params], alpha=-1e-3)
        model.zero_grad()

    measure(step, BATCH, torch.cuda.synchronize)


if __name__ == "__main__":
    main()
