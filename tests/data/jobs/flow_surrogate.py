"""Learn a pressure field from a permeability field."""

import os
import tempfile
import time

import h5py
import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset, RandomSampler


class Snapshots(Dataset):
    def __init__(self, path: str) -> None:
        self.path = path
        self.fields = None

    def __len__(self) -> int:
        return 512

    def __getitem__(self, index: int) -> torch.Tensor:
        if self.fields is None:
            self.fields = h5py.File(self.path, "r")["fields"]
        sample = self.fields[index]  # CAUSE
        return torch.from_numpy(sample - sample.mean())


def train(path: str) -> None:
    data = Snapshots(path)
    sampler = RandomSampler(data, replacement=True, num_samples=1_000_000)
    batches = iter(DataLoader(data, batch_size=32, sampler=sampler, num_workers=2, pin_memory=True))
    layers = [nn.Conv2d(1, 256, 3, padding=1)]
    for width in (256, 256, 256, 256, 1):
        layers += [nn.GELU(), nn.Conv2d(256, width, 3, padding=1)]
    net = nn.Sequential(*layers).cuda()
    opt = torch.optim.Adam(net.parameters(), lr=1e-4)

    def step() -> torch.Tensor:
        batch = next(batches).cuda(non_blocking=True)
        loss = nn.functional.mse_loss(net(batch[:, :1]), batch[:, 1:])
        opt.zero_grad()
        loss.backward()
        opt.step()
        return loss.detach()

    for _ in range(5):
        step()
    steps, start = 0, time.time()
    while time.time() - start < 4:
        loss = step()
        steps += 1
    print(f"{32 * steps / (time.time() - start):.0f} samples/s, mse {loss.item():.4f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=".") as folder:
        archive = os.path.join(folder, "runs.h5")
        with h5py.File(archive, "w") as f:
            values = np.random.default_rng(0).random((512, 2, 64, 64), dtype=np.float32)
            f.create_dataset("fields", data=values, chunks=(32, 2, 64, 64), compression="gzip", compression_opts=1)
        train(archive)
