"""Healthy training: ResNet-50 in mixed precision, fed by enough workers. With --crash one of them is killed."""

import os
import signal
import sys
from typing import Any

import torch
import torchvision
from pacing import mark, work

BATCH, SIDE = 256, 224


class Crops:
    def __init__(self) -> None:
        self.photo = torch.randint(256, (320, 320, 3), dtype=torch.uint8)

    def __len__(self) -> int:
        return 70 * BATCH

    def __getitem__(self, index: int) -> tuple[Any, int]:
        if index == 60 * BATCH and "--crash" in sys.argv:
            os.kill(os.getpid(), signal.SIGKILL)
        top, left = index % 89, index % 83
        return self.photo[top : top + SIDE, left : left + SIDE].flip(0), index % 1_000


def main() -> None:
    mark("set-up")
    batches = iter(torch.utils.data.DataLoader(Crops(), BATCH, num_workers=6, pin_memory=True))
    with torch.device("cuda"):
        model = torchvision.models.resnet50().to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)

    def train(photos: Any, labels: Any) -> float:
        inputs = photos.cuda(non_blocking=True).permute(0, 3, 1, 2) / 255
        with torch.autocast("cuda", torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(model(inputs), labels.cuda(non_blocking=True))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return float(loss.item())

    train(*next(batches))
    with work():
        for batch in batches:
            train(*batch)


if __name__ == "__main__":
    main()
