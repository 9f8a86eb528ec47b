"""Mixes each position of a sequence with the earlier ones."""

import sys

import torch
from timing import measure

FIXED = sys.argv[1:] == ["fixed"]
LENGTH = 4096
sequences = torch.randn(4, 16, LENGTH, 4096, device="cuda", dtype=torch.bfloat16)


def step(i):
    if FIXED:
        earlier = torch.tril(torch.ones(LENGTH, LENGTH, device="cuda"))
    else:
        earlier = torch.tril(torch.ones(LENGTH, LENGTH)).to("cuda")  # CAUSE
    return earlier.bfloat16() @ sequences[i % 4]


measure(step, 1, torch.cuda.synchronize)
