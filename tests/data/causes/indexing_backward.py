"""Trains bag-of-words vectors on texts in which a few words are very common."""

import sys

import torch
import torch.nn.functional as F
from timing import measure

FIXED = sys.argv[1:] == ["fixed"]
WORDS, WIDTH, BATCH, LENGTH = 50000, 256, 4096, 64

table = torch.randn(WORDS, WIDTH, device="cuda", requires_grad=True)
rare = torch.randint(WORDS, (8, BATCH, LENGTH), device="cuda")
common = torch.randint_like(rare, 8)
texts = torch.where(torch.rand(rare.shape, device="cuda") < 0.75, common, rare)
targets = torch.randn(8, BATCH, WIDTH, device="cuda")


def step(i):
    indices = texts[i % 8]
    vectors = F.embedding(indices, table) if FIXED else table[indices]  # CAUSE
    loss = F.mse_loss(vectors.mean(1), targets[i % 8])
    loss.backward()  # CAUSE
    with torch.no_grad():
        table.add_(table.grad, alpha=-0.1)
    table.grad = None
    if i % 10 == 0:
        loss.item()


measure(step, BATCH, torch.cuda.synchronize)
