"""Recommends the ten best-scoring items to each user."""

import sys

import torch
from timing import measure

FIXED = sys.argv[1:] == ["fixed"]
USERS, ITEMS, WIDTH, BEST = 1024, 131072, 256, 10

torch.backends.cuda.matmul.allow_tf32 = True
users = torch.randn(8, USERS, WIDTH, device="cuda")
items = torch.randn(ITEMS, WIDTH, device="cuda")


def recommend(scores):
    if FIXED:
        return torch.topk(scores, BEST, dim=1).indices
    return torch.argsort(scores, dim=1, descending=True)[:, :BEST]  # CAUSE


def step(i):
    best = recommend(users[i % 8] @ items.T)
    if i % 5 == 0:
        best[0, 0].item()


measure(step, USERS, torch.cuda.synchronize)
