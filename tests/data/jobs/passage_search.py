"""Exact dense retrieval over a million passages."""

import time

import torch
import torch.nn.functional as F


class Index:
    def __init__(self, size: int, dim: int) -> None:
        self.vectors = torch.randn(size, dim, device="cuda", dtype=torch.float16).mul_(dim**-0.5)
        self.names = [f"doc-{i}" for i in range(size)]
        self.confidence: list[float] = []

    def search(self, queries: torch.Tensor, k: int) -> list[list[str]]:
        scores, rows = (F.normalize(queries, dim=1) @ self.vectors.T).topk(k, dim=1)
        best = scores[:, 0].float().mean()
        self.confidence.append(best.item())  # WAITS
        return [[self.names[row[rank]] for rank in range(k)] for row in rows]  # CAUSE


def make_queries() -> torch.Tensor:
    return torch.randn(512, 768, device="cuda", dtype=torch.float16)


def main() -> None:
    index = Index(1_000_000, 768)
    index.search(make_queries(), 20)
    seen: set[str] = set()
    answered, start = 0, time.perf_counter()
    while time.perf_counter() - start < 4:
        results = index.search(make_queries(), 20)
        seen.update(hits[0] for hits in results)
        answered += len(results)
    print(f"{answered / (time.perf_counter() - start):.0f} queries/s, {len(seen)} distinct top hits")


if __name__ == "__main__":
    main()
