"""In-process load test of the reranker: eight users, each with one request in flight."""

import asyncio
import time

import torch
from torch import nn


class Reranker:
    def __init__(self) -> None:
        with torch.device("cuda"):
            blocks = [nn.Sequential(nn.Linear(4096, 4096), nn.GELU()) for _ in range(6)]
            self.model = nn.Sequential(*blocks, nn.Linear(4096, 1)).half().eval()
            self.shelves = torch.randn(16, 4096, 4096, dtype=torch.float16)
        self.inbox: asyncio.Queue = asyncio.Queue()

    @torch.inference_mode()
    def score(self, shelves: list[int]) -> list[int]:
        winners = self.model(torch.stack([self.shelves[s] for s in shelves])).squeeze(-1).argmax(dim=1)
        return winners.tolist()  # WAITS

    async def serve(self) -> None:
        while True:
            batch = [await self.inbox.get()]
            await asyncio.sleep(0.02)  # CAUSE
            while not self.inbox.empty():
                batch.append(self.inbox.get_nowait())
            for (_, reply), winner in zip(batch, self.score([shelf for shelf, _ in batch]), strict=False):
                reply.set_result(winner)

    async def ask(self, shelf: int) -> int:
        reply = asyncio.get_running_loop().create_future()
        self.inbox.put_nowait((shelf, reply))
        return await reply


async def user(service: Reranker, shelf: int, deadline: float) -> int:
    answered = 0
    while time.monotonic() < deadline:
        shelf = await service.ask(shelf) % 16
        answered += 1
    return answered


async def watch(service: Reranker, depths: list[int]) -> None:
    while True:
        await asyncio.sleep(0.25)
        depths.append(service.inbox.qsize())


async def main() -> None:
    service, depths = Reranker(), [0]
    service.score(list(range(8)))
    tasks = [asyncio.create_task(service.serve()), asyncio.create_task(watch(service, depths))]
    start = time.monotonic()
    answered = await asyncio.gather(*(user(service, n, start + 4) for n in range(8)))
    print(f"{sum(answered) / (time.monotonic() - start):.0f} requests/s, deepest queue {max(depths)}")
    for task in tasks:
        task.cancel()


if __name__ == "__main__":
    asyncio.run(main())
