"""Scores samples with an MLP whose weights and inputs come from NumPy."""

import sys

import numpy as np
import torch
from timing import measure

FIXED = sys.argv[1:] == ["fixed"]
BATCH, FEATURES, WIDTH = 16384, 256, 2048

torch.backends.cuda.matmul.allow_tf32 = True
rng = np.random.default_rng(0)


def load(rows, columns):
    tensor = torch.from_numpy(rng.uniform(-0.05, 0.05, (rows, columns))).cuda()  # CAUSE
    return tensor.float() if FIXED else tensor


samples = load(BATCH, FEATURES)
weights = [load(WIDTH, FEATURES)] + [load(WIDTH, WIDTH) for _ in range(3)]


def step(i):
    x = samples
    for weight in weights:
        x = (x @ weight.T).relu_()  # CAUSE
    if i % 10 == 0:
        x.mean().item()


measure(step, BATCH, torch.cuda.synchronize)
