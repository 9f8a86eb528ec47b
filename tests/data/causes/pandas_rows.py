"""Scores customers drawn from a DataFrame."""

import sys

import numpy as np
import pandas as pd
import torch
from timing import measure
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
ROWS, BATCH = 65536, 2048


def build_model():
    layers = [nn.Linear(64, 8192, device="cuda")]
    for _ in range(10):
        layers += [nn.GELU(), nn.Linear(8192, 8192, device="cuda")]
    return nn.Sequential(*layers).bfloat16().requires_grad_(False)


def main():
    model = build_model()
    rng = np.random.default_rng(0)
    df = pd.DataFrame(rng.random((ROWS, 64), dtype=np.float32), columns=[f"feature_{n}" for n in range(64)])
    table = np.ascontiguousarray(df.to_numpy()) if FIXED else None

    def step(i):
        rows = rng.integers(ROWS, size=BATCH)
        if FIXED:
            batch = table[rows]
        else:
            batch = np.stack([df.iloc[row].to_numpy() for row in rows])  # CAUSE
        model(torch.from_numpy(batch).cuda().bfloat16())

    measure(step, BATCH, torch.cuda.synchronize)


if __name__ == "__main__":
    main()
