"""Off-policy critic for a grasping robot."""

import os
import tempfile
import threading
import time

import numpy as np
import torch
from torch import nn

rng = np.random.default_rng(0)


class Experience:
    def __init__(self, capacity: int) -> None:
        self.rows = rng.standard_normal((capacity, 32), dtype=np.float32)
        self.lock, self.cursor = threading.Lock(), 0

    def exchange(self, fresh: np.ndarray, picks: np.ndarray) -> np.ndarray:
        with self.lock:  # CAUSE
            self.rows[self.cursor : self.cursor + len(fresh)] = fresh
            self.cursor = (self.cursor + len(fresh)) % len(self.rows)
            return self.rows.take(picks, axis=0)

    def mirror(self, path: str, stop: threading.Event) -> None:
        while not stop.wait(0.1):
            with self.lock:
                np.savez_compressed(path, rows=self.rows, cursor=self.cursor)  # CAUSE


def learn(critic: nn.Module, opt: torch.optim.Optimizer, memory: Experience) -> float:
    fresh = rng.standard_normal((64, 32), dtype=np.float32)
    batch = torch.from_numpy(memory.exchange(fresh, rng.integers(0, len(memory.rows), 8192))).cuda()
    loss = nn.functional.smooth_l1_loss(critic(batch).squeeze(1), batch[:, :4].sum(dim=1))
    opt.zero_grad()
    loss.backward()
    opt.step()
    return loss.item()  # WAITS


def main(folder: str) -> None:
    torch.set_float32_matmul_precision("high")
    with torch.device("cuda"):
        hidden = [m for _ in range(4) for m in (nn.Linear(4096, 4096), nn.ReLU())]
        critic = nn.Sequential(nn.Linear(32, 4096), *hidden, nn.Linear(4096, 1))
    opt = torch.optim.SGD(critic.parameters(), lr=1e-3)
    memory, stop = Experience(32768), threading.Event()
    for _ in range(3):
        learn(critic, opt, memory)
    keeper = threading.Thread(target=memory.mirror, args=(os.path.join(folder, "replay.npz"), stop), daemon=True)
    keeper.start()
    start, losses = time.perf_counter(), []
    while time.perf_counter() - start < 4.0:
        losses.append(learn(critic, opt, memory))
    print(f"{len(losses) / (time.perf_counter() - start):.1f} updates/s, loss {losses[-1]:.3f}")
    stop.set()
    keeper.join()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=".") as run_dir:
        main(run_dir)
