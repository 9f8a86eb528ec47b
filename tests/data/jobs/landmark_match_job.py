"""Match query photos against a gallery of landmark descriptors."""

import time
from collections import Counter

import torch
import torch.nn.functional as F

QUERIES, DIM, SHARDS, SHARD_ROWS = 2048, 512, 16, 131072
THRESHOLD = 0.2


def descriptors(count: int) -> torch.Tensor:
    return F.normalize(torch.randn(count, DIM, device="cuda", dtype=torch.float16), dim=1)


def nearest(queries: torch.Tensor, gallery: list[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
    found = [(queries @ shard.T).max(dim=1) for shard in gallery]
    score, shard_id = torch.stack([hit.values for hit in found]).max(dim=0)
    row = torch.stack([hit.indices for hit in found]).gather(0, shard_id[None])[0]
    return score, shard_id * SHARD_ROWS + row


def match_batch(gallery: list[torch.Tensor], votes: Counter) -> float:
    began = time.perf_counter()
    score, index = nearest(descriptors(QUERIES), gallery)
    torch.cuda.synchronize()  # WAITS
    search_s = time.perf_counter() - began
    matches = [int(index[q]) for q in range(QUERIES) if score[q] > THRESHOLD]  # CAUSE
    votes.update(match // 1000 for match in matches)
    return search_s


def main() -> None:
    gallery = [descriptors(SHARD_ROWS) for _ in range(SHARDS)]
    votes: Counter = Counter()
    match_batch(gallery, votes)
    start, timings = time.perf_counter(), []
    while time.perf_counter() - start < 4.0:
        timings.append(match_batch(gallery, votes))
    rate = len(timings) * QUERIES / (time.perf_counter() - start)
    print(f"{rate:.0f} queries/s, best search {min(timings) * 1e3:.1f} ms, {len(votes)} landmarks")


if __name__ == "__main__":
    main()
