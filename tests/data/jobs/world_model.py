"""Fit a dynamics model on stored transitions."""

import os
import tempfile
import threading
import time

import numpy as np
import torch
from torch import nn


class Transitions:
    def __init__(self) -> None:
        self.rng = np.random.default_rng(0)
        self.rows = self.rng.standard_normal((32768, 32), dtype=np.float32)
        self.guard = threading.Lock()

    def sample(self, count: int) -> torch.Tensor:
        picks = self.rng.integers(0, len(self.rows), count)
        with self.guard:  # CAUSE
            batch = self.rows.take(picks, axis=0)
        return torch.from_numpy(batch)

    def mirror(self, path: str, stop: threading.Event) -> None:
        while not stop.wait(0.12):
            with self.guard:
                np.savez_compressed(path, rows=self.rows)  # CAUSE


def update(model: nn.Module, opt: torch.optim.Optimizer, batch: torch.Tensor) -> float:
    batch = batch.cuda()
    loss = nn.functional.smooth_l1_loss(model(batch[:, :16]), batch[:, 16:])
    opt.zero_grad()
    loss.backward()
    opt.step()
    return loss.item()  # WAITS


def main(folder: str) -> None:
    torch.set_float32_matmul_precision("high")
    with torch.device("cuda"):
        model = nn.Sequential(
            nn.Linear(16, 4096),
            nn.SiLU(),
            nn.Linear(4096, 4096),
            nn.SiLU(),
            nn.Linear(4096, 4096),
            nn.SiLU(),
            nn.Linear(4096, 16),
        )
    opt = torch.optim.Adam(model.parameters(), lr=1e-4)
    store, stop = Transitions(), threading.Event()
    update(model, opt, store.sample(16384))
    keeper = threading.Thread(target=store.mirror, args=(os.path.join(folder, "store.npz"), stop), daemon=True)
    keeper.start()
    updates, start = 0, time.perf_counter()
    while time.perf_counter() - start < 4:
        loss = update(model, opt, store.sample(16384))
        updates += 1
    print(f"{updates / (time.perf_counter() - start):.1f} updates/s, loss {loss:.3f}")
    stop.set()
    keeper.join()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=".") as workdir:
        main(workdir)
