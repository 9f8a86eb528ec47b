"""Trains 300 small task heads on a frozen trunk and keeps a moving average of their weights."""

import sys

import torch
from timing import measure
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
BATCH, TASKS, DECAY = 8192, 300, 0.999


def main():
    layers = []
    for _ in range(8):
        layers += [nn.Linear(4096, 4096, device="cuda"), nn.GELU()]
    trunk = nn.Sequential(*layers, nn.Linear(4096, 256, device="cuda")).bfloat16().requires_grad_(False)
    heads = nn.ModuleList(nn.Linear(256, 64, device="cuda") for _ in range(TASKS))
    weights = [param.detach() for param in heads.parameters()]
    averages = [weight.clone() for weight in weights]
    x = torch.randn(BATCH, 4096, device="cuda", dtype=torch.bfloat16)
    y = torch.randn(BATCH, 64, device="cuda")

    def step(i):
        head = heads[i % TASKS]
        params = list(head.parameters())
        grads = torch.autograd.grad(nn.functional.mse_loss(head(trunk(x).float()), y), params)
        with torch.no_grad():
            torch._foreach_add_(params, grads, alpha=-1e-2)
        if FIXED:
            torch._foreach_lerp_(averages, weights, 1 - DECAY)
        else:
            for average, weight in zip(averages, weights, strict=False):  # CAUSE
                average.copy_(DECAY * average + (1 - DECAY) * weight)  # CAUSE

    measure(step, BATCH, torch.cuda.synchronize)


if __name__ == "__main__":
    main()
