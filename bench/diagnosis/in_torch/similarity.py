"""Scores FP16 embeddings against each other: large products on the tensor cores."""

import torch
from pacing import work_for

queries = torch.randn(20_480, 6_144, device="cuda", dtype=torch.float16)
documents = torch.randn(12_288, 6_144, device="cuda", dtype=torch.float16)


def score() -> None:
    for _ in range(10):
        torch.mm(queries, documents.T)
    torch.cuda.synchronize()


work_for(5, score)
