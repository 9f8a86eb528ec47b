"""Finds the best-matching document for each of a batch of queries."""

import sys

import torch
from timing import measure

FIXED = sys.argv[1:] == ["fixed"]
DOCUMENTS, WIDTH, QUERIES = 1 << 20, 1024, 128

documents = torch.randn(DOCUMENTS, WIDTH, device="cuda", dtype=torch.bfloat16)
queries = torch.randn(QUERIES, WIDTH, device="cuda", dtype=torch.bfloat16).unbind(0)


def score():
    if FIXED:
        return torch.stack(queries) @ documents.T
    return torch.stack([documents @ query for query in queries])  # CAUSE


def step(i):
    best = score().argmax(1)
    if i % 4 == 0:
        best.tolist()


measure(step, QUERIES, torch.cuda.synchronize)
