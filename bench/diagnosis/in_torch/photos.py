"""Trains a small network on JPEG photos that too few loader workers decode. With --fixed there are twelve."""

import argparse
import io
from typing import Any

import numpy as np
import torch
from pacing import mark, work
from PIL import Image
from torch import nn

BATCH, SIDE, CLASSES = 32, 192, 10


class Photos:
    def __init__(self, count: int) -> None:
        self.count = count
        noise = np.random.default_rng(0).integers(0, 256, (120, 160, 3), dtype=np.uint8)
        file = io.BytesIO()
        Image.fromarray(noise).resize((1_280, 960)).save(file, "JPEG", quality=90)
        self.jpeg = file.getvalue()

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> tuple[Any, int]:
        photo = Image.open(io.BytesIO(self.jpeg)).resize((SIDE, SIDE)).rotate(index % 30)
        return torch.from_numpy(np.array(photo)), index % CLASSES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=3)
    parser.add_argument("--batches", type=int, default=48)
    parser.add_argument("--fixed", action="store_true")
    arguments = parser.parse_args()
    mark("set-up")
    layers = [nn.Conv2d(3, 64, 5), nn.ReLU(), nn.Conv2d(64, 128, 3), nn.ReLU(), nn.Conv2d(128, 256, 3, 2), nn.ReLU()]
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(256, CLASSES)).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

    def train(photos: Any, labels: Any) -> None:
        inputs = photos.cuda(non_blocking=True).permute(0, 3, 1, 2) / 255
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(inputs), labels.cuda(non_blocking=True)).backward()
        optimizer.step()

    train(torch.zeros(BATCH, SIDE, SIDE, 3, dtype=torch.uint8), torch.zeros(BATCH, dtype=torch.int64))
    workers = 12 if arguments.fixed else arguments.workers
    loader = torch.utils.data.DataLoader(Photos(BATCH * arguments.batches), BATCH, num_workers=workers, pin_memory=True)
    torch.cuda.synchronize()
    with work():
        for photos, labels in loader:
            train(photos, labels)
        torch.cuda.synchronize()


if __name__ == "__main__":
    main()
