"""Extracts features with a deep network."""

import os
import sys

from timing import measure

FIXED = sys.argv[1:] == ["fixed"]
BATCH, WIDTH = 8192, 2048


def main():
    if not FIXED:
        os.environ["PYTORCH_NO_CUDA_MEMORY_CACHING"] = "1"  # CAUSE
    import torch
    from torch import nn

    layers = []
    for _ in range(28):
        layers += [nn.Linear(WIDTH, WIDTH, device="cuda", dtype=torch.bfloat16), nn.GELU()]
    model = nn.Sequential(*layers).requires_grad_(False)
    x = torch.randn(4, BATCH, WIDTH, device="cuda", dtype=torch.bfloat16)

    def step(i):
        model(x[i % 4])

    measure(step, BATCH, torch.cuda.synchronize)


if __name__ == "__main__":
    main()
