"""Learn the next time step of a gridded reanalysis."""

import os
import queue
import tempfile
import threading
import time

import h5py
import numpy as np
import torch
from torch import nn


def producer(path: str, batches: queue.Queue, stop: threading.Event) -> None:
    rng = np.random.default_rng(1)
    with h5py.File(path, "r", rdcc_nbytes=1 << 20) as archive:
        fields = archive["fields"]
        while not stop.is_set():
            first = int(rng.integers(0, len(fields) - 9))
            window = fields[first : first + 9]  # CAUSE
            window = (window - 280.0) / 15.0
            batches.put(torch.from_numpy(window))
    batches.put(None)


def train_step(model: nn.Module, opt: torch.optim.Optimizer, window: torch.Tensor) -> float:
    window = window.cuda()
    loss = nn.functional.mse_loss(model(window[:-1]), window[1:])
    opt.zero_grad()
    loss.backward()
    opt.step()
    return loss.item()  # WAITS


def main(path: str) -> None:
    data = np.random.default_rng(0).normal(280, 15, (40, 4, 128, 128)).astype(np.float32)
    with h5py.File(path, "w") as archive:
        archive.create_dataset("fields", data=data, chunks=(40, 1, 64, 64), compression="gzip", compression_opts=1)
    trunk = [m for _ in range(6) for m in (nn.Conv2d(192, 192, 3, padding=1), nn.GELU())]
    model = nn.Sequential(nn.Conv2d(4, 192, 3, padding=1), *trunk, nn.Conv2d(192, 4, 1)).cuda()
    opt = torch.optim.Adam(model.parameters(), lr=1e-4)
    batches, stop = queue.Queue(maxsize=2), threading.Event()
    thread = threading.Thread(target=producer, args=(path, batches, stop), daemon=True)
    thread.start()
    for _ in range(4):
        train_step(model, opt, batches.get())
    start, losses = time.perf_counter(), []
    while time.perf_counter() - start < 4.0:
        losses.append(train_step(model, opt, batches.get()))
    print(f"{len(losses) / (time.perf_counter() - start):.1f} steps/s, loss {losses[-1]:.3f}")
    stop.set()
    while batches.get() is not None:
        pass
    thread.join()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=".") as folder:
        main(os.path.join(folder, "reanalysis.h5"))
