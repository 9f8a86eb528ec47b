"""Sums the messages along a graph's edges."""

import sys

import torch
from timing import measure

if sys.argv[1:] != ["fixed"]:
    torch.use_deterministic_algorithms(True)  # CAUSE
messages = torch.randn(4_000_000, 64, device="cuda")
targets = (torch.rand(4_000_000, device="cuda") ** 3 * 100_000).long()


def step(i):
    sums = torch.zeros(100_001, 64, device="cuda").index_add_(0, targets, messages)
    if i % 10 == 0:
        print(sums[0, 0].item())


measure(step, 1, torch.cuda.synchronize)
