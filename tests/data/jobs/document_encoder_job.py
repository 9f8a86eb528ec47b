"""In-process embedding server under a closed-loop load of eight clients."""

import queue
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor

import torch
from torch import nn

CLIENTS, TOKENS, WIDTH = 8, 4096, 4096


class Engine(threading.Thread):
    def __init__(self, window_s: float = 0.012) -> None:
        super().__init__(daemon=True)
        self.window_s, self.running, self.inbox = window_s, True, queue.SimpleQueue()
        with torch.device("cuda"):
            layers = [m for _ in range(8) for m in (nn.Linear(WIDTH, WIDTH), nn.GELU())]
            self.model = nn.Sequential(nn.Embedding(8000, WIDTH), *layers).bfloat16().requires_grad_(False)

    def submit(self, tokens: torch.Tensor) -> Future:
        future: Future = Future()
        self.inbox.put((tokens, future))
        return future

    def run(self) -> None:
        while self.running:
            time.sleep(self.window_s)  # CAUSE
            pending = [self.inbox.get() for _ in range(self.inbox.qsize())]
            if not pending:
                continue
            batch = torch.stack([tokens for tokens, _ in pending]).cuda()
            pooled = self.model(batch).mean(dim=1)[:, :256].float()
            vectors = pooled.cpu()  # WAITS
            for (_, future), vector in zip(pending, vectors, strict=False):
                future.set_result(vector)


def sample_backlog(engine: Engine, depths: list[int]) -> None:
    while engine.running:
        depths.append(engine.inbox.qsize())
        time.sleep(0.1)


def client(engine: Engine, deadline: float) -> int:
    document, done = torch.randint(0, 8000, (TOKENS,)), 0
    while time.perf_counter() < deadline:
        engine.submit(document).result(timeout=5)
        done += 1
    return done


if __name__ == "__main__":
    server, backlog = Engine(), [0]
    server.start()
    for warm in [server.submit(torch.zeros(TOKENS, dtype=torch.long)) for _ in range(CLIENTS)]:
        warm.result(timeout=30)
    threading.Thread(target=sample_backlog, args=(server, backlog), daemon=True).start()
    start = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as clients:
        total = sum(clients.map(client, [server] * CLIENTS, [start + 4.0] * CLIENTS))
    print(f"{total / (time.perf_counter() - start):.1f} documents/s, deepest backlog {max(backlog)}")
    server.running = False
    server.join()
