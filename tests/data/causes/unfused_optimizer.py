"""Trains an ensemble of small networks side by side."""

import sys

import torch
from timing import measure
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
MEMBERS, BATCH, WIDTH = 96, 8192, 256


def main():
    layers = [
        [nn.Parameter(torch.randn(WIDTH, outputs, device="cuda") / 16) for _ in range(MEMBERS)]
        for outputs in (WIDTH, WIDTH, WIDTH, 64)
    ]
    options = {"fused": True} if FIXED else {"foreach": False}  # CAUSE
    opt = torch.optim.Adam([weight for layer in layers for weight in layer], lr=1e-4, **options)
    x = torch.randn(MEMBERS, BATCH, WIDTH, device="cuda", dtype=torch.bfloat16)
    y = x[..., :64].sin().float()

    def step(i):
        with torch.autocast("cuda", dtype=torch.bfloat16):
            hidden = x
            for layer in layers[:-1]:
                hidden = nn.functional.gelu(torch.bmm(hidden, torch.stack(layer)))
            outputs = torch.bmm(hidden, torch.stack(layers[-1]))
        nn.functional.mse_loss(outputs.float(), y).backward()
        opt.step()  # CAUSE
        opt.zero_grad()

    measure(step, BATCH, torch.cuda.synchronize)


if __name__ == "__main__":
    main()
