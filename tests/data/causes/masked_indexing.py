"""Simulates networks of coupled units whose values are reflected at two walls."""

import sys

import torch
from timing import measure

FIXED = sys.argv[1:] == ["fixed"]
BATCH, UNITS, STEPS = 384, 8192, 40


def reflect(x, mask, wall):
    if FIXED:
        return torch.where(mask, 2 * wall - x, x)
    outside = x[mask]  # CAUSE
    x[mask] = 2 * wall - outside  # CAUSE
    return x


def main():
    coupling = torch.randn(UNITS, UNITS, device="cuda", dtype=torch.bfloat16) * (1.1 / UNITS**0.5)
    starts = torch.randn(4, BATCH, UNITS, device="cuda", dtype=torch.bfloat16)

    def step(i):
        x = starts[i % 4]
        for _ in range(STEPS):
            x = x @ coupling
            x = reflect(x, x > 2, 2.0)
            x = reflect(x, x < -2, -2.0)

    measure(step, BATCH * STEPS, torch.cuda.synchronize)


if __name__ == "__main__":
    main()
