"""Skin-lesion classifier."""

import time

import numpy as np
import torch
from scipy import ndimage
from torch import nn
from torch.utils.data import DataLoader, Dataset


class Lesions(Dataset):
    def __init__(self) -> None:
        self.images = np.random.default_rng(0).random((64, 3, 160, 160), dtype=np.float32)

    def __len__(self) -> int:
        return 200_000

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        rng = np.random.default_rng(index)
        image = self.images[index % len(self.images)]
        if rng.random() < 0.5:
            image = image[:, :, ::-1]
        angle = rng.uniform(-180, 180)
        image = ndimage.rotate(image, angle, axes=(1, 2), reshape=False, order=3, mode="reflect")  # CAUSE
        image = (image - 0.5) / 0.25
        return torch.from_numpy(np.ascontiguousarray(image, dtype=np.float32)), index % 7


def block(cin: int, cout: int, stride: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(cin, cout, 3, stride, 1, bias=False), nn.BatchNorm2d(cout), nn.ReLU())


def main() -> None:
    batches = iter(DataLoader(Lesions(), batch_size=16, num_workers=3))
    body = [block(3, 128, 2), block(128, 128, 1), block(128, 256, 2), block(256, 256, 1), block(256, 256, 1)]
    model = nn.Sequential(*body, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(256, 7)).cuda()
    opt = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)

    def train_step() -> float:
        images, labels = next(batches)
        images, labels = images.cuda(), labels.cuda()
        loss = nn.functional.cross_entropy(model(images), labels)
        opt.zero_grad()
        loss.backward()
        opt.step()
        return loss.item()  # WAITS

    for _ in range(6):
        train_step()
    start, losses = time.perf_counter(), []
    while time.perf_counter() - start < 4.0:
        losses.append(train_step())
    print(f"{16 * len(losses) / (time.perf_counter() - start):.1f} images/s, loss {losses[-1]:.3f}")


if __name__ == "__main__":
    main()
