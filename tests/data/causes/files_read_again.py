"""Scores the readings of four weather stations under changing scenarios."""

import sys
import tempfile

import numpy as np
import pandas as pd
import torch
from timing import measure
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
STATIONS, ROWS = 4, 2048


def build_model():
    layers = [nn.Linear(64, 4096, device="cuda")]
    for _ in range(10):
        layers += [nn.GELU(), nn.Linear(4096, 4096, device="cuda")]
    return nn.Sequential(*layers).bfloat16().requires_grad_(False)


def read_stations(paths):
    tables = [pd.read_csv(path, header=None).to_numpy(dtype=np.float32) for path in paths]  # CAUSE
    return torch.from_numpy(np.concatenate(tables)).cuda().bfloat16().contiguous()


def main():
    model = build_model()
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/station_{n}.csv" for n in range(STATIONS)]
        for path in paths:
            np.savetxt(path, np.random.rand(ROWS, 64), fmt="%.6f", delimiter=",")
        loaded = read_stations(paths) if FIXED else None

        def step(i):
            readings = loaded if FIXED else read_stations(paths)  # CAUSE
            model(readings + 0.01 * (i % 100))

        measure(step, STATIONS * ROWS, torch.cuda.synchronize)


if __name__ == "__main__":
    main()
