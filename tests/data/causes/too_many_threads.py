"""Conditions sensor readings on four CPU cores and embeds them on the GPU."""

import os
import sys

from timing import measure

FIXED = sys.argv[1:] == ["fixed"]
BATCH = 2048


def main():
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:4])
    import torch
    from torch import nn

    torch.set_num_threads(4 if FIXED else 64)  # CAUSE
    layers = [nn.Linear(64, 8192, device="cuda")]
    for _ in range(14):
        layers += [nn.GELU(), nn.Linear(8192, 8192, device="cuda")]
    model = nn.Sequential(*layers).bfloat16().requires_grad_(False)
    sweeps = torch.randn(48, BATCH, 64)

    def step(i):
        level = torch.zeros(BATCH, 64)
        for sweep in sweeps:
            level.mul_(0.9).add_(sweep, alpha=0.1).clamp_(-0.5, 0.5)  # CAUSE
        model(level.cuda().bfloat16())

    measure(step, BATCH, torch.cuda.synchronize)


if __name__ == "__main__":
    main()
