"""Encodes shopping sessions, with a count of each item's earlier views."""

import random
import sys

import torch
from timing import measure
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
BATCH, LENGTH, ITEMS, WIDTH = 64, 256, 512, 2048


def count_earlier_views(session):
    counts = []
    for position, item in enumerate(session):
        seen = 0
        for earlier in session[:position]:  # CAUSE
            if earlier == item:  # CAUSE
                seen += 1
        counts.append(seen)
    return counts


def main():
    items = torch.randn(ITEMS, WIDTH, device="cuda", dtype=torch.bfloat16)
    views = torch.randn(LENGTH, WIDTH, device="cuda", dtype=torch.bfloat16)
    layers = []
    for _ in range(18):
        layers += [nn.Linear(WIDTH, WIDTH, device="cuda"), nn.GELU()]
    model = nn.Sequential(*layers).bfloat16().requires_grad_(False)
    batches = [[random.choices(range(ITEMS), k=LENGTH) for _ in range(BATCH)] for _ in range(4)]

    def step(i):
        sessions = batches[i % 4]
        ids = torch.tensor(sessions, device="cuda")
        if FIXED:
            counts = (ids[:, :, None] == ids[:, None, :]).tril(-1).sum(2)
        else:
            counts = torch.tensor([count_earlier_views(session) for session in sessions], device="cuda")  # CAUSE
        model(items[ids] + views[counts])

    measure(step, BATCH, torch.cuda.synchronize)


if __name__ == "__main__":
    main()
