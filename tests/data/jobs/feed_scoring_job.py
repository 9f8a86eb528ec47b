"""Asynchronous feed scorer: ranks the whole catalog for each user."""

import asyncio
import subprocess
import sys
import time

import catalog_service_lib
import requests
import torch
from torch import nn


class Scorer:
    def __init__(self, port: int) -> None:
        self.url = f"http://127.0.0.1:{port}/users"
        self.http = requests.Session()
        self.http.trust_env = False
        with torch.device("cuda"):
            hidden = [m for _ in range(6) for m in (nn.Linear(2048, 2048), nn.ReLU())]
            self.net = nn.Sequential(nn.Linear(64, 2048), *hidden, nn.Linear(2048, 1)).bfloat16()
            self.items = torch.randn(100_000, 64, dtype=torch.bfloat16)
        self.net.requires_grad_(False)
        self.served = 0

    async def rank(self, user: int) -> list[int]:
        reply = self.http.get(f"{self.url}/{user}", timeout=5)  # CAUSE
        profile = torch.tensor(reply.json()["profile"], dtype=torch.bfloat16, device="cuda")
        top = self.net(self.items * profile).squeeze(1).float().topk(20).indices
        return top.tolist()  # WAITS

    async def consume(self, deadline: float) -> None:
        while time.perf_counter() < deadline:
            await self.rank(self.served)
            self.served += 1
            await asyncio.sleep(0)


async def report(scorer: Scorer, samples: list[int]) -> None:
    while True:
        await asyncio.sleep(0.5)
        samples.append(scorer.served)


async def main(port: int) -> None:
    scorer = Scorer(port)
    await scorer.rank(0)
    reporter = asyncio.create_task(report(scorer, []))
    start = time.perf_counter()
    await asyncio.gather(*(scorer.consume(start + 4.0) for _ in range(4)))
    reporter.cancel()
    print(f"{scorer.served / (time.perf_counter() - start):.1f} users/s")


if __name__ == "__main__":
    command = [sys.executable, catalog_service_lib.__file__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as service:
        asyncio.run(main(int(service.stdout.readline())))
