"""Trains item embeddings by SGD on the ratings of pairs of items."""

import sys

import torch
import torch.nn.functional as F
from timing import measure
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
ITEMS, WIDTH, BATCH = 12_000_000, 128, 131072

table = nn.Embedding(ITEMS, WIDTH, sparse=FIXED, device="cuda")  # CAUSE
pairs = torch.randint(ITEMS, (8, 2, BATCH), device="cuda")
ratings = torch.randn(8, BATCH, device="cuda")


@torch.no_grad()
def sgd_step(weight):
    weight.add_(weight.grad, alpha=-0.1)  # CAUSE
    weight.grad = None


def step(i):
    left, right = table(pairs[i % 8]).unbind(0)
    loss = F.mse_loss((left * right).sum(1), ratings[i % 8])
    loss.backward()  # CAUSE
    sgd_step(table.weight)
    if i % 20 == 0:
        loss.item()


measure(step, BATCH, torch.cuda.synchronize)
